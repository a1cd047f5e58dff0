import ctypes
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

import qbaton
from support import PRECISIONS, ROOT


def pytest_addoption(parser):
    parser.addoption(
        "--gpu",
        choices=["real", "simulated"],
        help="real: fail without a GPU. simulated: run the GPU tests on tests/simulator.",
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


def pytest_configure(config):
    if config.getoption("--gpu") == "simulated":
        scratch = tempfile.TemporaryDirectory()
        config.add_cleanup(scratch.cleanup)
        os.environ.update(build_simulator(Path(scratch.name)))
        ctypes.CDLL(f"{scratch.name}/libcuda.so.1")
    if config.getoption("--gpu") and "cuda" not in qbaton.available_backends():
        raise pytest.UsageError("the cuda back end is unavailable; `qbaton info` says why")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and "cuda" not in qbaton.available_backends():
        pytest.skip("needs an NVIDIA GPU, or --gpu=simulated")


@pytest.fixture(scope="session")
def simulated(request):
    return request.config.getoption("--gpu") == "simulated"


@pytest.fixture
def simulator_environment(tmp_path):
    return os.environ | build_simulator(tmp_path)


@pytest.fixture(params=["reference", "cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    return request.param


@pytest.fixture(params=PRECISIONS)
def precision(request):
    return request.param
