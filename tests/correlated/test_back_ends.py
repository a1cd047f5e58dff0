"""Every back end gives the reference's bits."""

import os
import shutil

import numpy as np
import pytest
from css_models import MODELS, OPTIONS, capacity, lines_of, surface

from same_bits import compare_with_reference
from support import assert_same_bits, everything, run_program

# A simulated GPU takes long over each launch, so these options have few passes and short legs.
BRIEF = OPTIONS | {"max_passes": 5, "pre_iter": 3, "set_max_iter": 3, "num_sets": 2}
WITH_OSD = BRIEF | {"osd_method": "osd_cs"}


def compare(model, backend, options, count=24):
    """The first shots have a finite gap, which comes from pieces weighed in the contest."""
    shots, _ = model.sample(1000)
    gaps = model.decoder(options).decode_detailed(shots).gap
    contested = shots[(gaps > 0) & np.isfinite(gaps)][: count // 4]
    assert len(contested)
    shots = np.vstack([contested, shots])[:count]
    decoder, expected = compare_with_reference(
        lambda **more: model.decoder(options, **more), shots, [{"backend": backend}]
    )
    return decoder, shots, expected


def compare_predictions(decoder, reference, shots, expected):
    np.testing.assert_array_equal(decoder.decode_batch(shots), expected["observables"])
    ours, theirs = (
        each.count_failures(40, seed=1, max_failing_shots=40) for each in (decoder, reference)
    )
    assert ours == theirs
    assert ours.failures


def compare_with_priors(decoder, reference, model, shots):
    factors = np.random.default_rng(0).choice([0, 0.5, 1, 1, 3], (len(shots), len(model.priors)))
    priors = model.priors * factors
    assert_same_bits(everything(decoder, shots, priors), everything(reference, shots, priors))


@pytest.mark.parametrize("name", MODELS)
def test_the_cpu(name, precision):
    model, options = MODELS[name](), WITH_OSD | {"precision": precision, "threads": 3}
    decoder, shots, _ = compare(model, "cpu", options, 150)
    compare_with_priors(decoder, model.decoder(options, backend="reference"), model, shots)


def test_a_helper_with_osd_counts_and_priors(backend):
    decoder, shots, expected = compare(surface(), backend, WITH_OSD, 12)
    reference = surface().decoder(WITH_OSD, backend="reference")
    compare_predictions(decoder, reference, shots, expected)
    compare_with_priors(decoder, reference, surface(), shots)


@pytest.mark.parametrize(
    ("name", "precision"), [("impure parts", "float32"), ("no observables", "float64")]
)
def test_two_deciding_halves_in_floating_point(gpu_backend, name, precision):
    compare(MODELS[name](), gpu_backend, BRIEF | {"precision": precision})


@pytest.mark.gpu
@pytest.mark.cuda
def test_arrays_on_the_gpu(library):
    to_gpu, to_host = library
    decoder, shots, expected = compare(surface(), "cuda", WITH_OSD)
    np.testing.assert_array_equal(
        to_host(decoder.decode_batch(to_gpu(shots))), expected["observables"]
    )
    results = everything(decoder, to_gpu(shots))
    assert {array.__dlpack_device__()[0] for array in results.values()} == {2}
    assert_same_bits({k: to_host(v).view(expected[k].dtype) for k, v in results.items()}, expected)


@pytest.mark.gpu
@pytest.mark.cuda
def test_a_batch_in_several_chunks_and_slices(monkeypatch):
    """A 64th of a simulated GPU's memory then holds the states of about 100 shots, and the priors
    of fewer."""
    monkeypatch.setenv("SIMULATOR_MEMORY_KIB", "1024")
    decoder, shots, expected = compare(surface(), "cuda", WITH_OSD, 250)
    reference = surface().decoder(WITH_OSD, backend="reference")
    compare_predictions(decoder, reference, shots, expected)


@pytest.mark.gpu
@pytest.mark.opencl
def test_any_opencl_device(monkeypatch):
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", "tiled=1,threads=64")
    compare(capacity(), "opencl", BRIEF | {"precision": "float32"})


@pytest.mark.gpu
def test_oclgrind_finds_no_race_and_no_bad_access(tmp_path):
    if not shutil.which("oclgrind"):
        pytest.skip("needs Oclgrind")
    model, log = capacity(3, 3, 0.2), tmp_path / "log"
    (tmp_path / "model.dem").write_text(model.text())
    command = ["predict", "--dem", tmp_path / "model.dem", "--algorithm=correlated"]
    command += [
        "--max_passes=4",
        "--min_nconv=2",
        "--pre_iter=3",
        "--num_sets=1",
        "--set_max_iter=2",
    ]
    shots = lines_of(model.sample(8)[0])
    wrapper = ["oclgrind", "--data-races", "--uniform-writes", "--check-api", "--log", log]
    wrapper += ["--compute-units", "2", "--num-threads", "1"]
    environment = os.environ | {"QBATON_CACHE_DIR": "", "QBATON_KERNEL_SHAPE": "threads=32"}
    ours = run_program(*command, "--backend=opencl", stdin=shots, env=environment, wrapper=wrapper)
    assert (log.read_text(), ours.returncode) == ("", 0), ours.stderr
    assert ours.stdout == run_program(*command, "--backend=reference", stdin=shots).stdout


@pytest.mark.gpu
@pytest.mark.cuda
@pytest.mark.real_gpu
def test_sample_for_the_sanitizers_when_correlated():
    """`scripts/test-gpu` runs this under compute-sanitizer."""
    decoder, shots, expected = compare(surface(), "cuda", WITH_OSD)
    reference = surface().decoder(WITH_OSD, backend="reference")
    compare_predictions(decoder, reference, shots, expected)
    priors = np.tile(surface().priors, (len(shots), 1))
    np.testing.assert_array_equal(
        *(d.decode_batch(shots, priors=priors) for d in (decoder, reference))
    )


@pytest.mark.real_gpu
@pytest.mark.gpu
@pytest.mark.parametrize(
    "api",
    [
        pytest.param("cuda", marks=pytest.mark.cuda),
        pytest.param("opencl", marks=pytest.mark.opencl_gpu),
    ],
)
def test_a_call_that_fills_every_queue(api):
    gpu, cpu = (surface().decoder(OPTIONS, backend=name) for name in (api, "cpu"))
    shots, _ = cpu.sample(1_200_000, seed=1)
    ours, theirs = (vars(each.decode_detailed(shots, errors=True)) for each in (gpu, cpu))
    assert_same_bits(ours, {name: array for name, array in theirs.items() if array is not None})
