"""What the decoders promise, and the logical error rates that they reach."""

import itertools

import numpy as np
import pytest

import qbaton
from support import assert_same_bits, bb72, everything, matrices, sample


def decoder_for(dem, **options):
    return qbaton.from_dem(dem, backend="reference", **options)


@pytest.mark.parametrize(
    ("options", "rate"), [({"num_sets": 60}, 0.0168), ({"algorithm": "bp"}, 0.078)], ids=str
)
def test_logical_error_rate(precision, options, rate):
    events, actual = sample(bb72(), 4000)
    predicted = decoder_for(bb72(), precision=precision, **options).decode_batch(events)
    failures = (predicted != actual).any(axis=1).sum()
    assert abs(failures - rate * len(events)) < 4 * np.sqrt(rate * len(events))


def test_results_agree_with_each_other(precision):
    checks, priors, observables = matrices(bb72(0.006))
    events, _ = sample(bb72(0.006), 60)
    decoder = decoder_for(bb72(0.006), precision=precision, num_sets=2, pre_iter=8, set_max_iter=8)
    results = decoder.decode_detailed(events, errors=True, posteriors=True)
    assert 0 < results.converged.sum() < len(events)
    explained = (results.errors @ checks.T % 2 == events).all(axis=1)
    np.testing.assert_array_equal(results.converged, explained)
    np.testing.assert_array_equal(results.converged, results.solutions > 0)
    assert set(results.solutions) == {0, 1, 2, 3}
    np.testing.assert_array_equal(results.observables, results.errors @ observables.T % 2)
    np.testing.assert_array_equal(results.errors, results.posteriors <= 0)
    np.testing.assert_allclose(results.weight, results.errors @ np.log(1 / priors - 1), atol=1e-4)


def test_more_solutions_are_never_heavier(precision):
    events, _ = sample(bb72(0.005), 150)
    one, five = (
        decoder_for(bb72(0.005), precision=precision, stop_nconv=n).decode_detailed(events).weight
        for n in (1, 5)
    )
    assert (five <= one).all()
    assert (five < one).any()


def test_an_unconverged_shot_gets_the_first_legs_guess():
    events, _ = sample(bb72(0.01), 30)
    short = {"pre_iter": 3, "set_max_iter": 2}
    first, relayed = (
        everything(decoder_for(bb72(0.01), num_sets=n, **short), events) for n in (0, 3)
    )
    failed = ~relayed["converged"]
    assert failed.any()
    for name in "errors", "posteriors", "weight":
        np.testing.assert_array_equal(relayed[name][failed], first[name][failed])


def test_stopping_criteria():
    events, _ = sample(bb72(0.005), 60)

    def run(**options):
        return decoder_for(bb72(0.005), pre_iter=6, **options).decode_detailed(events)

    first_converged = run(num_sets=0).converged
    assert 0 < first_converged.sum() < len(events)
    assert (run(num_sets=9, stopping_criterion="all").legs == 10).all()
    legs = run(num_sets=9, stopping_criterion="pre_iter").legs
    np.testing.assert_array_equal(legs, np.where(first_converged, 1, 10))
    np.testing.assert_array_equal(run(num_sets=9, stop_nconv=2).legs.min(), 2)


def test_bp_is_one_leg_without_memory(precision):
    events, _ = sample(bb72(), 50)
    bp = decoder_for(bb72(), algorithm="bp", precision=precision)
    relay = decoder_for(bb72(), precision=precision, gamma0=0, num_sets=0, pre_iter=30, alpha=0.625)
    assert_same_bits(everything(bp, events), everything(relay, events))


def test_bp_without_early_exit_runs_every_iteration():
    events, _ = sample(bb72(), 20)
    results = decoder_for(bb72(), algorithm="bp", early_exit=False, max_iter=17).decode_detailed(
        events
    )
    assert (results.iterations == 17).all()
    assert results.converged.any()


def test_the_seed_picks_the_gammas():
    events, _ = sample(bb72(), 20)
    runs = [decoder_for(bb72(), seed=seed).decode_detailed(events).iterations for seed in (1, 1, 2)]
    assert runs[0].tolist() == runs[1].tolist() != runs[2].tolist()


def test_explicit_gammas_follow_the_users_columns():
    checks, priors, _ = matrices(bb72())
    events, _ = sample(bb72(), 20)
    gammas = np.random.default_rng(0).uniform(-0.2, 0.6, (4, len(priors)))
    plain = qbaton.from_matrices(checks, priors, backend="reference", explicit_gammas=gammas)
    padded = qbaton.from_matrices(
        np.insert(checks, 0, 1, axis=1),
        np.insert(priors, 0, 0),
        backend="reference",
        explicit_gammas=np.insert(gammas, 0, 0.9, axis=1),
    )
    expected = plain.decode_detailed(events).iterations
    np.testing.assert_array_equal(padded.decode_detailed(events).iterations, expected)


@pytest.mark.parametrize("seed", range(5))
def test_the_lightest_solution_is_found_on_a_chain(precision, seed):
    """Min-sum is exact on a tree."""
    priors = np.random.default_rng(seed).uniform(0.001, 0.2, 7)
    checks = np.eye(6, 7, dtype=int) + np.eye(6, 7, 1, dtype=int)
    errors = np.array(list(itertools.product([0, 1], repeat=7)))
    weights = errors @ np.log(1 / priors - 1)
    lightest = np.minimum(weights, weights[::-1])
    clear = abs(weights - weights[::-1]) > 1
    decoder = qbaton.from_matrices(
        checks, priors, None, "bp", "reference", precision, alpha=1, early_exit=False
    )
    found = decoder.decode_detailed(errors @ checks.T % 2).weight
    np.testing.assert_allclose(found[clear], lightest[clear], atol=1e-4)


@pytest.mark.parametrize("p", [1e-7, 1e-12, 1e-40])
def test_fixed_point_holds_at_very_low_noise(p):
    """Two errors are within half the code's distance, so the decoder must correct them."""
    checks, priors, observables = matrices(bb72())
    errors = np.zeros((300, len(priors)), np.uint8)
    np.put_along_axis(
        errors, np.random.default_rng(0).integers(0, len(priors), (300, 2)), 1, axis=1
    )
    decoder = qbaton.from_matrices(checks, priors * p / 0.003, observables, backend="reference")
    np.testing.assert_array_equal(
        decoder.decode_batch(errors @ checks.T % 2), errors @ observables.T % 2
    )
