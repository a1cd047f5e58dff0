"""A pass measures a task in every way once. Passes are independent, and their evidence adds up."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable

import numpy as np

from qbaton._estimate import lightest, spectrum, splitting
from qbaton._estimate.conclusion import Conclusion, relative_error_of
from qbaton._estimate.evidence import Descent, Errors, Evidence
from qbaton._estimate.splitting import GROUPS
from qbaton._estimate.trials import Faults, Lists, Trials, room_for

# Sampled shots are far quicker to decode than a walker's, which nearly all fail or nearly do. So
# the check may take this many for each step of each walker, at the lowest level where they will
# give so many failures.
_CHECK_SHOTS_PER_STEP, _CHECK_FAILURES = 4, 50
# The other measurements' efforts, for each walker.
_SPECTRUM_SHOTS, _SPECTRUM_FAILURES, _CLUSTERS, _SHOTS_FOR_DISCARDS = 256, 1 / 16, 8, 8
# From a low top level they need more: these shares of the shots that the walkers were found among.
_CHECK_SHARE, _SPECTRUM_SHARE = 1 / 2, 1 / 16
_MOST_GROWTH, _MOST_WALKERS, _MOST_LIST_WORDS = 8, 1 << 17, 1 << 26
_KEPT_SETS, _CLUSTER_WITHOUT_WALKERS = 512, 6


def stages_in_pass(evidence: Evidence) -> int:
    """How often `make_pass` calls `advance`."""
    return len(evidence.noises) + 3


def next_size(
    trials: Trials, evidence: Evidence, least: int, relative_error: float, seconds_left: float
) -> int:
    """The walkers for the next pass, or 0 if the error is small enough or no pass would fit."""
    size: float = least
    if descents := evidence.descents:
        conclusion = Conclusion(evidence, trials.mean_faults)
        error, so_far = relative_error_of(conclusion.best), sum(each.walkers for each in descents)
        if error <= relative_error and conclusion.has_mixed:
            return 0
        ratio = math.log1p(error) / math.log1p(relative_error)
        wanted = so_far * (1.2 * ratio * ratio - 1) if conclusion.has_mixed else math.inf
        size = max(least, min(max(wanted, so_far / 2), _MOST_GROWTH * so_far, _MOST_WALKERS))
        # A small pass takes a GPU almost as long as the last did, so its time is not scaled down.
        fitting = 0.9 * seconds_left / descents[-1].seconds * descents[-1].walkers
        size = min(size, fitting) if fitting >= min(least, descents[-1].walkers) else 0
    size = min(size, _MOST_LIST_WORDS / room_for(evidence.noises[0] * trials.mean_faults))
    return math.ceil(size / GROUPS) * GROUPS


def _sample_at(trials: Trials, evidence: Evidence, level: int, shots: int) -> None:
    tally = trials.sample(shots, evidence.noises[level] * trials.mean_faults)
    evidence.samples[level] = evidence.samples[level].plus(tally)


def _check_a_lower_level(trials: Trials, evidence: Evidence, walkers: int, shots: float) -> None:
    rates = [figure.rate for figure in Conclusion(evidence, trials.mean_faults).figures]
    level = max([1, *(k for k, rate in enumerate(rates) if rate * shots >= _CHECK_FAILURES)])
    failures = max(2 * _CHECK_FAILURES, walkers / 8)
    _sample_at(trials, evidence, level, math.ceil(min(shots, failures / rates[level])))


def _errors_of(trials: Trials, faults: Faults) -> Errors:
    return tuple(sorted(trials.errors[list(faults)].tolist()))


def _likeliest(sets: dict[Errors, float]) -> dict[Errors, float]:
    return dict(sorted(sets.items(), key=lambda item: (len(item[0]), -item[1]))[:_KEPT_SETS])


def search_light_sets(trials: Trials, evidence: Evidence, walkers: Lists | None, size: int) -> None:
    found = [] if walkers is None else lightest.among_walkers(trials, walkers)
    fewest = min(map(len, found), default=_CLUSTER_WITHOUT_WALKERS + 1)
    lighter = lightest.lighter_than(trials, fewest, found, _CLUSTERS * size)
    chances = {_errors_of(trials, own): lightest.chance_of(trials, own) for own in found + lighter}
    rates = zip(lighter, lightest.rates_of(trials, lighter), strict=True)
    evidence.lightest = _likeliest(evidence.lightest | chances)
    overlooked = evidence.overlooked | {_errors_of(trials, own): rate for own, rate in rates}
    # What an earlier pass overlooked is in the estimate once the walkers find sets as light.
    evidence.overlooked = _likeliest({k: v for k, v in overlooked.items() if len(k) < fewest})
    least = min(map(len, evidence.lightest), default=0)
    if sets := [own for own in found + lighter if len(own) == least]:
        evidence.light_sets = lightest.bound_from(trials, sets, evidence.noises[0])


def make_pass(
    trials: Trials, known: Evidence, size: int, steps: int, advance: Callable[[], object]
) -> Evidence:
    """Returns the evidence with that of one more pass, and leaves `known` as it was."""
    evidence, start = copy.deepcopy(known), time.perf_counter()
    noises = evidence.noises
    walkers, tally = splitting.sample_failures(trials, noises[0], size, evidence.samples[0])
    evidence.samples[0] = evidence.samples[0].plus(tally)
    advance()

    log_ratios = [np.zeros(GROUPS)]
    for logs in splitting.descend(trials, walkers, noises, steps):
        log_ratios.append(log_ratios[-1] + logs)
        advance()
    evidence.descents.append(Descent(size, 0, np.array(log_ratios).tolist()))

    if len(noises) > 1:
        shots = _CHECK_SHOTS_PER_STEP * size * steps * len(noises)
        _check_a_lower_level(trials, evidence, size, max(shots, _CHECK_SHARE * tally.shots))
    for level in range(1, len(noises)) if any(trials.postselection) else ():
        _sample_at(trials, evidence, level, _SHOTS_FOR_DISCARDS * size)
    advance()

    most_shots = max(_SPECTRUM_SHOTS * size, int(_SPECTRUM_SHARE * tally.shots))
    efforts = max(32, int(_SPECTRUM_FAILURES * size)), most_shots
    top_faults = noises[0] * trials.mean_faults
    evidence.spectrum = spectrum.measure(trials, top_faults, evidence.spectrum, *efforts)
    advance()

    search_light_sets(trials, evidence, walkers, size)
    evidence.descents[-1] = evidence.descents[-1]._replace(seconds=time.perf_counter() - start)
    advance()
    return evidence
