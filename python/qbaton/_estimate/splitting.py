"""Walks failing fault lists down a ladder of noise levels, and measures how the rate falls.

A level's noise multiplies every error's mean number of flips. The probability of a list then
depends on the noise only through its length, which makes the weights simple. The noise falls a
little at each step, walkers gather weight, and at each level they are resampled by it. This is
annealed importance sampling with resampling (Del Moral, Doucet and Jasra, 2006), so the mean weight
is the ratio of the rates without bias, however poorly the walkers mix. Poor mixing shows as a
spread between groups, which never exchange walkers.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from qbaton._estimate.trials import (
    LENGTHS_SUMMED,
    STEPS_TAKEN,
    Lists,
    Tally,
    Trials,
    empty_lists,
    room_for,
)

GROUPS = 32
MOST_FAULTS = 1 << 13
# From one level to the next, the logarithm of a walker's weight spreads by about this much. The
# variance of a failing list's length is about the mean number of faults, and a little more.
_SPREAD, _MORE_VARIANCE = 0.7, 2
# The climb ends at the first level at which so many shots give so many failures.
_SCOUTING_SHOTS, _SCOUTING_FAILURES = 8192, 16
# Some steps change nothing, and some end in an easy shot.
_SHARE_OF_A_FAILURES_COST, _LISTS_FOR_COST = 0.5, 256
# With this many flips for each error, more noise changes nothing.
_SATURATING_FLIPS = 20
# A step's size is adjusted until this share of steps is taken.
_STEPS_TAKEN, _FIRST_CHANGE, _MOST_CHANGE = 0.3, 0.1, 0.6
_SHARE_OF_SHIFTS = 0.3


def climb(trials: Trials, start_noise: float | None) -> tuple[list[float], list[Tally]]:
    """Raises the noise until failures are common. Returns the levels from the top, and samples.

    If they never get common, the top is the level with the most. If there are none at all, the
    target's own level is the only one.
    """
    noises, tallies = [1.0], []
    most_faults = min(MOST_FAULTS, _SATURATING_FLIPS * len(trials.means))
    while True:
        faults = noises[-1] * trials.mean_faults
        tallies.append(trials.sample(_SCOUTING_SHOTS, faults))
        if start_noise is None:
            if tallies[-1].failures >= _SCOUTING_FAILURES:
                break
        elif noises[-1] >= start_noise:
            break
        if not 0 < faults < most_faults:
            top = max(range(len(tallies)), key=lambda level: tallies[level].failures)
            return noises[top::-1], tallies[top::-1]
        step = math.exp(_SPREAD / math.sqrt(faults + _MORE_VARIANCE))
        noises.append(min(noises[-1] * step, start_noise or math.inf))
    return noises[::-1], tallies[::-1]


def sample_failures(trials: Trials, noise: float, count: int, known: Tally) -> tuple[Lists, Tally]:
    """Samples until `count` shots have failed. `known` tells roughly how often they do."""
    faults = noise * trials.mean_faults
    walkers, tally = empty_lists(count, room_for(faults)), Tally()
    while (missing := count - tally.failures) > 0:
        seen = known.plus(tally)
        shots = math.ceil((missing + 2 * math.sqrt(missing)) * seen.shots / (seen.failures + 1))
        tally = tally.plus(trials.sample(shots, faults, failing=walkers[tally.failures :]))
    return walkers, tally


def lower_the_top(
    trials: Trials, noises: list[float], tallies: list[Tally], steps: int
) -> tuple[list[float], list[Tally]]:
    """Drops the top levels for as long as sampling a failure costs less than walking it down.

    Walkers seldom trade the set that makes them fail for a lighter one, so the estimate rests on
    those that start with a light set, and far more do at a lower level. On the gross code at
    p = 0.0001, that is 1 in 250 at 40 times the noise and 1 in 8 at 17 times.
    """
    failing, _ = sample_failures(trials, noises[0], _SCOUTING_FAILURES, tallies[0])
    step_cost = _SHARE_OF_A_FAILURES_COST * trials.cost_of(failing)
    while len(noises) > 2:
        faults = noises[1] * trials.mean_faults
        shot_cost = trials.cost_of(trials.random_lists(_LISTS_FOR_COST, faults))
        shots = math.ceil(_SCOUTING_FAILURES * (len(noises) - 2) * steps * step_cost / shot_cost)
        tally = trials.sample_until(_SCOUTING_FAILURES, shots, faults)
        if tally.failures < _SCOUTING_FAILURES:
            break
        noises, tallies = noises[1:], [tallies[1].plus(tally), *tallies[2:]]
    return noises, tallies


def _resampled(weights: NDArray[np.float64], random: np.random.Generator) -> NDArray[np.intp]:
    """Systematic resampling within each row. Returns indices into the flattened array."""
    size = weights.shape[1]
    ends = np.cumsum(weights, axis=1)
    copies_so_far = np.floor(ends / ends[:, -1:] * size + random.random((len(weights), 1)))
    copies = np.diff(np.minimum(copies_so_far, size).astype(np.intp), axis=1, prepend=0)
    return np.repeat(np.arange(weights.size), copies.ravel())


def descend(
    trials: Trials, walkers: Lists, noises: Sequence[float], steps: int
) -> Iterator[NDArray[np.float64]]:
    """Takes the walkers from the first level to the last, in place.

    At each later level it yields every group's logarithm of the rate's ratio to the level above.
    """
    change = _FIRST_CHANGE
    for higher, lower in itertools.pairwise(noises):
        log_cooling = math.log(lower / higher) / steps
        death, shift = change * (1 - _SHARE_OF_SHIFTS), change * _SHARE_OF_SHIFTS
        faults = higher * trials.mean_faults
        trials.walk(walkers, steps, death, shift, faults, math.exp(log_cooling))

        taken = max(walkers[:, STEPS_TAKEN].mean() / steps, 1e-3)
        factor = math.log(_STEPS_TAKEN) / math.log(min(taken, 0.99))
        change = min(change * min(factor, 2), _MOST_CHANGE)

        logs = walkers[:, LENGTHS_SUMMED].reshape(GROUPS, -1) * log_cooling
        largest = logs.max(axis=1)
        weights = np.exp(logs - largest[:, np.newaxis])
        walkers[:] = walkers[_resampled(weights, trials.random)]
        yield np.log(weights.mean(axis=1)) + largest + (higher - lower) * trials.mean_faults
