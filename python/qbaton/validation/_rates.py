"""Statistics on counts of failures, from independent shots."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import scipy.stats
from numpy.typing import NDArray

# This number replaces a rate or a standard error of 0, to avoid dividing by zero.
_TINY = 1e-12


def _require_counts(f: float, n: float) -> None:
    if not 0 <= f <= n:
        raise ValueError(f"failures must be from 0 to the number of shots, not {f} of {n}")


def wilson_ci(f: float, n: float, z: float = 1.96) -> tuple[float, float]:
    """The Wilson score interval of a rate of `f` failures in `n` shots.

    >>> [round(end, 4) for end in wilson_ci(10, 1000)]
    [0.0054, 0.0183]
    """
    _require_counts(f, n)
    if n == 0:
        return 0.0, 1.0
    # SciPy's Wilson interval does not serve here. It takes only whole counts, and it takes a
    # confidence level in place of z, which rounds to 1 when z is large.
    centre, reach = f + z * z / 2, z * math.sqrt(f * (1 - f / n) + z * z / 4)
    return float((centre - reach) / (n + z * z)), float((centre + reach) / (n + z * z))


def wilson_consistent(f1: float, n1: float, f2: float, n2: float, z: float = 1.96) -> bool:
    """Whether the two rates' Wilson intervals overlap or touch."""
    (low1, high1), (low2, high2) = wilson_ci(f1, n1, z), wilson_ci(f2, n2, z)
    return low1 <= high2 and low2 <= high1


def beat(fails_a: int, n_a: int, fails_b: int, n_b: int, failure_target: int = 300) -> bool:
    """Whether A's Wilson interval is wholly below B's, and each has `failure_target` failures."""
    below = wilson_ci(fails_a, n_a)[1] < wilson_ci(fails_b, n_b)[0]
    return bool(below and min(fails_a, fails_b) >= failure_target)


def tost_equivalent(
    f1: int, n1: int, f2: int, n2: int, margin_rel: float = 0.10, alpha: float = 0.05
) -> bool:
    """Whether two one-sided tests put the rates within `margin_rel` times their mean of each other.

    >>> tost_equivalent(5000, 100_000, 5050, 100_000), tost_equivalent(50, 1000, 50, 1000)
    (True, False)
    """
    _require_counts(f1, n1)
    _require_counts(f2, n2)
    if not (n1 and n2):
        raise ValueError("each rate needs at least one shot")
    first, second = f1 / n1, f2 / n2
    margin = margin_rel * ((first + second) / 2 or _TINY)
    error = math.sqrt(first * (1 - first) / n1 + second * (1 - second) / n2) or _TINY
    return bool(scipy.stats.norm.sf((margin - abs(first - second)) / error) < alpha)


def tie(fails_a: int, n_a: int, fails_b: int, n_b: int, margin_rel: float) -> bool:
    """The same test as `tost_equivalent`, except that the margin has no default."""
    return tost_equivalent(fails_a, n_a, fails_b, n_b, margin_rel)


def failures_to_shots(target_failures: float, ler: float) -> int:
    """The number of shots that give `target_failures` on average at logical error rate `ler`."""
    return math.ceil(target_failures / max(ler, _TINY))


def _p_values(pvals: Iterable[float]) -> NDArray[np.float64]:
    values = np.fromiter(pvals, np.float64)
    if len(wrong := values[~((values >= 0) & (values <= 1))]):
        raise ValueError(f"p-values must be from 0 to 1, not {wrong[0]}")
    return values


def holm_bonferroni(pvals: Iterable[float], alpha: float = 0.05) -> list[bool]:
    """Which hypotheses Holm's method rejects, at a family-wise error rate of `alpha`.

    >>> holm_bonferroni([0.04, 0.001, 0.03]), bh_fdr([0.04, 0.001, 0.03])
    ([False, True, False], [True, True, True])
    """
    values = _p_values(pvals)
    order = np.argsort(values, kind="stable")
    rejected = np.empty(len(values), bool)
    rejected[order] = np.logical_and.accumulate(
        values[order] <= alpha / np.arange(len(values), 0, -1)
    )
    return list(map(bool, rejected))


def bh_fdr(pvals: Iterable[float], q: float = 0.05) -> list[bool]:
    """Which hypotheses Benjamini and Hochberg's method rejects, at a false discovery rate `q`."""
    values = _p_values(pvals)
    adjusted = scipy.stats.false_discovery_control(values) if len(values) else values
    # The tolerance rejects a p-value that is exactly at its threshold, despite rounding errors.
    return list(map(bool, adjusted <= q * (1 + 1e-15)))


def _two_sided_p(fails_a: int, n_a: int, fails_b: int, n_b: int) -> float:
    _require_counts(fails_a, n_a)
    _require_counts(fails_b, n_b)
    if not (n_a and n_b):
        return 1.0
    pooled = (fails_a + fails_b) / (n_a + n_b)
    error = math.sqrt(pooled * (1 - pooled) * (1 / n_a + 1 / n_b))
    gap = abs(fails_a / n_a - fails_b / n_b)
    return float(2 * scipy.stats.norm.sf(gap / error)) if error else 1.0


def multiplicity_grid(comparisons: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Tests many pairs of rates at once.

    Each comparison has the keys `fails_a`, `n_a`, `fails_b` and `n_b`. The result holds a copy of
    each comparison with three keys added or overwritten. `p` comes from a two-sided pooled z-test.
    `holm_sig` and `bh_sig` are the verdicts of `holm_bonferroni` and `bh_fdr` at 0.05.
    """
    rows = list(comparisons)
    pvals = [_two_sided_p(r["fails_a"], r["n_a"], r["fails_b"], r["n_b"]) for r in rows]
    return [
        {**row, "p": p, "holm_sig": holm, "bh_sig": bh}
        for row, p, holm, bh in zip(rows, pvals, holm_bonferroni(pvals), bh_fdr(pvals), strict=True)
    ]
