"""Both GPU back ends, with both kernels, against the reference, bit for bit."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import qbaton
from same_bits import (
    VARIED_OPTIONS,
    assert_same_in_parts,
    compare_with_reference,
    high_degree_case,
    long_check_case,
    maker,
    random_case,
    small_case,
)
from support import (
    PRECISIONS,
    REP3,
    assert_same_bits,
    bb72,
    everything,
    first_device,
    interrupted_after,
    sample,
    surface_code,
)

pytestmark = pytest.mark.gpu

each_api = pytest.mark.parametrize(
    "api",
    [
        pytest.param("cuda", marks=pytest.mark.cuda),
        pytest.param("opencl", marks=pytest.mark.opencl_gpu),
    ],
)


def all_on_a_real_gpu(cases, simulated):
    """The simulator gets the first few."""
    return [
        pytest.param(case, marks=[pytest.mark.real_gpu] * (index >= simulated), id=str(case))
        for index, case in enumerate(cases)
    ]


def assert_matches_reference(backend, make, shots, **options):
    return compare_with_reference(make, shots, [{"backend": backend}], **options)


@pytest.mark.parametrize("options", all_on_a_real_gpu(VARIED_OPTIONS, simulated=2))
def test_bivariate_bicycle_code(gpu_backend, precision, options, simulated):
    shots, _ = sample(bb72(0.005), 8 if simulated else 1500)
    assert_matches_reference(gpu_backend, maker(bb72(0.005)), shots, precision=precision, **options)


def test_every_varied_option_on_a_small_model(gpu_backend, precision):
    """One test takes all the options, so that they share their compiled kernels."""
    make, shots = small_case()
    for options in VARIED_OPTIONS:
        assert_matches_reference(gpu_backend, make, shots[:6], precision=precision, **options)


@pytest.mark.real_gpu
def test_surface_code(gpu_backend, precision):
    dem = surface_code(5, decompose=True)
    shots, _ = sample(dem, 300)
    options = {"precision": precision, "num_sets": 8, "gamma0": 0.35}
    assert_matches_reference(gpu_backend, maker(dem), shots, **options)


@pytest.mark.parametrize(
    "case",
    all_on_a_real_gpu(
        [(k, ["fixed", *PRECISIONS, "fixed"][k % 5]) for k in range(35)], simulated=20
    ),
)
def test_random_graphs(gpu_backend, case, simulated):
    seed, precision = case
    make, shots = random_case(seed)
    assert_matches_reference(
        gpu_backend, make, shots[:10] if simulated else shots, precision=precision
    )


@pytest.mark.cuda
@pytest.mark.parametrize("architecture", ["75", "80"])
@pytest.mark.parametrize("tiled", [0, 1])
def test_code_for_older_architectures(precision, architecture, tiled, monkeypatch):
    monkeypatch.setenv("QBATON_CUDA_ARCH", architecture)
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", f"tiled={tiled},threads=64")
    make, shots = random_case(13)
    assert_matches_reference("cuda", make, shots[:10], precision=precision)


@pytest.mark.opencl_gpu
@pytest.mark.parametrize("arithmetic", ["half", "portable"])
@pytest.mark.parametrize("tiled", [0, 1])
def test_opencl_arithmetic_of_other_devices(arithmetic, tiled, monkeypatch):
    if arithmetic == "half" and "portable arithmetic" in first_device("opencl"):
        pytest.skip("the device has no half floats")
    monkeypatch.setenv("QBATON_OPENCL_ARITHMETIC", arithmetic)
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", f"tiled={tiled}")
    assert_matches_reference("opencl", maker(bb72()), sample(bb72(), 1000)[0], num_sets=20)
    assert_matches_reference("opencl", *high_degree_case(41), num_sets=3, alpha=0)


@each_api
@pytest.mark.parametrize(
    "shape",
    [
        "threads=64,lookahead=0,launch_iterations=1,hash_bits=1",
        "threads=192,kept_quads=1,unpack_once=1,hash_bits=15",
        "tiled=1",
        "tiled=1,threads=64,tile_kib=1,piece_quads=1,launch_iterations=1",
        "tiled=1,threads=192,groups_per_unit=1,piece_quads=32",
    ],
)
def test_kernel_shape_changes_no_answer(api, precision, shape, monkeypatch, simulated):
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", shape)
    make, shots = random_case(13)
    shots = shots[1:4] if simulated else np.tile(shots, (100, 1))
    assert_matches_reference(api, make, shots, precision=precision)


@pytest.mark.parametrize("degree", [14, 41])
def test_saturated_variables_of_high_degree(gpu_backend, precision, degree):
    """Sums here pass 2048, above which half floats are not exact."""
    assert_matches_reference(
        gpu_backend, *high_degree_case(degree), precision=precision, num_sets=3
    )


@each_api
@pytest.mark.parametrize(
    "precision", all_on_a_real_gpu(["float32", "fixed", "float64"], simulated=1)
)
def test_models_that_do_not_fit_on_chip(api, precision, simulated):
    """With the planner's own choices: a long check, a wide error, and many detectors."""
    options = {"precision": precision, "num_sets": 2, "pre_iter": 6, "set_max_iter": 4}
    assert_matches_reference(api, *long_check_case(5000), **options)
    make, shots = high_degree_case(400)
    assert_matches_reference(api, make, shots[::5], **options)
    dem = "error(0.1) D0 L0\nrepeat 70000 {\nerror(0.001) D0 D1\nshift_detectors 1\n}"
    shots = np.random.default_rng(0).random((3 if simulated else 40, 70_001)) < 0.002
    decoder, _ = assert_matches_reference(api, maker(dem), shots, **options)
    assert decoder.kernel_shape.startswith("tiled=1")


