"""Finds light sets of faults that fail in the walkers' lists, and searches for lighter ones.

The search guards against the one thing that splitting cannot see. A few rare faults may cause most
failures at low noise, and yet so few of those at high noise that no walker starts from them.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from qbaton._estimate.evidence import LightSetBound
from qbaton._estimate.trials import (
    FAULTS,
    LENGTH,
    Faults,
    Lists,
    Trials,
    empty_lists,
    faults_of,
    lists_of,
    room_for,
)

_REDUCED_SETS, _RANDOM_SUBSETS, _MOST_SINGLE_DROPS = 128, 16, 64
_LARGEST_CLUSTER, _BACKGROUNDS = 8, 16
_LOGICALS, _LISTS_FOR_BOUND = 32, 512


def _subsets(faults: Faults, random: np.random.Generator) -> Iterable[Faults]:
    """Some subsets that lack many of the faults and, of a short list, all that lack just one."""
    chances = np.geomspace(1 / (len(faults) + 1), 0.6, _RANDOM_SUBSETS)
    kept = random.random((_RANDOM_SUBSETS, len(faults))) >= chances[:, np.newaxis]
    subsets = [tuple(itertools.compress(faults, row)) for row in kept if not row.all()]
    if len(faults) <= _MOST_SINGLE_DROPS:
        subsets += [faults[:k] + faults[k + 1 :] for k in range(len(faults))]
    return dict.fromkeys(subsets)


def _reduced(trials: Trials, sets: Sequence[Faults]) -> list[Faults]:
    """Drops faults from each failing set for as long as it still fails."""
    finished: dict[frozenset[int], Faults] = {}
    while sets:
        pairs = [(own, subset) for own in sets for subset in _subsets(own, trials.random)]
        shortest = {own: own for own in sets}
        failing = trials.fail(lists_of([subset for _, subset in pairs]))
        for own, subset in itertools.compress(pairs, failing):
            shortest[own] = min(shortest[own], subset, key=len)
        finished |= {frozenset(own): own for own, subset in shortest.items() if subset == own}
        sets = list(dict.fromkeys(subset for own, subset in shortest.items() if subset != own))
    return list(finished.values())


def chance_of(trials: Trials, faults: Faults) -> float:
    """The probability that a shot has all of these faults, if each is unlikely."""
    return float(trials.means[list(faults)].prod())


def among_walkers(trials: Trials, walkers: Lists) -> list[Faults]:
    """Reduces the shortest lists, and as many others, since a long list may hide a light set."""
    half = _REDUCED_SETS // 2
    order = trials.random.permutation(len(walkers))
    shortest = order[np.argsort(walkers[order, LENGTH], kind="stable")]
    sets = faults_of(walkers[np.concatenate([shortest[:half], order[:half]])])
    return _reduced(trials, list(dict.fromkeys(sets)))


def _clusters(trials: Trials, most: int, count: int) -> Iterator[Lists]:
    """Every single fault, and `count` connected clusters of each larger size."""
    if most:
        singles = empty_lists(len(trials.means), 1)
        singles[:, LENGTH], singles[:, FAULTS] = 1, np.arange(len(singles))
        yield singles
    for size in range(2, min(most, _LARGEST_CLUSTER) + 1) if trials.decoder.num_variables else ():
        yield trials.clusters(count, size)


def _parts_of_logicals(trials: Trials, failing: Sequence[Faults], size: int, count: int) -> Lists:
    """A failing set and its correction make a logical operator, whose other parts may fail too."""
    pairs = zip(failing, trials.corrections_of(lists_of(failing)), strict=True)
    logicals = {tuple(sorted(set(own) ^ set(correction))) for own, correction in pairs}
    parts: list[Faults] = []
    for logical in sorted(logicals, key=lambda faults: (len(faults), faults))[:_LOGICALS]:
        orders = trials.random.permuted(np.tile(logical, (count // _LOGICALS, 1)), axis=1)
        parts += map(tuple, np.sort(orders[:, :size]).tolist())
    return lists_of(list(dict.fromkeys(parts)))


def lighter_than(
    trials: Trials, fewest: int, failing: Sequence[Faults], count: int
) -> list[Faults]:
    """Searches for failing sets of under `fewest` faults. `count` is the effort for each size."""
    batches = _clusters(trials, fewest - 1, count)
    if failing and fewest > 2:
        batches = itertools.chain(batches, [_parts_of_logicals(trials, failing, fewest - 1, count)])
    found = {
        tuple(sorted(each)) for lists in batches for each in faults_of(lists[trials.fail(lists)])
    }
    likeliest = sorted(found, key=lambda faults: (-chance_of(trials, faults), faults))
    return _reduced(trials, likeliest[: 4 * _REDUCED_SETS])


def rates_of(trials: Trials, sets: Sequence[Faults]) -> list[float]:
    """For each set, the probability that a shot has it, beside its other faults, and fails."""
    lists = np.repeat(lists_of(sets, room_for(trials.mean_faults)), _BACKGROUNDS, axis=0)
    shares = trials.fail(lists, trials.mean_faults).reshape(-1, _BACKGROUNDS).mean(axis=1)
    return [chance_of(trials, own) * float(share) for own, share in zip(sets, shares, strict=True)]


def bound_from(trials: Trials, sets: Sequence[Faults], top_noise: float) -> LightSetBound:
    """The sets have one size. Other faults can mask their failures, so both levels are tried."""
    if len(sets[0]) < 2:
        return LightSetBound()  # Every single fault has been tried, so there are no more.
    own = lists_of(sets, room_for(top_noise * trials.mean_faults))
    lists = own[np.arange(_LISTS_FOR_BOUND) % len(own)]
    at_bottom, at_top = (
        int(trials.fail(lists.copy(), noise * trials.mean_faults).sum()) + 1
        for noise in (1, top_noise)
    )
    ceiling = len(trials.means) * sum(chance_of(trials, each) for each in sets)
    return LightSetBound(at_bottom / at_top * top_noise ** -len(sets[0]), ceiling)
