"""The opencl back end on any device, in few enough kernels for PoCL."""

import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest

import qbaton
from qbaton.circuits import memory_circuit
from same_bits import compare_with_reference, maker, small_case
from support import REP3, interrupted_after, run_program

pytestmark = [pytest.mark.gpu, pytest.mark.opencl]

OPENCL = [{"backend": "opencl"}]
SHAPES = {
    "resident": "threads=64,launch_iterations=30",
    "tiled": "tiled=1,threads=64,tile_kib=2,piece_quads=2,launch_iterations=30",
}
each_kernel = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


@each_kernel
@pytest.mark.parametrize(
    "options",
    [
        {"num_sets": 5, "pre_iter": 7, "preset": "fast", "min_nconv": 2},
        {"algorithm": "bposd", "alpha": 0, "osd_ranking": "average"},
    ],
    ids=["relay", "bposd"],
)
def test_same_bits(precision, shape, options, monkeypatch):
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", shape)
    monkeypatch.setenv("QBATON_OPENCL_ARITHMETIC", "portable")
    compare_with_reference(*small_case(), OPENCL, precision=precision, **options)


@pytest.mark.parametrize("way", ["held_edges=64,piece_quads=3", "slices=3"])
def test_same_bits_with_held_edges_or_slices(way, monkeypatch):
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", f"{way},threads=64")
    monkeypatch.setenv("QBATON_OPENCL_ARITHMETIC", "portable")
    dem = memory_circuit("bb72", 0.006, rounds=2).detector_error_model()
    shots = dem.compile_sampler(seed=1).sample(40)[0]
    decoder, _ = compare_with_reference(maker(dem), shots, OPENCL, num_sets=5, alpha=0.9)
    assert "slices=0,held_edges=0" not in decoder.kernel_shape


def test_ctrl_c_ends_a_single_long_shot(monkeypatch):
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", "tiled=1")
    options = {"algorithm": "bp", "max_iter": 10**9, "precision": "float32"}
    decoder = qbaton.from_dem("error(0.1) D0 D1 L0", backend="opencl", **options)
    with interrupted_after(0.2):
        decoder.decode([1, 0])
    assert decoder.decode_batch(np.ones((50, 2))).all()


def test_auto_never_prefers_a_processors_opencl(simulator_environment):
    environment = {k: v for k, v in simulator_environment.items() if not k.startswith("OCL_")}
    environment["SIMULATOR_INIT_RESULT"] = "100"
    output = run_program("info", "--algorithm=bp", env=environment).stdout.decode()
    if "(GPU, " in output or "not a GPU" not in output:
        pytest.skip("needs OpenCL on a processor alone")
    assert "these options decode on backend cpu" in output
    assert "pass over" not in output


def test_a_missing_device_is_refused():
    with pytest.raises(qbaton.BackendError, match=r"backend opencl: there is no device 99"):
        qbaton.from_dem(REP3, backend="opencl", device=99)


def test_a_missing_driver_is_named(tmp_path):
    if sys.platform != "linux":
        pytest.skip("needs the loader of Linux")
    environment = os.environ | {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    result = run_program("info", "--backend=opencl", env=environment)
    assert result.returncode == 1
    assert b"install your GPU's OpenCL driver" in result.stderr


def test_starting_opencl_leaves_signal_handlers_alone():
    script = (
        "import signal, qbaton; signal.signal(signal.SIGUSR1, lambda *_: print('handled'));"
        "qbaton.available_backends(); signal.raise_signal(signal.SIGUSR1)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], env=os.environ) == b"handled\n"


def test_starting_opencl_leaves_the_environment_alone():
    script = "import os, qbaton; qbaton.available_backends(); os.system('echo $OCL_ICD_FILENAMES')"
    environment = os.environ | {"OCL_ICD_FILENAMES": "first.so:second.so"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert output == b"first.so:second.so\n"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_an_error_and_not_a_hang(monkeypatch):
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", "tiled=1")
    options = {"algorithm": "bp", "backend": "opencl", "precision": "float32"}
    decoder = qbaton.from_dem("error(0.1) D0 D1 L0", **options)

    def child():
        for use in lambda: decoder.decode([1, 1]), lambda: qbaton.from_dem(REP3, **options):
            with pytest.raises(qbaton.BackendError, match="start workers with spawn"):
                use()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(60)
    process.kill()
    assert process.exitcode == 0


def test_sampled_counts(monkeypatch):
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", SHAPES["tiled"])
    ours, theirs = (
        qbaton.from_dem(REP3, "bp", backend, "float32").count_failures(
            300, seed=1, max_failing_shots=300
        )
        for backend in ("opencl", "reference")
    )
    assert ours.failing_shots == theirs.failing_shots != []
