"""Digests that tell whether two detector error models are the same."""

from __future__ import annotations

import hashlib
import math
from collections import Counter

import stim

from qbaton._columns import columns_of, unrolled

# The last digits of a prior vary by platform, so the fingerprint rounds each prior's log-odds to
# this many steps per unit. The chance that two platforms round a prior differently is about 1e-9.
_STEPS_PER_UNIT = 2**20


def dem_hash(dem: stim.DetectorErrorModel) -> str:
    """SHA-256 of the flattened model's text, which varies by platform and version of stim."""
    return hashlib.sha256(str(unrolled(dem)).encode()).hexdigest()


def _flipped_targets(targets: list[int]) -> tuple[int, ...]:
    """Returns the targets that an error flips. A target that is listed twice cancels."""
    return tuple(sorted(target for target, count in Counter(targets).items() if count % 2))


def _rounded_log_odds(p: float) -> str:
    return "certain" if p == 1 else str(round((math.log(p) - math.log1p(-p)) * _STEPS_PER_UNIT))


def model_fingerprint(dem: stim.DetectorErrorModel) -> str:
    """A SHA-256 of what the model means, which is the same on every platform and in every release.

    The fingerprint ignores loops, order, decomposition, coordinates, the merging of equal errors,
    and the priors' digits past about the sixth.

    >>> first = stim.DetectorErrorModel("error(0.1) D0 ^ D1 L0\\nerror(0.2) D1")
    >>> second = stim.DetectorErrorModel("error(0.2) D1\\nerror(0.1) L0 D1 D0")
    >>> model_fingerprint(first) == model_fingerprint(second)
    True
    """
    merged: dict[tuple[tuple[int, ...], tuple[int, ...]], float] = {}
    for p, detectors, observables in columns_of(dem):
        effect = _flipped_targets(detectors), _flipped_targets(observables)
        other = merged.get(effect, 0.0)
        merged[effect] = p * (1 - other) + other * (1 - p)
    lines = [f"qbaton model 1: {dem.num_detectors} {dem.num_observables}"] + [
        " ".join(
            [_rounded_log_odds(p), *(f"D{k}" for k in detectors), *(f"L{k}" for k in observables)]
        )
        for (detectors, observables), p in sorted(merged.items())
        if p > 0 and (detectors or observables)
    ]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
