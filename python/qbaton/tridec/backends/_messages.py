"""Min-sum BP that keeps its messages, for `return_messages`.

qbaton's kernels hold a message only while they need it, so this slow copy of the rule gives them.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# What a check sends to its only error, which is the limit of qbaton's messages in float64.
_LARGEST_MESSAGE = 2.0**996


def _sent_by_check(told: NDArray[np.float64], fired: NDArray[np.bool_]) -> NDArray[np.float64]:
    """`told` has a row for each shot, and a column for each of the check's edges."""
    sizes, is_negative = abs(told), told < 0
    two_least = np.sort(np.pad(sizes, [(0, 0), (0, 2)], constant_values=_LARGEST_MESSAGE))[:, :2]
    least_of_others = np.where(sizes == two_least[:, :1], two_least[:, 1:], two_least[:, :1])
    is_odd = np.logical_xor.reduce(is_negative, axis=1) ^ fired
    return np.where(is_negative ^ is_odd[:, np.newaxis], -least_of_others, least_of_others)


def trace(
    checks: Any, llrs: NDArray[np.float64], shots: NDArray[np.bool_], scale: float, iterations: int
) -> dict[str, NDArray[Any]]:
    """`checks` is a CSR matrix, in whose order the edges are numbered."""
    bits, starts = checks.indices, checks.indptr
    posterior = np.tile(llrs, (len(shots), 1))
    to_checks, from_checks = posterior[:, bits], np.zeros((len(shots), len(bits)))
    for _ in range(iterations):
        for check, fired in enumerate(shots.T):
            edges = slice(starts[check], starts[check + 1])
            from_checks[:, edges] = scale * _sent_by_check(to_checks[:, edges], fired)
        posterior[:] = llrs
        np.add.at(posterior.T, bits, from_checks.T)
        to_checks = posterior[:, bits] - from_checks
    hard = (posterior < 0).astype(np.uint8)
    return {"posterior": posterior, "hard": hard, "mu": to_checks, "nu": from_checks}
