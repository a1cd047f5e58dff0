"""Shots and results that stay on the GPU."""

import numpy as np
import pytest

import qbaton
from same_bits import random_case
from support import REP3, assert_same_bits, bb72, everything, sample

pytestmark = [pytest.mark.gpu, pytest.mark.cuda]


def assert_same_as_on_host(decoder, shots, library):
    to_gpu, to_host = library
    results = everything(decoder, to_gpu(shots))
    assert {array.__dlpack_device__()[0] for array in results.values()} == {2}
    results = {name: to_host(array) for name, array in results.items()}
    for name in "iterations", "legs", "solutions":
        results[name] = results[name].view(np.uint32)
    assert_same_bits(results, everything(decoder, shots))


@pytest.mark.parametrize("seed", [1, 4, 6])
def test_results_equal_those_on_the_host(library, precision, seed):
    make, shots = random_case(seed)
    assert_same_as_on_host(make(backend="cuda", precision=precision), shots[:12], library)


@pytest.mark.parametrize(
    "options",
    [{"algorithm": "bposd", "max_iter": 1}, {"pre_iter": 1, "num_sets": 1, "set_max_iter": 1}],
    ids=["bp", "relay"],
)
def test_osd_takes_the_unsolved_shots_off_the_gpu(library, options):
    decoder = qbaton.from_dem(bb72(), backend="cuda", osd_method="osd_0", **options)
    shots = np.vstack([np.zeros((2, decoder.num_detectors), bool), sample(bb72(), 6)[0]])
    results = decoder.decode_detailed(shots)
    assert results.converged.all()
    assert 0 < (results.solutions == 0).sum() < len(shots)
    assert_same_as_on_host(decoder, shots, library)


@pytest.mark.parametrize("shape", ["tiled=0", "tiled=1,launch_iterations=20"])
def test_packed_strided_and_long_batches(library, shape, simulated, monkeypatch):
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", f"{shape},threads=128")
    to_gpu, to_host = library
    decoder = qbaton.from_dem(bb72(), backend="cuda", num_sets=5)
    shots, _ = sample(bb72(), 6 if simulated else 300_000)
    expected = decoder.decode_batch(shots)
    packed = to_gpu(np.packbits(shots, axis=1, bitorder="little"))
    np.testing.assert_array_equal(
        to_host(decoder.decode_batch(packed, True, True)), np.packbits(expected, 1, "little")
    )
    columns_first = to_gpu(np.ascontiguousarray(shots.T, np.float32)).T
    np.testing.assert_array_equal(to_host(decoder.decode_batch(columns_first[::2])), expected[::2])
    np.testing.assert_array_equal(to_host(decoder.decode(to_gpu(shots[3]))), expected[3])
    assert tuple(decoder.decode_batch(packed[:0], True).shape) == (0, 12)


def test_later_chunks_land_in_their_own_rows(library, simulated):
    to_gpu, to_host = library
    decoder = qbaton.from_dem(REP3 + "logical_observable L3000000", backend="cuda", stop_nconv=1)
    shots = np.random.default_rng(0).integers(0, 4, (50 if simulated else 230, 1), np.uint8)
    predictions = to_host(decoder.decode_batch(to_gpu(shots), True, True))
    np.testing.assert_array_equal(predictions[:, 0], shots[:, 0] == 1)


def test_bad_shots_are_refused(library):
    to_gpu, _ = library
    decoder = qbaton.from_dem(REP3, backend="cuda")
    with pytest.raises(ValueError, match=r"shots\[1, 0\] is 256, but a detection event is 0 or 1"):
        decoder.decode_batch(to_gpu(np.array([[0, 1], [256, 0]])))
    with pytest.raises(ValueError, match=r"shots\[0, 0\] is -1, but packed shots are bytes"):
        decoder.decode_batch(to_gpu(np.array([[-1]])), bit_packed_shots=True)
    with pytest.raises(ValueError, match=r"shape \(shots, 2\).* not \(1, 3\)"):
        decoder.decode_batch(to_gpu(np.zeros((1, 3))))
    with pytest.raises(qbaton.BackendError, match="the backend is cpu"):
        qbaton.from_dem(REP3, backend="cpu").decode_batch(to_gpu(np.zeros((1, 2))))


def test_work_in_another_stream_is_waited_for(simulated):
    if simulated:
        pytest.skip("torch needs a real GPU")
    torch = pytest.importorskip("torch")
    decoder = qbaton.from_dem(REP3, backend="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        shots = torch.zeros((1000, 2), dtype=torch.bool, device="cuda")
        torch.cuda._sleep(200_000_000)
        shots[:, 0] = True
        assert decoder.decode_batch(shots).all()
