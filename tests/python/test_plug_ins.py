"""qbaton's decoders inside qLDPC and QUITS."""

import functools

import numpy as np
import pytest

import qbaton
from qbaton import circuits, ldpc
from support import REP3, sample, surface_code

AUTO = functools.partial(qbaton.ErrorDecoder, preset="auto", backend="cpu")


@pytest.fixture
def qldpc():
    return pytest.importorskip("qldpc", reason="it does not install on this Python")


def test_an_error_decoder_gives_errors_and_observables():
    decoder = AUTO(REP3)
    assert decoder.decode_batch([[1, 0], [1, 1]]).tolist() == [[1, 0, 0], [0, 1, 0]]
    assert decoder.decode_observables([1, 0]).tolist() == [1]
    assert AUTO([[1, 1]], priors=[0.1, 0.2]).decode([1]).tolist() == [0, 1]
    with pytest.raises(ValueError, match="has its own"):
        AUTO(REP3, priors=0.1)


@pytest.mark.parametrize("window", [None, 4])
def test_qldpc_decodes_a_circuit_whole_and_in_windows(qldpc, window):
    dem = surface_code(3, rounds=9)
    events, flips = sample(dem, 2000)
    if window:
        host = qldpc.decoders.SlidingWindowDecoder(window, 2, decoder=AUTO)
    else:
        host = qldpc.decoders.SinterDecoder(decoder=AUTO)
    predicted = host.compile_decoder_for_dem(dem=dem).decode_shots(events.astype(np.uint8))
    direct = qbaton.from_dem(dem, preset="auto", backend="cpu").decode_batch(events)
    assert (predicted != flips).sum() <= (direct != flips).sum() + 5 < flips.sum() / 8


def test_qldpc_measures_a_code_at_capacity(qldpc):
    rate = qldpc.codes.SteaneCode().get_logical_error_rate_func(200, 0.1, decoder=AUTO)
    assert 0 < rate(0.01)[0] < 21 * 0.01**2  # Only two errors or more can fail.
    with pytest.raises(ValueError, match=r"GF\(3\)"):
        AUTO(qldpc.codes.RepetitionCode(3, field=3).matrix)


@pytest.mark.parametrize(
    ("kind", "options", "priors"),
    [
        (qbaton.ErrorDecoder, {"preset": "balanced", "backend": "cpu"}, "priors"),
        (ldpc.BpOsdDecoder, {"max_iter": 10, "schedule": "serial"}, "channel_probs"),
    ],
)
def test_quits_slides_its_windows(kind, options, priors):
    quits = pytest.importorskip("quits.decoder", reason="it does not install on this Python")
    circuit = circuits.memory_circuit("bb72", 0.001, rounds=8)
    events, flips = circuit.compile_detector_sampler(seed=1).sample(60, separate_observables=True)
    # QUITS takes only the shapes of these two matrices.
    checks, logicals = np.zeros((36, 72), int), np.zeros((12, 72), int)
    arguments = kind, kind, dict(options), dict(options), priors, priors, "decode", "decode"
    predicted = quits.sliding_window_circuit_mem(
        events, circuit, checks, logicals, 5, 2, *arguments
    )
    assert (predicted != flips).any(axis=1).sum() <= 2 < flips.any(axis=1).sum() / 10
