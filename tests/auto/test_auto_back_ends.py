"""Preset auto gives the same bits on every back end, and keeps each version's answers."""

import hashlib

import numpy as np
import pytest
from auto_models import LIGHT_SETS, MODELS, auto, large_whole, light_set

from same_bits import assert_same_in_parts, compare_with_reference
from support import assert_same_bits, everything


def varied_shots(model, count):
    """A third of the shots are contested, and the rest are as they come."""
    decoder = auto(model)
    shots, _ = decoder.sample(600, seed=1)
    contested = shots[decoder.decode_detailed(shots).solutions > 20][: count // 3]
    assert len(contested)
    return np.vstack([contested, shots])[:count]


def compare(model, backend, count, **options):
    shots = varied_shots(model, count)
    decoder, expected = compare_with_reference(
        lambda **more: auto(model, **more), shots, [{"backend": backend, "threads": 3}], **options
    )
    np.testing.assert_array_equal(decoder.decode_batch(shots), expected["observables"])
    return decoder, shots, expected


@pytest.mark.parametrize("name", MODELS)
def test_the_cpu_gives_the_references_bits(name):
    decoder, shots, expected = compare(MODELS[name](), "cpu", 90)
    assert_same_in_parts(decoder, shots, [1, 40], expected)


@pytest.mark.gpu
@pytest.mark.cuda
def test_a_gpu_gives_the_references_bits():
    compare(MODELS["chain"](), "cuda", 9)


@pytest.mark.real_gpu
@pytest.mark.parametrize("confidence", ["quick", "thorough"])
@pytest.mark.parametrize("name", MODELS)
def test_each_gpu_kernel_gives_the_references_bits(gpu_backend, name, confidence):
    model = MODELS[name]()
    decoder, shots, _ = compare(model, gpu_backend, 60, confidence=confidence)
    cpu = auto(model, confidence=confidence)
    assert decoder.count_failures(300, seed=2) == cpu.count_failures(300, seed=2)
    priors = np.random.default_rng(0).uniform(0, 0.1, (len(shots), cpu.num_errors))
    assert_same_bits(everything(decoder, shots, priors), everything(cpu, shots, priors))


def compare_with_cpu(dem, backend, count, *more_shots):
    """Large models are too slow for the reference."""
    gpu, cpu = (auto(dem, backend=name, threads=0) for name in (backend, "cpu"))
    shots = np.vstack([cpu.sample(count, seed=1)[0], *more_shots])
    assert_same_bits(everything(gpu, shots), everything(cpu, shots))
    np.testing.assert_array_equal(gpu.decode_detailed(shots).gap, cpu.decode_detailed(shots).gap)


@pytest.mark.real_gpu
def test_a_gpu_screens_a_large_model_as_the_cpu_does(gpu_backend):
    compare_with_cpu(large_whole(), gpu_backend, 300)


@pytest.mark.real_gpu
@pytest.mark.parametrize("name", LIGHT_SETS)
def test_a_gpu_corrects_light_sets_as_the_cpu_does(gpu_backend, name):
    dem, shot, _ = light_set(name)
    compare_with_cpu(dem, gpu_backend, 500, shot)


@pytest.mark.gpu
@pytest.mark.cuda
@pytest.mark.real_gpu
def test_sample_for_the_sanitizers_when_auto():
    """`scripts/test-gpu` runs this under compute-sanitizer."""
    compare(MODELS["halves"](), "cuda", 12)


# Saved counts name only the version, so these digests of its answers may never change.
VERSION_1 = {
    "chain": "24c6958199a4",
    "toric": "184459fb9738",
    "crowded": "951027f7a2ec",
    "halves": "226a94536e69",
    "crowded halves": "67cd90fc0d49",
    "product": "ae67f4f19314",
    "color": "5aeca41bb8b0",
    "large": "885c1b90dc56",
    "quiet": "62d25150fb78",
}
LARGE = {"large": (large_whole, 40), "quiet": (lambda: large_whole(0.0002), 1000)}


def test_version_1_keeps_its_rescue():
    dem, shot, _ = light_set("trapping")
    results = auto(dem, auto_version=1).decode_detailed(shot)
    assert (results.iterations[0], results.solutions[0]) == (39080, 16)
    assert results.gap[0] == pytest.approx(7.97, abs=0.01)


@pytest.mark.parametrize("name", VERSION_1)
def test_version_1_keeps_its_answers(name):
    make, count = LARGE.get(name) or (MODELS[name], 200)
    model = make()
    digest = hashlib.sha256()
    for confidence, shots in ("quick", count), ("thorough", count // 20):
        decoder = auto(model, auto_version=1, confidence=confidence)
        results = decoder.decode_detailed(decoder.sample(shots, seed=1)[0])
        digest.update(results.observables.tobytes() + results.iterations.tobytes())
    assert digest.hexdigest()[:12] == VERSION_1[name]
