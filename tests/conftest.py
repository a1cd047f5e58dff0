import contextlib
import ctypes
import os
import subprocess
import sys
import tempfile
import types
from pathlib import Path

import numpy as np
import pytest

import qbaton
from support import PRECISIONS, ROOT, first_device


def pytest_addoption(parser):
    parser.addoption(
        "--gpu",
        choices=["real", "simulated"],
        help="real: fail without a GPU. simulated: run the GPU tests on tests/simulator and on "
        "a processor's OpenCL, and fail without that.",
    )


def build_simulator(folder):
    """Builds the stand-ins for libcuda and NVRTC, and returns the environment that uses them."""
    source = ROOT / "tests" / "simulator"
    for name, library in ("cuda.c", "libcuda.so.1"), ("nvrtc.c", "nvrtc-stand-in.so"):
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{library}", f"-I{ROOT}/include", f"-I{ROOT}/src"]
        subprocess.run(["cc", *flags, source / name, "-o", folder / library], check=True)
    return {
        "LD_LIBRARY_PATH": str(folder),
        "QBATON_NVRTC": str(folder / "nvrtc-stand-in.so"),
        "SIMULATOR_SOURCE": str(source),
        "SIMULATOR_SCRATCH": str(folder),
    }


def is_real(backend):
    """Whether the back end's first device is a GPU, and not a slow stand-in for one."""
    first = first_device(backend)
    return bool(first) and "Simulated" not in first and "not a GPU" not in first


def pytest_configure(config):
    scratch = tempfile.TemporaryDirectory()
    config.add_cleanup(scratch.cleanup)
    if not hasattr(config, "workerinput"):
        os.environ["QBATON_CACHE_DIR"] = f"{scratch.name}/cache"
        # PoCL then compiles each kernel once, not again for its group size.
        os.environ |= {"POCL_WORK_GROUP_SPECIALIZATION": "0", "POCL_CACHE_DIR": scratch.name}
    if config.getoption("--gpu") == "simulated":
        os.environ.update(build_simulator(Path(scratch.name)))
        ctypes.CDLL(f"{scratch.name}/libcuda.so.1")
        if "opencl" not in qbaton.available_backends():
            raise pytest.UsageError("no OpenCL device: install PoCL; `qbaton info` says more")
    if config.getoption("--gpu") == "real" and not (is_real("cuda") or is_real("opencl")):
        raise pytest.UsageError("no GPU can be used; `qbaton info` says why")


def pytest_collection_modifyitems(config, items):
    """Under --gpu=simulated, leaves out the tests that are too slow without a real GPU. PoCL
    compiles slowly, so it runs only the tests marked `opencl`, not those marked `opencl_gpu`."""
    if config.getoption("--gpu") != "simulated":
        return
    too_slow = {"real_gpu"} if is_real("opencl") else {"real_gpu", "opencl_gpu"}
    left_out = [item for item in items if too_slow & {mark.name for mark in item.iter_markers()}]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and "cuda" not in qbaton.available_backends():
        pytest.skip("needs an NVIDIA GPU, or --gpu=simulated")
    if item.get_closest_marker("opencl") and "opencl" not in qbaton.available_backends():
        pytest.skip("needs an OpenCL device")
    if item.get_closest_marker("opencl_gpu") and not is_real("opencl"):
        pytest.skip("needs a GPU with OpenCL")
    uses_opencl = item.get_closest_marker("opencl") or item.get_closest_marker("opencl_gpu")
    if uses_opencl and "float64" in item.name and "no float64" in first_device("opencl"):
        pytest.skip("the OpenCL device has no float64")


@pytest.fixture(scope="session")
def simulated():
    return not (is_real("cuda") or is_real("opencl")) or "SIMULATOR_SOURCE" in os.environ


@pytest.fixture
def simulator_environment(tmp_path):
    """Environment variables under which a child process sees the simulated CUDA GPU, an empty
    kernel cache, and no OpenCL device to fall back on."""
    if sys.platform != "linux":
        pytest.skip("the simulator runs on Linux")
    (tmp_path / "no-vendors").mkdir()
    folders = {"QBATON_CACHE_DIR": tmp_path / "cache", "OCL_ICD_VENDORS": tmp_path / "no-vendors"}
    folders["OCL_ICD_FILENAMES"] = ""
    return os.environ | build_simulator(tmp_path) | {k: str(v) for k, v in folders.items()}


@pytest.fixture(scope="session")
def c_library(tmp_path_factory):
    """The prefix of an installed C library. scripts/test names its own build in QBATON_C_BUILD,
    which saves each of pytest's workers from compiling another."""
    build, prefix = os.environ.get("QBATON_C_BUILD"), tmp_path_factory.mktemp("prefix")
    if not build:
        build = tmp_path_factory.mktemp("build")
        settings = ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_INSTALL_LIBDIR=lib"]
        subprocess.run(["cmake", "-S", ROOT, "-B", build, *settings], check=True)
        subprocess.run(["cmake", "--build", build, "--parallel", "4"], check=True)
    subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True)
    return prefix


GPU_TARGETS = [
    pytest.param(f"{api}-{kernel}", marks=[pytest.mark.gpu, getattr(pytest.mark, need)])
    for api, need in (("cuda", "cuda"), ("opencl", "opencl_gpu"))
    for kernel in ("resident", "tiled")
]


def choose_target(request, monkeypatch):
    backend, _, kernel = request.param.partition("-")
    if kernel == "tiled":
        # These limits make even a small model need several tiles and several launches, and
        # split its checks into several pieces.
        shape = "tiled=1,threads=64,tile_kib=3,piece_quads=5,launch_iterations=25"
        monkeypatch.setenv("QBATON_KERNEL_SHAPE", shape)
    return backend


@pytest.fixture(params=GPU_TARGETS)
def gpu_backend(request, monkeypatch):
    """Runs a test on CUDA and on OpenCL, each with the resident and with the tiled kernel."""
    return choose_target(request, monkeypatch)


@pytest.fixture(params=["reference", "cpu", *GPU_TARGETS])
def backend(request, monkeypatch):
    return choose_target(request, monkeypatch)


@pytest.fixture(params=PRECISIONS)
def precision(request):
    return request.param


class SimulatedArray(np.ndarray):
    """Enough of a CuPy array for the simulated GPU, whose memory is the host's."""

    device = contextlib.nullcontext()

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        return np.asarray(self).__dlpack__()

    def get(self):
        return np.asarray(self)


@pytest.fixture(params=["torch", "cupy"])
def library(request, simulated, monkeypatch):
    """Functions that move an array to the GPU, and back."""
    if simulated and request.param == "torch":
        pytest.skip("torch needs a real GPU")
    if simulated:
        cupy = types.SimpleNamespace(
            ndarray=SimulatedArray,
            empty=lambda shape, dtype: np.empty(shape, dtype).view(SimulatedArray),
            asarray=lambda array, dtype=None: np.array(array, dtype).view(SimulatedArray),
            ascontiguousarray=lambda array: array.copy("C"),
        )
        monkeypatch.setitem(sys.modules, "cupy", cupy)
    module = pytest.importorskip(request.param)
    if request.param == "cupy":
        return module.asarray, lambda array: array.get()
    return lambda array: module.as_tensor(array, device="cuda"), lambda array: array.cpu().numpy()
