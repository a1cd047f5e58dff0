"""The decoders against every error pattern of tiny random models.

Each test's docstring says why its claim must hold. Nothing here rests on BP doing well.
"""

import itertools

import numpy as np
import pytest

import qbaton

ROUNDING = 1e-4  # Of a sum of weights, each a multiple of 2^-20.
RELAY = {"num_sets": 4, "pre_iter": 4, "set_max_iter": 4}
DECODERS = [
    RELAY,
    RELAY | {"stopping_criterion": "adaptive"},
    RELAY | {"osd_method": "osd_0"},
    {"algorithm": "bp", "max_iter": 5},
    {"algorithm": "bp", "max_iter": 5, "early_exit": False},
    {"algorithm": "bposd", "max_iter": 1, "osd_method": "osd_0"},
    {"algorithm": "bposd", "max_iter": 2, "osd_ranking": "average"},
]


@pytest.fixture(params=["reference", "cpu"])
def make(request, precision):
    """GPUs compile a kernel for each model, and other tests hold them to the reference's bits."""
    target = {"backend": request.param, "precision": precision, "threads": 1}
    return lambda *model, **options: qbaton.from_matrices(*model, **target, **options)


def patterns(bits):
    return np.array(list(itertools.product([0, 1], repeat=bits)))


def number(rows):
    """A row's place in `patterns`."""
    return rows @ (1 << np.arange(rows.shape[1])[::-1])


def weigh(errors, priors):
    """ln(P(likeliest pattern) / P(errors)), infinite for a pattern that cannot happen."""
    with np.errstate(divide="ignore"):
        chances = np.where(errors, priors, 1 - priors)
        return np.log(np.maximum(priors, 1 - priors) / chances).sum(axis=1)


def lightest(checks, priors):
    """For each of the `patterns` of detectors: the least weight, infinite if nothing causes it."""
    errors, least = patterns(len(priors)), np.full(2 ** len(checks), np.inf)
    np.minimum.at(least, number(errors @ checks.T % 2), weigh(errors, priors))
    return least


def random_model(rng, distinct):
    """With empty and dependent rows, undetectable errors, and priors of 0, 1/2, 1 and between."""
    detectors = rng.integers(1, 6)
    columns = (rng.random((detectors + 2, rng.integers(1, 10))) < 0.4).astype(int)
    if distinct:
        columns = rng.permutation(np.unique(columns, axis=1), axis=1)
    else:
        columns = columns[:, rng.integers(columns.shape[1], size=9)]
    priors = rng.uniform(0.01, 0.45, columns.shape[1])
    odd = rng.random(len(priors)) < 0.25
    priors[odd] = rng.choice([0, 1e-9, 0.5, 0.6, 0.97, 1], odd.sum())
    return columns[:detectors], priors, columns[detectors:]


def every_shot(decoder):
    return decoder.decode_detailed(patterns(decoder.num_detectors), errors=True, posteriors=True)


@pytest.mark.parametrize("distinct", [True, False], ids=["distinct", "twins"])
def test_what_is_reported_is_true_of_the_estimate(make, distinct):
    """These are the results' definitions. Twins merge, which changes weights but not solvability.

    OSD's basis spans every column, so it solves a shot exactly when some errors cause it.
    """
    rng, seen = np.random.default_rng(int(distinct)), set()
    for _ in range(25):
        checks, priors, observables = model = random_model(rng, distinct)
        shots, least = patterns(len(checks)), lightest(checks, priors)
        for options in DECODERS:
            results = every_shot(make(*model, **options))
            explained = (results.errors @ checks.T % 2 == shots).all(axis=1)
            weights = weigh(results.errors, priors)
            np.testing.assert_array_equal(results.converged, explained)
            np.testing.assert_array_equal(results.observables, results.errors @ observables.T % 2)
            assert np.isfinite(weights).all()
            if distinct:
                np.testing.assert_allclose(results.weight, weights, atol=ROUNDING)
                assert (results.weight >= least - ROUNDING)[explained].all()
            if "osd_method" in options or options.get("algorithm") == "bposd":
                np.testing.assert_array_equal(results.converged, np.isfinite(least))
            seen |= set(zip(results.converged, results.solutions > 0, strict=True))
    assert seen == {(False, False), (True, False), (True, True)}


def test_a_merged_error_weighs_what_an_odd_number_of_its_twins_does(make):
    """Twins show only through their parity, whose chance is a sum over their patterns."""
    rng = np.random.default_rng(0)
    for count in [2, 3, 4, 5] * 3:
        priors, errors = rng.uniform(0.01, 0.99, count), patterns(count)
        odd = np.where(errors, priors, 1 - priors).prod(axis=1) @ (errors.sum(axis=1) % 2)
        weights = every_shot(make(np.ones((1, count)), priors, **RELAY)).weight
        np.testing.assert_allclose(weights, weigh(patterns(1), np.array([odd])), atol=ROUNDING)


def test_the_sweep_is_exact_with_two_free_columns_or_fewer(make):
    """A shot then has at most four explanations: the basis's, two singles and their pair."""
    rng, swept = np.random.default_rng(0), 0
    for _ in range(25):
        checks = np.unique(rng.integers(0, 2, (5, 7)), axis=1)
        priors = rng.uniform(0.01, 0.45, checks.shape[1])
        least = lightest(checks, priors)
        if 2 ** len(priors) > 4 * np.isfinite(least).sum():
            continue
        results = every_shot(make(checks, priors, algorithm="bposd", max_iter=1, osd_order=2))
        by_osd = results.converged & (results.solutions == 0)
        np.testing.assert_allclose(results.weight[by_osd], least[by_osd], atol=ROUNDING)
        swept += by_osd.sum()
    assert swept > 200


def random_tree(rng):
    """Each new check hangs on one old error and brings up to three new ones."""
    rows, count = [], 1
    while count < 8 and len(rows) < 6:
        new = rng.integers(0, 4)
        rows.append([rng.integers(count), *range(count, count + new)])
        count += new
    return np.array([np.isin(np.arange(count), row) for row in rows], int)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_min_sum_is_exact_on_a_tree(make):
    """Unscaled min-sum is dynamic programming there, once its messages have crossed the tree.

    A posterior is then the least weight with the error less the least without it, so its sign
    gives the lightest explanation if that is unique. `fixed` rounds too coarsely to promise it.
    """
    rng, compared = np.random.default_rng(0), 0
    for _ in range(40):
        checks = random_tree(rng)
        # Each error has an observable of its own, so that none merge.
        priors, own = rng.uniform(0.01, 0.45, checks.shape[1]), np.eye(checks.shape[1])
        results = every_shot(make(checks, priors, own, "bp", alpha=1, early_exit=False))
        errors = patterns(len(priors))
        least = np.full((2, 2 ** len(checks), len(priors)), np.inf)
        places = errors, number(errors @ checks.T % 2)[:, None], np.arange(len(priors))
        np.minimum.at(least, places, weigh(errors, priors)[:, None])
        solvable = np.isfinite(least).any(axis=(0, 2))
        margins = least[1, solvable] - least[0, solvable]
        free, unique = np.isfinite(margins), (abs(margins) > ROUNDING).all(axis=1)
        np.testing.assert_allclose(results.posteriors[solvable][free], margins[free], atol=ROUNDING)
        np.testing.assert_array_equal(results.errors[solvable][unique], margins[unique] < 0)
        compared += unique.sum()
    assert compared > 500
