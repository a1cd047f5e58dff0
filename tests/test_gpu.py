"""The cuda back end against the reference, bit for bit."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import qbaton
from same_bits import (
    VARIED_OPTIONS,
    assert_same_in_parts,
    compare_with_reference,
    high_degree_case,
    maker,
    random_case,
)
from support import (
    REP3,
    assert_same_bits,
    bb72,
    everything,
    interrupted_after,
    sample,
    surface_code,
)

pytestmark = pytest.mark.gpu


def assert_matches_reference(make, shots, **options):
    return compare_with_reference(make, shots, [{"backend": "cuda"}], **options)


@pytest.mark.parametrize("options", VARIED_OPTIONS, ids=str)
def test_bivariate_bicycle_code(precision, options, simulated):
    shots, _ = sample(bb72(0.005), 12 if simulated else 1500)
    assert_matches_reference(maker(bb72(0.005)), shots, precision=precision, **options)


def test_surface_code(precision, simulated):
    dem = surface_code(5, decompose=True)
    shots, _ = sample(dem, 6 if simulated else 300)
    assert_matches_reference(maker(dem), shots, precision=precision, num_sets=8, gamma0=0.35)


@pytest.mark.parametrize("seed", range(24))
def test_random_graphs(precision, seed, simulated):
    make, shots = random_case(seed)
    assert_matches_reference(make, shots[:10] if simulated else shots, precision=precision)


@pytest.mark.parametrize("architecture", ["75", "80"])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_code_for_older_architectures(precision, architecture, seed, monkeypatch):
    monkeypatch.setenv("QBATON_CUDA_ARCH", architecture)
    make, shots = random_case(seed)
    assert_matches_reference(make, shots[:10], precision=precision)


@pytest.mark.parametrize(
    "shape", ["threads=32,lookahead=0", "threads=1024", "threads=96,kept_quads=1,unpack_once=1"]
)
def test_kernel_shape_changes_no_answer(precision, shape, monkeypatch):
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", shape)
    make, shots = random_case(13)
    assert_matches_reference(make, shots[:10], precision=precision)


def test_saturated_variables_of_high_degree(precision):
    """Sums here pass 2048, above which half floats are not exact."""
    assert_matches_reference(*high_degree_case(41), precision=precision, num_sets=3)


def test_batch_split_and_repeated_runs_change_nothing(precision, simulated):
    shots, _ = sample(bb72(), 14 if simulated else 5000)
    decoder, expected = assert_matches_reference(
        maker(bb72()), shots, precision=precision, num_sets=10
    )
    for cuts in ([], [], [1], [2, 5, 12], [len(shots) // 2, len(shots) - 1]):
        assert_same_in_parts(decoder, shots, cuts, expected)


def test_more_chunks_than_queues(simulated):
    # Wide shots make short chunks.
    dem, count = (REP3 + "logical_observable L3000000", 230) if simulated else (REP3, 700_001)
    shots = np.random.default_rng(0).integers(0, 4, (count, 1), np.uint8)
    predictions = qbaton.from_dem(dem, backend="cuda").decode_batch(shots, True, True)
    np.testing.assert_array_equal(predictions[:, 0], shots[:, 0] == 1)


def test_decoders_on_several_threads(simulated):
    shots, _ = sample(bb72(), 4 if simulated else 3000)
    decoders = [qbaton.from_dem(bb72(), backend="cuda") for _ in range(2)]
    expected = everything(decoders[0], shots)
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(lambda decoder: everything(decoder, shots), decoders * 3):
            assert_same_bits(results, expected)


def test_auto_takes_the_gpu():
    assert qbaton.from_dem(REP3).backend == "cuda"


def test_model_too_large_for_the_chip():
    dem = "error(0.1) D0 L0\nrepeat 40000 {\nerror(0.1) D0 D1\nshift_detectors 1\n}"
    with pytest.raises(qbaton.BackendError, match=r"backend cuda: .*too large.* limit is"):
        qbaton.from_dem(dem, backend="cuda")
    with pytest.warns(qbaton.FallbackWarning, match="too large"):
        decoder = qbaton.from_dem(dem)
    assert decoder.backend != "cuda"
    assert decoder.decode(np.arange(40_001) == 0).tolist() == [1]


def test_sample_for_the_sanitizers(precision, simulated, monkeypatch):
    """Every path of the kernel, in few enough iterations for compute-sanitizer."""
    shots, _ = sample(bb72(), 6)
    assert_matches_reference(
        maker(bb72()), shots, precision=precision, num_sets=4, pre_iter=5, set_max_iter=5
    )
    make, shots = random_case(13)
    assert_matches_reference(make, shots[:4], precision=precision)
    # Groups of 1,024 threads are few, so each must take several shots.
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", "threads=1024")
    shots = np.random.default_rng(0).integers(0, 2, (20 if simulated else 1200, 2))
    assert_matches_reference(maker(REP3), shots, precision=precision, stop_nconv=2)


def test_ctrl_c_ends_a_batch(simulated):
    if simulated:
        pytest.skip("a simulated launch returns only when it is done")
    decoder = qbaton.from_dem("error(0.1) D0 D1 L0", backend="cuda", num_sets=5000)
    with interrupted_after(0.2):
        decoder.decode_batch(np.ones((10_000_000, 1), np.uint8), bit_packed_shots=True)
    assert decoder.decode_batch(np.ones((300_000, 2))).all()
