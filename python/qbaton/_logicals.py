"""Finds a CSS code's logical operators by Gaussian elimination over GF(2).

A vector is the bits of an int, so that adding two vectors is one fast operation.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

# The qubits of each check or operator.
Supports: TypeAlias = list[list[int]]


def _kernel(checks: Supports, n: int, qubits: Iterable[int]) -> dict[int, int]:
    """Finds the operators on `qubits` that commute with the checks.

    A qubit is a pivot if its column of the check matrix is independent of the earlier ones. Every
    other qubit is a key of the result, and its operator acts on that qubit and on pivots alone.
    """
    columns: Supports = [[] for _ in range(n)]
    for index, check in enumerate(checks):
        for qubit in check:
            columns[qubit].append(index)
    # An operator's low n bits are its qubits, and the rest are the checks that it violates.
    by_highest_bit: list[int] = [0] * (n + len(checks) + 1)
    kernel = {}
    for qubit in qubits:
        operator = sum(1 << index for index in columns[qubit]) << n | 1 << qubit
        while earlier := by_highest_bit[operator.bit_length()]:
            operator ^= earlier
        if operator.bit_length() > n:
            by_highest_bit[operator.bit_length()] = operator
        else:
            kernel[qubit] = operator
    return kernel


def _qubits_of(operator: int) -> list[int]:
    packed = np.frombuffer(operator.to_bytes(operator.bit_length() // 8 + 1, "little"), np.uint8)
    qubits: list[int] = np.flatnonzero(np.unpackbits(packed, bitorder="little")).tolist()
    return qubits


def paired_logicals(checks: Supports, opposite: Supports, n: int) -> tuple[Supports, Supports]:
    """Returns k logical operators of the basis of `checks`, and k of the opposite basis.

    Operator i of one basis anticommutes with operator i of the other, and with no other one. The
    first list avoids the pivots of `checks`, so no product of its operators is a stabilizer. The
    second acts on those pivots and on one more qubit each, which is all that the two lists share.
    """
    partners = _kernel(checks, n, range(n))
    own = _kernel(opposite, n, partners)
    return [_qubits_of(each) for each in own.values()], [_qubits_of(partners[q]) for q in own]
