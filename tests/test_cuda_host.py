"""Without a GPU: the real compiler on the real kernels, and a driver that fails."""

import importlib.util
import sys

import pytest

from support import PRECISIONS, REP3, bb72, run_program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="CUDA runs on Linux")

CAPABILITIES = [75, 80, 86, 89, 90, 100, 120]
EM_CUDA = 190


@pytest.fixture
def real_nvrtc(simulator_environment):
    """NVIDIA's wheel, which the program must find by itself."""
    if not (importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.cuda_nvrtc")):
        pytest.skip("needs the `cuda` extra")
    del simulator_environment["QBATON_NVRTC"]
    return simulator_environment | {"SIMULATOR_DRIVER_VERSION": "12080"}


@pytest.mark.parametrize("capability", CAPABILITIES)
@pytest.mark.parametrize("precision", PRECISIONS)
def test_kernels_compile(real_nvrtc, tmp_path, capability, precision):
    # An error of high degree and a changing scale bring in the rest of the kernel's code.
    wide = "error(0.01) " + " ".join(f"D{k}" for k in range(14))
    (tmp_path / "model.dem").write_text(f"{bb72()}\n{wide}")
    flags = [
        "--dem",
        tmp_path / "model.dem",
        "--backend=cuda",
        "--alpha=0",
        "--precision",
        precision,
    ]
    result = run_program(
        "predict", *flags, env=real_nvrtc | {"SIMULATOR_CAPABILITY": str(capability)}
    )
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "kernel.cubin").read_bytes()[18] == EM_CUDA


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"QBATON_NVRTC": "missing.so"}, "QBATON_NVRTC: missing.so"),
        ({"SIMULATOR_DRIVER_VERSION": "11080"}, "install one for CUDA 12 or later"),
        ({"SIMULATOR_INIT_RESULT": "803"}, "cuInit failed"),
        ({"SIMULATOR_CAPABILITY": "61"}, "compute capability 6.1 is too old"),
        ({"SIMULATOR_LARGEST_ALLOCATION": "1000"}, "cuMemAlloc_v2 failed: out of memory"),
        ({"QBATON_KERNEL_SHAPE": "threads=7"}, "'threads=7' is unknown or out of range"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_cuda_is_refused_and_auto_falls_back(simulator_environment, tmp_path, fault, cause):
    (tmp_path / "rep3.dem").write_text(REP3)
    command = ["predict", "--dem", tmp_path / "rep3.dem"]
    more = {"stdin": b"10\n", "env": simulator_environment | fault}
    named, automatic = (
        run_program(*command, "--backend=cuda", **more),
        run_program(*command, **more),
    )
    assert (named.returncode, named.stdout) == (1, b"")
    assert (automatic.returncode, automatic.stdout) == (0, b"1\n")
    assert cause in named.stderr.decode()
    assert cause in automatic.stderr.decode()


def test_a_driver_with_no_gpu_is_no_cause_for_a_warning(simulator_environment, tmp_path):
    (tmp_path / "rep3.dem").write_text(REP3)
    environment = simulator_environment | {"SIMULATOR_INIT_RESULT": "100"}
    result = run_program("predict", "--dem", tmp_path / "rep3.dem", stdin=b"10\n", env=environment)
    assert (result.stdout, result.stderr) == (b"1\n", b"")