@each_api
@pytest.mark.real_gpu
def test_distance_25_surface_code(api):
    dem = surface_code(25, 0.001, rounds=25)
    shots, _ = sample(dem, 5)
    assert_matches_reference(api, maker(dem), shots, num_sets=2, pre_iter=8, set_max_iter=4)


def test_batch_split_and_repeated_runs_change_nothing(gpu_backend, simulated):
    shots, _ = sample(bb72(), 14 if simulated else 5000)
    decoder, expected = assert_matches_reference(gpu_backend, maker(bb72()), shots, num_sets=10)
    for cuts in ([], [1], [2, 5, 12], [len(shots) // 2, len(shots) - 1]):
        assert_same_in_parts(decoder, shots, cuts, expected)


@each_api
def test_a_few_shots_at_a_time(api, precision, simulated):
    """These skip the copies where they can, and once prepared take the wide kernel."""
    sizes = [1, 5, 1, 1, 5, 7, 1] if simulated else [1] * 300 + [2, 131, 264, 265, 1024, 9000, 1]
    shots, _ = sample(bb72(), sum(sizes))
    options = {"precision": precision, "num_sets": 10}
    decoder, peer = (qbaton.from_dem(bb72(), backend=name, **options) for name in (api, "cpu"))
    for call, part in enumerate(np.split(shots, np.cumsum(sizes[:-1]))):
        if call == 3:
            decoder.prepare()
        actual, expected = (vars(d.decode_detailed(part, errors=call % 2)) for d in (decoder, peer))
        assert_same_bits(actual, {k: v for k, v in expected.items() if v is not None})


@each_api
def test_flips_that_look_like_an_unwritten_record(api):
    flips = [0x9E3779B9 >> k & 1 for k in range(32)]  # See src/relay/gpu/zero_copy.c.
    targets = " ".join(f"L{k}" for k in np.flatnonzero(flips))
    decoder = qbaton.from_dem(f"error(0.1) D0 {targets}", backend=api)
    assert decoder.decode_batch([[1], [0], [1]]).tolist() == [flips, [0] * 32, flips]


def test_more_chunks_than_queues(gpu_backend, simulated):
    # Wide shots make short chunks.
    dem, count = (REP3 + "logical_observable L16000000", 140) if simulated else (REP3, 2_200_001)
    shots = np.random.default_rng(0).integers(0, 4, (count, 1), np.uint8)
    decoder = qbaton.from_dem(dem, backend=gpu_backend, stop_nconv=1)
    np.testing.assert_array_equal(decoder.decode_batch(shots, True, True)[:, 0], shots[:, 0] == 1)


def test_decoders_on_several_threads(gpu_backend, simulated):
    shots, _ = sample(bb72(), 4 if simulated else 3000)
    decoders = [qbaton.from_dem(bb72(), backend=gpu_backend) for _ in range(2)]
    expected = everything(decoders[0], shots)
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(lambda decoder: everything(decoder, shots), decoders * 3):
            assert_same_bits(results, expected)


@pytest.mark.cuda
def test_auto_takes_the_gpu():
    assert qbaton.from_dem(REP3).backend == "cuda"


@each_api
def test_an_error_too_wide_for_local_memory_is_refused(api):
    dem = "error(0.1) L0 " + " ".join(f"D{k}" for k in range(20_000))
    with pytest.raises(qbaton.BackendError, match=r"flips 20000 detectors, but the limit"):
        qbaton.from_dem(dem, backend=api)
    with pytest.warns(qbaton.FallbackWarning, match="flips 20000 detectors"):
        decoder = qbaton.from_dem(dem)
    assert decoder.decode(np.ones(20_000)).tolist() == [1]


@pytest.mark.cuda
@pytest.mark.real_gpu
@pytest.mark.parametrize(
    "shape",
    [
        "tiled=0",
        "held_edges=64,piece_quads=3",
        "slices=3",
        "tiled=1,tile_kib=8,launch_iterations=7",
    ],
)
def test_sample_for_the_sanitizers(precision, shape, monkeypatch):
    """Every path of the kernel, in few enough iterations for compute-sanitizer."""
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", shape)
    options = {"precision": precision, "num_sets": 4, "pre_iter": 5, "set_max_iter": 5}
    assert_matches_reference("cuda", maker(bb72()), sample(bb72(), 6)[0], **options)
    options |= {"preset": "fast", "min_nconv": 2}
    assert_matches_reference("cuda", maker(bb72()), sample(bb72(), 6)[0], **options)
    make, shots = random_case(13)
    assert_matches_reference("cuda", make, shots[:4], precision=precision)
    # Groups of 1,024 threads are few, so each must take several shots.
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", f"{shape},threads=1024")
    shots = np.random.default_rng(0).integers(0, 2, (700, 2))
    assert_matches_reference("cuda", maker(REP3), shots, precision=precision, stop_nconv=2)
    assert qbaton.from_dem(REP3, "relay", "cuda", precision).count_failures(701, seed=1).failures


def test_ctrl_c_ends_a_batch(gpu_backend, simulated):
    if simulated:
        pytest.skip("a simulated launch returns only when it is done")
    decoder = qbaton.from_dem("error(0.1) D0 D1 L0", backend=gpu_backend, num_sets=5000)
    with interrupted_after(0.2):
        decoder.decode_batch(np.ones((10_000_000, 1), np.uint8), bit_packed_shots=True)
    assert decoder.decode_batch(np.ones((30_000, 2))).all()
