"""Digests that tell whether two detector error models are the same."""

from __future__ import annotations

import hashlib
import math
from collections import Counter

import stim

from qbaton._columns import columns_of, unrolled
from qbaton._heralds import herald_prior

# The last digits of a prior vary by platform, so the fingerprint rounds each prior's log-odds to
# this many steps per unit. The chance that two platforms round a prior differently is about 1e-9.
_STEPS_PER_UNIT = 2**20
_Effect = tuple[tuple[int, ...], tuple[int, ...]]  # The detectors and observables of an error.


def dem_hash(dem: stim.DetectorErrorModel) -> str:
    """SHA-256 of the flattened model's text, which varies by platform and version of stim."""
    return hashlib.sha256(str(unrolled(dem)).encode()).hexdigest()


def _flipped_targets(targets: list[int]) -> tuple[int, ...]:
    """Returns the targets that an error flips. A target that is listed twice cancels."""
    return tuple(sorted(target for target, count in Counter(targets).items() if count % 2))


def _rounded_log_odds(p: float) -> str:
    if not 0 < p < 1:
        return "certain" if p else "impossible"
    return str(round((math.log(p) - math.log1p(-p)) * _STEPS_PER_UNIT))


def _merged(p: float, other: float) -> float:
    return p * (1 - other) + other * (1 - p)


def _line(words: list[str], effect: _Effect) -> str:
    return " ".join([*words, *(f"D{k}" for k in effect[0]), *(f"L{k}" for k in effect[1])])


def model_fingerprint(dem: stim.DetectorErrorModel) -> str:
    """A SHA-256 of what the model means, which is the same on every platform and in every release.

    The fingerprint ignores loops, order, decomposition, coordinates, the merging of equal errors,
    and the priors' digits past about the sixth. Of tags, it heeds only `qbaton-herald`.

    >>> first = stim.DetectorErrorModel("error(0.1) D0 ^ D1 L0\\nerror(0.2) D1")
    >>> second = stim.DetectorErrorModel("error(0.2) D1\\nerror(0.1) L0 D1 D0")
    >>> model_fingerprint(first) == model_fingerprint(second)
    True
    """
    merged: dict[_Effect, float] = {}
    # For each herald and effect, the probability of that case and its prior.
    cases: dict[tuple[int, _Effect], tuple[float, float]] = {}
    for p, detectors, observables, tag in columns_of(dem):
        effect = _flipped_targets(detectors), _flipped_targets(observables)
        if (prior := herald_prior(tag)) is None or not detectors:
            merged[effect] = _merged(p, merged.get(effect, 0.0))
        else:
            other_p, other_prior = cases.get((detectors[0], effect), (0.0, 0.0))
            cases[detectors[0], effect] = p + other_p, _merged(prior, other_prior)
    lines = [f"qbaton model 1: {dem.num_detectors} {dem.num_observables}"]
    lines += [
        _line([_rounded_log_odds(p)], effect)
        for effect, p in sorted(merged.items())
        if p > 0 and any(effect)
    ]
    lines += [
        _line([f"herald {herald}", *map(_rounded_log_odds, numbers)], effect)
        for (herald, effect), numbers in sorted(cases.items())
    ]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
