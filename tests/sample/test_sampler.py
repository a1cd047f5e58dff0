"""The library's sampler, and count_failures, which samples and decodes, on every back end."""

import hashlib

import numpy as np
import pytest
import stim

import qbaton
from same_bits import small_matrices
from support import REP3, bb72, interrupted_after, surface_code

AWKWARD = """
error(0.7) D0 D1 L0
error(0.5) D2
error(0.02) D1 ^ D3 D1 L1
error(0.3) D3 L1
error(1) D4
error(0) D5
error(0.25) L0
error(0.999) L1 L2
error(0.49) D0 D6
error(0.1) D6 D7 D7
error(0.001) D7 D2 D3
"""


def sampler_for(dem):
    return qbaton.from_dem(dem, "bp", "reference")


def parities(events, flips):
    """Returns a matrix whose entry (i, j) counts the shots in which bits i and j differ. Entry
    (i, i) counts the shots in which bit i is set."""
    bits = np.hstack([events, flips]).astype(np.float32)
    both = bits.T @ bits
    ones = both.diagonal()
    return ones[:, None] + ones - 2 * both + np.diag(ones)


@pytest.mark.parametrize(
    "dem", [stim.DetectorErrorModel(AWKWARD), bb72(), surface_code(3, 0.02, decompose=True)]
)
def test_marginals_and_pairs_agree_with_stim(dem):
    shots = 200_000
    ours = parities(*sampler_for(dem).sample(shots, seed=1)) / shots
    theirs = parities(*dem.compile_sampler(seed=1).sample(shots)[:2]) / shots
    mean = (ours + theirs) / 2
    varying = (mean > 0) & (mean < 1)
    scores = (ours - theirs)[varying] / np.sqrt(2 * mean * (1 - mean) / shots)[varying]
    assert np.abs(scores).max() < 5.5
    assert 0.7 < scores.std() < 1.3


def test_priors_of_one_in_a_billion():
    """300,000 errors of p = 1e-9 flip D0 and D1, and 300,000 of p = 1 - 1e-9 flip D2 and D3. Each
    pair should fire about 600 times in two million shots, unless the sampler rounds such priors."""
    text = "error(0.1) D4\n"
    for p, target in (1e-9, 0), (1 - 1e-9, 2):
        pairs = ((a, b) for a in range(600) for b in range(600, 1100))
        text += "".join(f"error({p!r}) D{target} D{target + 1} L{a} L{b}\n" for a, b in pairs)
    decoder, found = sampler_for(text), np.zeros(4)
    for first in range(0, 2_000_000, 250_000):
        events, _ = decoder.sample(250_000, seed=2, first_shot=first, bit_packed=True)
        found += np.unpackbits(events, axis=1, count=4, bitorder="little").sum(axis=0)
    assert (found[0], found[2]) == (found[1], found[3])
    np.testing.assert_allclose(found, 600, atol=4.5 * 600**0.5)


def test_many_errors_a_shot_are_binomial():
    count = 5000
    text = f"repeat {count} {{\nerror(0.3) D0\nshift_detectors 1\n}}"
    fired = sampler_for(text).sample(4000, seed=3)[0].sum(axis=1)
    assert fired.mean() == pytest.approx(0.3 * count, abs=2.5)
    assert fired.var() == pytest.approx(0.21 * count, rel=0.1)


def test_shots_and_seeds_are_unrelated():
    first, second = (sampler_for("error(0.5) D0").sample(200_000, seed=s)[0][:, 0] for s in (0, 1))
    for other in second, np.roll(first, 1), np.roll(second, 1), np.roll(second, -1):
        assert (first == other).mean() == pytest.approx(0.5, abs=0.005)


def test_a_shot_depends_on_its_seed_and_index_alone():
    decoder, far = sampler_for(bb72()), 2**62
    whole = np.hstack(decoder.sample(50, seed=2**64 - 1, first_shot=far))
    part = np.hstack(decoder.sample(7, seed=2**64 - 1, first_shot=far + 20))
    np.testing.assert_array_equal(part, whole[20:27])


def test_a_seeds_shots_never_change():
    """A saved run resumes part-way through a seed's shots, so every version must draw the same."""
    shots = np.hstack(sampler_for(AWKWARD).sample(1000, seed=7, first_shot=10**12))
    assert hashlib.sha256(shots).hexdigest()[:16] == "313f9be9978e5734"


def assert_counts_are_those_of_the_samples(decoder, reference, shots):
    where = {"seed": 2**63 + 5, "first_shot": 2**40}
    events, actual = reference.sample(shots, **where)
    results = reference.decode_detailed(events)
    failed = (results.observables != actual).any(axis=1)
    assert 1 < failed.sum() < shots
    for listed in 0, 2, shots:
        counts = decoder.count_failures(shots, max_failing_shots=listed, **where)
        assert (counts.shots, counts.failures) == (shots, failed.sum())
        assert counts.unconverged == (~results.converged).sum()
        assert counts.unconverged_failures == (failed & ~results.converged).sum()
        assert counts.failing_shots == (2**40 + np.flatnonzero(failed)[:listed]).tolist()


@pytest.mark.parametrize(
    ("observables", "options"),
    [(32, {}), (33, {}), (3, {"algorithm": "bposd", "pre_iter": None, "num_sets": None})],
)
def test_counts(backend, observables, options):
    checks, priors, flips, _ = small_matrices()
    checks[:, 7] = 0
    model = checks, priors, flips[:observables]
    options = {"pre_iter": 3, "num_sets": 1} | options
    decoder, reference = (
        qbaton.from_matrices(*model, backend=name, **options) for name in (backend, "reference")
    )
    assert_counts_are_those_of_the_samples(decoder, reference, 67)


@pytest.mark.real_gpu
def test_counts_over_many_chunks(gpu_backend):
    decoders = (qbaton.from_dem(bb72(), backend=b, preset="fast") for b in (gpu_backend, "cpu"))
    assert_counts_are_those_of_the_samples(*decoders, 400_000)


def test_counts_over_many_slices():
    decoder = qbaton.from_dem(REP3, "bp", "cpu", threads=3)
    assert_counts_are_those_of_the_samples(decoder, decoder, 2**20 + 5000)


def test_models_with_little_in_them(backend):
    for dem, failures in ("logical_observable L0", 0), ("error(1) L0\ndetector D0", 0):
        assert qbaton.from_dem(dem, backend=backend).count_failures(9, seed=0).failures == failures
    decoder = qbaton.from_dem("error(0.4) L0", backend=backend)
    assert decoder.count_failures(50, seed=0).failures == decoder.sample(50, seed=0)[1].sum() > 0
    assert decoder.count_failures(0, seed=0).failures == 0


def test_ctrl_c_ends_a_count():
    decoder = qbaton.from_dem(bb72(), backend="cpu")
    with interrupted_after(0.3):
        decoder.count_failures(1e12, seed=0)


@pytest.mark.parametrize(
    ("dem", "arguments", "error", "message"),
    [
        ("error(0.1) D0", {}, ValueError, "no observables"),
        (REP3, {"shots": -1}, ValueError, "shots must be from 0"),
        (REP3, {"shots": 1.5}, TypeError, "shots must be a whole number"),
        (REP3, {"seed": 2**64}, ValueError, "seed must be from 0 to 2.64 - 1"),
    ],
)
def test_refusals(dem, arguments, error, message):
    with pytest.raises(error, match=message):
        sampler_for(dem).count_failures(**{"shots": 1, "seed": 0} | arguments)
