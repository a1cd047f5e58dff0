"""The walkers must sample failing fault sets by their probabilities, on every back end."""

import collections
import itertools
import math

import numpy as np
import pytest
import scipy.stats

import qbaton
from qbaton._estimate import splitting
from qbaton._estimate.trials import Tally, Trials, empty_lists, faults_of, lists_of
from qbaton._postselection import Postselection
from support import matrices, surface_code

# Its errors have one, two and three detectors, so a shift between them needs its correction.
UNEVEN = """
    error(0.05) D0 L0
    error(0.12) D0 D1
    error(0.02) D0 D1 D2 L0
    error(0.2) D1 D2
    error(0.07) D2
    error(0.004) L0
"""
HERALDED = """
    error[qbaton-herald=0](0.3) D2
    error[qbaton-herald=0.5](0.3) D2 D0 L0
    error(0.1) D0 D1
    error(0.1) D1
    error(0.02) D0 L0
"""


def trials_of(model, postselection=(), **options):
    decoder = qbaton.from_dem(model, **{"algorithm": "bposd", "max_iter": 4} | options)
    return Trials(decoder, Postselection(*postselection))


@pytest.mark.parametrize("model", [UNEVEN, HERALDED], ids=["uneven", "heralded"])
@pytest.mark.parametrize(("death", "shift"), [(0.3, 0), (0.05, 0.5)])
def test_walking_keeps_the_exact_distribution(model, death, shift):
    trials, count = trials_of(model), 20_000
    outcomes = range(len(trials.means))
    short = [faults for n in range(4) for faults in itertools.product(outcomes, repeat=n)]
    failing = list(itertools.compress(short, trials.fail(lists_of(short))))
    odds = np.array(
        [trials.means[list(each)].prod() / math.factorial(len(each)) for each in failing]
    )
    walkers, _ = splitting.sample_failures(trials, 1, count, Tally(10, 1))
    start = faults_of(walkers)
    trials.walk(walkers, 40, death, shift, trials.mean_faults, 1)
    assert sum(map(tuple.__ne__, start, faults_of(walkers))) > count / 3

    found = collections.Counter(faults_of(walkers))
    seen = np.array([found[each] for each in failing])
    assert seen.sum() == sum(n for each, n in found.items() if len(each) < 4) > count / 2
    assert scipy.stats.chisquare(seen, odds / odds.sum() * seen.sum()).pvalue > 1e-3


def test_a_list_fails_exactly_if_the_shot_of_its_errors_does():
    dem = surface_code(3, 0.02, rounds=2)
    checks, _, observables = matrices(dem)
    trials = trials_of(dem)
    lists = trials.clusters(500, 3)
    errors = np.zeros((500, dem.num_errors), int)
    for row, faults in zip(errors, faults_of(lists), strict=True):
        row[trials.errors[list(faults)]] = 1
    wrong = trials.decoder.decode_batch(errors @ checks.T % 2) != errors @ observables.T % 2
    assert (errors.sum(axis=1) == 3).mean() > 0.9
    assert 10 < wrong.sum() < 490
    np.testing.assert_array_equal(trials.fail(lists), wrong[:, 0])


def test_sampled_failures_are_listed_with_the_number_of_faults_that_was_asked_for():
    trials, lists = trials_of(UNEVEN), empty_lists(50, 3)
    assert trials.sample(1000, 3, is_exact=True, failing=lists).failures > 50
    assert {len(faults) for faults in faults_of(lists)} == {3}
    assert trials.fail(lists).all()


@pytest.mark.parametrize(
    ("model", "postselection"),
    [(UNEVEN, ()), (UNEVEN, (b"\4", None, 0.1)), (HERALDED, ())],
    ids=["uneven", "post-selected", "heralded"],
)
def test_every_back_end_walks_alike(backend, model, postselection):
    def descent(backend):
        trials = trials_of(model, postselection, backend=backend, algorithm="bp")
        walkers, tally = splitting.sample_failures(trials, 2, 64, Tally(100, 10))
        ratios = np.array(list(splitting.descend(trials, walkers, [2, 1.5, 1], 3)))
        return tally, ratios.tolist(), faults_of(walkers), trials.fail(walkers, 0.5).tolist()

    assert descent(backend) == descent("reference")


def test_lists_that_do_not_fit_the_model_are_refused():
    with pytest.raises(ValueError, match="does not fit the model"):
        trials_of(UNEVEN).fail(lists_of([(6,)]))
