"""The failure spectrum: the share of shots that fail at each number of faults.

Weighted by the Poisson distribution of that number, it gives the rate at any noise, from samples
that have nothing to do with the walkers. Below the fewest faults at which failures could be
sampled, it must be extrapolated.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.special
import scipy.stats
from numpy.typing import NDArray

from qbaton._estimate.trials import Tally, Trials

_FEWEST_FAILURES = 5  # A number of faults with fewer failures says too little to be used.
_FITTED_POINTS, _REPLICAS = 4, 400


def _numbers_of_faults(mean: float) -> list[int]:
    """Falling numbers that cover a Poisson distribution of this mean, and all that lie below."""
    numbers = [math.ceil(mean + 5 * math.sqrt(mean)) + 8]
    while numbers[-1] > 1:
        step = min(0.15 * numbers[-1], 1.5 * math.sqrt(numbers[-1]))
        numbers.append(numbers[-1] - max(1, round(step)))
    return numbers


def measure(
    trials: Trials, top_faults: float, known: Mapping[int, Tally], failures: int, most_shots: int
) -> dict[int, Tally]:
    """Adds to the known tallies, with up to so many failures or shots at each number of faults."""
    tallies, has_seen_failures = dict(known), False
    for faults in _numbers_of_faults(top_faults):
        own = trials.sample_until(failures, most_shots, faults, is_exact=True)
        tallies[faults] = own.plus(tallies.get(faults, Tally()))
        # Post-selection can make failures rare at the most faults too.
        if tallies[faults].failures >= _FEWEST_FAILURES:
            has_seen_failures = True
        elif has_seen_failures:
            break
    return tallies


class Reading(NamedTuple):
    """A rate, the standard error of its logarithm, and the share of it that is extrapolated."""

    rate: float
    log_error: float
    extrapolated_share: float


def _log_binomial(n: NDArray[np.int64], k: int) -> NDArray[np.float64]:
    logs: NDArray[np.float64] = -np.log1p(n) - scipy.special.betaln(n - k + 1, k + 1)
    return logs


def _straight_lines(xs: Any, rows: Any, weights: Any, wanted: Any) -> NDArray[np.float64]:
    """Fits a line to each row of values at `xs`, and returns a row of its values at `wanted`."""
    slopes, levels = np.polyfit(xs, rows.T, 1, w=weights)
    lines: NDArray[np.float64] = levels[:, np.newaxis] + np.outer(slopes, wanted)
    return lines


class Spectrum:
    """The spectrum at every number of faults from `onset`, the fewest that are known to fail.

    If failures came from sets of `onset` faults alone, the share would grow as n choose `onset`.
    The logarithm of the share's ratio to that is smooth, so it is what is interpolated. Heavier
    sets make the ratio a polynomial in n - onset, with positive coefficients. A straight line in n
    therefore extrapolates its logarithm too high, and one in log(n - onset + 1) too low. The
    estimate lies halfway. Replicas lie anywhere between, and also carry the counts' errors.
    """

    def __init__(self, tallies: Mapping[int, Tally], onset: int) -> None:
        used = sorted(n for n, tally in tallies.items() if tally.failures >= _FEWEST_FAILURES)
        self.is_empty = not used
        if self.is_empty:
            return
        points, onset = np.array(used), min(onset, used[0])
        shots, failures = np.array([tallies[n][:2] for n in used]).T
        random = np.random.default_rng(0)
        replicas = random.beta(failures + 0.5, shots - failures + 0.5, (_REPLICAS, len(used)))
        ratios = np.log([failures / shots, *replicas]) - _log_binomial(points, onset)

        self._faults = np.arange(onset, used[-1] + 1)
        self._is_extrapolated = self._faults < used[0]
        logs = np.array([np.interp(self._faults, points, row) for row in ratios])
        if len(used) > 1:
            fitted = ratios[:, :_FITTED_POINTS], np.sqrt(failures[:_FITTED_POINTS])
            known, wanted = points[:_FITTED_POINTS] - onset, self._faults - onset
            high = _straight_lines(known, *fitted, wanted)
            low = _straight_lines(np.log1p(known), *fitted, np.log1p(wanted))
            shares = np.array([0.5, *random.random(_REPLICAS)])[:, np.newaxis]
            logs = np.where(self._is_extrapolated, low + shares * (high - low), logs)
        self._log_shares = np.minimum(logs + _log_binomial(self._faults, onset), 0)

    def at(self, mean_faults: float) -> Reading:
        terms = self._log_shares + scipy.stats.poisson.logpmf(self._faults, mean_faults)
        logs = scipy.special.logsumexp(terms, axis=1)
        share = np.exp(terms[0, self._is_extrapolated] - logs[0]).sum()
        return Reading(math.exp(logs[0]), float(logs[1:].std()), float(share))
