"""A stream gives a batch's answers, at any length, and refuses what it cannot take."""

import numpy as np
import pytest
from long_models import COLOR, REPETITION, SURFACE, bicycle, generated, ladder, rounds_of, streamed

import qbaton
from support import sample

BRIEF = {"pre_iter": 6, "set_max_iter": 5, "num_sets": 3}


def assert_stream_equals_batch(stream, dem, count, **options):
    decoder = qbaton.from_dem(dem, backend="cpu", **options)
    shots, _ = sample(dem, count)
    expected = decoder.decode_detailed(shots)
    stream.reset()
    flips = streamed(stream, rounds_of(shots, decoder.detector_rounds()))
    np.testing.assert_array_equal(flips, expected.observables)
    np.testing.assert_array_equal(stream.gap, expected.gap)
    np.testing.assert_array_equal(stream.converged, expected.converged)
    assert stream.committed_rounds == decoder.detector_rounds().max() + 1


@pytest.mark.parametrize(
    ("model", "lengths", "options"),
    [
        (lambda r: generated(SURFACE, r), [8, 9, 10, 11, 12, 101], {"preset": "auto"}),
        (lambda r: generated(REPETITION, r, 0.05, 5), [9, 12, 77], {"algorithm": "bposd"}),
        (lambda r: generated(COLOR, r), [15, 18, 21, 99], BRIEF),
        (bicycle, [9, 10, 31], {"chains": 3, **BRIEF}),
        (lambda r: bicycle(r, "all"), [9, 20], {"algorithm": "correlated", "preset": "fast"}),
    ],
    ids=range(5),
)
def test_a_stream_of_any_length_gives_the_answer_of_a_batch(model, lengths, options):
    options = options | {"window": 6, "commit": 4}
    stream = qbaton.from_dem(model(18), **options).stream(25)
    for length in lengths:
        assert_stream_equals_batch(stream, model(length), 25, **options)


@pytest.mark.parametrize("count", [1, 5])
def test_every_back_end_streams_the_same_bits(backend, count):
    options = {"window": 3, "commit": 2, "preset": "fast", **BRIEF}
    stream = qbaton.from_dem(generated(SURFACE, 8, 0.02), backend=backend, **options).stream(count)
    assert_stream_equals_batch(stream, generated(SURFACE, 13, 0.02), count, **options)


def test_a_model_shorter_than_a_window_serves_a_longer_stream():
    stream = qbaton.from_dem(generated(SURFACE, 8), window=12, **BRIEF).stream(9)
    assert_stream_equals_batch(stream, generated(SURFACE, 50), 9, window=12, **BRIEF)


def test_flips_appear_as_their_rounds_are_committed():
    dem = generated(REPETITION, 12, 0.01, 5)
    stream = qbaton.from_dem(dem, window=6, commit=4).stream()
    assert (stream.flips.tolist(), stream.converged, stream.gap) == ([0], True, np.inf)
    seen = []
    for index in range(16):
        stream.push(np.eye(4)[3] * (index in (1, 5)))
        seen.append((stream.committed_rounds, int(stream.flips[0])))
    assert seen == [(0, 0)] * 6 + [(4, 1)] * 4 + [(8, 0)] * 4 + [(12, 0)] * 2


def test_a_model_that_does_not_repeat_streams_at_its_own_length():
    checks, priors, observables = ladder(15)
    priors[[7, 40]] = 0.8
    decoder = qbaton.from_matrices(checks, priors, observables, window=4)
    shots, _ = decoder.sample(30, seed=1)
    parts, stream = rounds_of(shots, decoder.detector_rounds()), decoder.stream(30)
    for part in parts[:-1]:
        with pytest.raises(ValueError, match="must have exactly its 15"):
            stream.finish(part)
        stream.push(part)
    with pytest.raises(ValueError, match="round 15 is not given as the last"):
        stream.push(parts[-1])
    np.testing.assert_array_equal(stream.finish(parts[-1]), decoder.decode_batch(shots))


def test_packed_rounds_ignore_their_padding():
    decoder = qbaton.from_dem(generated(REPETITION, 40, 0.05, 4), window=5, **BRIEF)
    shots, _ = decoder.sample(20, seed=1)
    parts = rounds_of(shots, decoder.detector_rounds())
    *first, last = (np.packbits(part, axis=1, bitorder="little") | 0xF8 for part in parts)
    stream = decoder.stream(20)
    for part in first:
        stream.push(part, bit_packed=True)
    np.testing.assert_array_equal(stream.finish(last, bit_packed=True), decoder.decode_batch(shots))


def test_a_refused_round_loses_nothing():
    dem = generated(COLOR, 18)
    decoder = qbaton.from_dem(dem, window=6, commit=4, **BRIEF)
    (shot,), _ = sample(dem, 1)
    parts, stream = rounds_of(shot, decoder.detector_rounds()), decoder.stream()
    for index, part in enumerate(parts[:-1]):
        with pytest.raises(ValueError, match=r"must have shape \(3,\), not \(4,\)"):
            stream.push([1, 1, 1, 1])
        with pytest.raises(ValueError, match="2"):
            stream.push([1, 2, 1])
        if index in (3, 16):
            with pytest.raises(
                ValueError, match="decode shorter runs" if index == 3 else "every 3"
            ):
                stream.finish([1, 1, 1])
        stream.push(part)
    np.testing.assert_array_equal(stream.finish(parts[-1]), decoder.decode(shot))
    with pytest.raises(ValueError, match="has ended; reset it"):
        stream.push([0, 0, 0])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: qbaton.from_dem(generated(SURFACE, 9)).stream(), "set the option window"),
        (lambda: qbaton.from_dem(generated(SURFACE, 9), window=4).stream(0), "from 1 to"),
        (lambda: qbaton.from_dem(generated(SURFACE, 9), window=4).stream(2**40), "from 1 to"),
        (lambda: qbaton.from_dem(generated(SURFACE, 2), window=4).stream(), "nothing to stream"),
        (lambda: qbaton.from_matrices(*ladder(9)[:2], window=4).stream(), "no observables"),
    ],
)
def test_what_cannot_be_streamed_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
