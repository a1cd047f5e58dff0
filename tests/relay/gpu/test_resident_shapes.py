"""The resident kernel's ways to fit more on chip, against the reference, bit for bit."""

import numpy as np
import pytest

import qbaton
from qbaton.circuits import memory_circuit
from same_bits import (
    VARIED_OPTIONS,
    compare_with_reference,
    high_degree_case,
    maker,
    random_case,
    small_case,
)
from support import assert_same_bits, everything

pytestmark = pytest.mark.gpu

WAYS = {
    "held": "held_edges=64",
    "pieces": "held_edges=64,piece_quads=3",
    "slices": "slices=3",
    "blocks": "held_edges=64,blocks=3",
}
NEEDS = {"cuda": pytest.mark.cuda, "opencl": pytest.mark.opencl_gpu}
TARGETS = [
    pytest.param((api, way), marks=need, id=f"{api}-{way}")
    for api, need in NEEDS.items()
    for way in WAYS
    if api == "cuda" or way != "blocks"
]


def shape_of(decoder):
    return {k: int(v) for k, v in (item.split("=") for item in decoder.kernel_shape.split(","))}


@pytest.fixture(params=TARGETS)
def target(request, monkeypatch):
    """So few threads give even a small model several rounds."""
    api, way = request.param
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", f"{WAYS[way]},threads=32,launch_iterations=40")
    try:
        qbaton.from_dem("error(0.1) D0", backend=api)
    except ValueError as error:
        if "'blocks=3' is unknown or out of range" not in str(error):
            raise
        pytest.skip("the GPU has no clusters")
    return api, way


def check(api, make, shots, **options):
    decoder, _ = compare_with_reference(make, shots, [{"backend": api}], **options)
    assert not shape_of(decoder)["tiled"]
    return shape_of(decoder)


def short_memory(count):
    """Its rows differ in length, so some rounds of held edges have holes."""
    dem = memory_circuit("bb72", 0.006, rounds=2).detector_error_model()
    return dem, dem.compile_sampler(seed=1).sample(count)[0]


def test_every_varied_option(target, simulated):
    api, way = target
    dem, shots = short_memory(7 if simulated else 3000)
    for options in [*VARIED_OPTIONS, {"num_sets": 12, "chains": 3, "pre_iter": 3}]:
        shape = check(api, maker(dem), shots, **options)
        assert shape["slices"] == 3 if way == "slices" else shape["held_edges"] > 3
        assert shape["blocks"] == (3 if way == "blocks" else 1)


@pytest.mark.parametrize("architecture", ["75", "80"])
def test_arithmetic_without_signed_minima(target, architecture, monkeypatch):
    api, way = target
    if way == "blocks":
        pytest.skip("older architectures have no clusters, but float64 takes this path there")
    monkeypatch.setenv("QBATON_CUDA_ARCH", architecture)
    monkeypatch.setenv("QBATON_OPENCL_ARITHMETIC", "portable")
    dem, shots = short_memory(7)
    check(api, maker(dem), shots, num_sets=4, alpha=0)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_floats_take_only_the_ways_that_keep_their_order(target, precision):
    shape = check(target[0], *small_case(), precision=precision, num_sets=3, pre_iter=5)
    assert shape["held_edges"] == shape["slices"] == 0


def test_odd_graphs(target, simulated):
    for seed in (0, 1, 3, 7, 13) if simulated else range(14):
        make, shots = random_case(seed)
        compare_with_reference(make, shots[:10], [{"backend": target[0]}])
    check(target[0], *high_degree_case(41), num_sets=3)


def test_each_shots_own_priors(target, simulated):
    dem, shots = short_memory(7 if simulated else 2000)
    gpu, reference = (maker(dem)(backend=name, num_sets=5) for name in (target[0], "reference"))
    rows = np.random.default_rng(0).choice(
        [0, 1e-20, 0.001, 0.01, 0.3], (len(shots), gpu.num_errors)
    )
    assert_same_bits(everything(gpu, shots, rows), everything(reference, shots, rows))


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("code", "detectors", "shape"),
    [
        ("gross", "basis", "held_edges=64"),
        ("gross", "basis", "local_kib=32"),
        ("gross", "basis", "held_edges=64,blocks=2"),
        pytest.param("two-gross", "basis", "tiled=0", marks=pytest.mark.real_gpu),
        pytest.param("gross", "all", "tiled=0", marks=pytest.mark.real_gpu),
        pytest.param("gross", "all", "blocks=16", marks=pytest.mark.real_gpu),
    ],
)
def test_at_full_size(code, detectors, shape, monkeypatch, simulated):
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", shape)
    dem = memory_circuit(code, 0.003, detectors=detectors).detector_error_model()
    shots = dem.compile_sampler(seed=1).sample(3 if simulated else 600)[0]
    gpu, cpu = (
        maker(dem)(backend=name, num_sets=2, pre_iter=9, set_max_iter=6) for name in ("cuda", "cpu")
    )
    assert not shape_of(gpu)["tiled"]
    assert_same_bits(everything(gpu, shots), everything(cpu, shots))
