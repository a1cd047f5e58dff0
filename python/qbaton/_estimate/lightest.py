"""Finds light sets of faults that fail: within the walkers' lists, and among connected clusters.

The clusters guard against the one thing that splitting cannot see. A few rare faults may cause most
failures at low noise, and yet so few of those at high noise that no walker starts from them.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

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


def among_clusters(trials: Trials, fewer_than: int, count: int) -> list[Faults]:
    """Tries every single fault, and `count` clusters of each larger size."""
    singles = empty_lists(len(trials.means), 1)
    singles[:, LENGTH], singles[:, FAULTS] = 1, np.arange(len(singles))
    found: set[Faults] = set()
    for size in range(1, min(fewer_than, _LARGEST_CLUSTER + 1)):
        if size == 1 or trials.decoder.num_variables:
            lists = singles if size == 1 else trials.clusters(count, size)
            found.update(tuple(sorted(each)) for each in faults_of(lists[trials.fail(lists)]))
    likeliest = sorted(found, key=lambda faults: (-chance_of(trials, faults), faults))
    return _reduced(trials, likeliest[: 4 * _REDUCED_SETS])


def rates_of(trials: Trials, sets: Sequence[Faults]) -> list[float]:
    """For each set, the probability that a shot has it, beside its other faults, and fails."""
    lists = np.repeat(lists_of(sets, room_for(trials.mean_faults)), _BACKGROUNDS, axis=0)
    shares = trials.fail(lists, trials.mean_faults).reshape(-1, _BACKGROUNDS).mean(axis=1)
    return [chance_of(trials, own) * float(share) for own, share in zip(sets, shares, strict=True)]
