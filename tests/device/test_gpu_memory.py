"""Decoders give back all of the GPU's memory that they took."""

import ctypes

import pytest

import qbaton
from support import bb72, sample

pytestmark = [pytest.mark.gpu, pytest.mark.cuda, pytest.mark.alone]


@pytest.fixture
def free_bytes():
    """CUDA's figure is for the whole card, so it serves for NVIDIA's OpenCL too."""
    qbaton.available_backends()  # Starts the driver.
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0

    def measure():
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        assert cuda.cuCtxPushCurrent_v2(context) == 0
        assert cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
        assert cuda.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p())) == 0
        return free.value

    yield measure
    cuda.cuDevicePrimaryCtxRelease_v2(0)


def test_memory_stays_level_over_many_decoders(gpu_backend, free_bytes, simulated):
    text, (shots, _) = str(bb72()), sample(bb72(), 1 if simulated else 500)

    def cycle():
        decoder = qbaton.from_dem(text, backend=gpu_backend, num_sets=3, stop_nconv=1)
        decoder.decode_detailed(shots, posteriors=True)
        for _ in range(3):  # The last of these builds the wide kernel.
            decoder.decode_batch(shots[:1])
        decoder.count_failures(len(shots), seed=1)
        return decoder

    # The first keeps OpenCL's context alive, whose end would hide a leak.
    first = cycle()
    cycle()
    before = free_bytes()
    for _ in range(3 if simulated else 1000):
        cycle()
    # Real drivers hand out memory 2 MiB at a time.
    assert before - free_bytes() <= (0 if simulated else 2 << 20)
    assert first.backend == gpu_backend
