"""Finds independent errors that have the same effect as the disjoint cases of a Pauli channel."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import TypeAlias

# The targets that an error flips, such as "D3" and "L0".
Symptom: TypeAlias = frozenset[str]
Cases: TypeAlias = dict[Symptom, float]

NO_SYMPTOM: Symptom = frozenset()
# Probabilities arrive rounded, so a relative difference this small counts as none.
_ROUNDING = 1e-12


def summed(cases: Iterable[tuple[Symptom, float]]) -> Cases:
    """Adds up disjoint cases of equal symptom, and leaves out those that cannot happen."""
    sums: Cases = {}
    for symptom, p in cases:
        if p:
            sums[symptom] = min(sums.get(symptom, 0) + p, 1)
    return sums


@functools.lru_cache(1024)
def _independent_paulis(*disjoint: float) -> tuple[float, ...] | None:
    """Solves for independent X, Y and Z errors, given the disjoint probabilities of X, Y and Z.

    An error of probability q has the bias 1 - 2q. The channel's eigenvalue for a Pauli is the
    product of the other two errors' biases. Fractions keep small probabilities from cancelling.
    """
    total = sum(map(Fraction, disjoint))
    eigenvalues = [1 - 2 * (total - Fraction(p)) for p in disjoint]
    zeros = [k for k in (0, 2, 1) if abs(eigenvalues[k]) < _ROUNDING]
    if len(zeros) == 3:
        return 0.5, 0, 0.5
    if len(zeros) == 2:
        # One error has probability 1/2. The other two then act alike, so one of them is enough.
        even = 3 - sum(zeros)
        errors = {even: 0.5, zeros[0]: float(1 - eigenvalues[even]) / 2}
        return tuple(errors.get(k, 0) for k in range(3))
    product = math.prod(eigenvalues)
    if zeros or product < 0:
        return None
    solution = []
    for eigenvalue in eigenvalues:
        squared_bias = product / eigenvalue**2
        q = float(1 - squared_bias) / (2 + 2 * math.sqrt(squared_bias))
        if q < -_ROUNDING * total:
            return None
        is_likely = eigenvalue > 0 > min(eigenvalues)
        solution.append(1 - max(q, 0) if is_likely else max(q, 0))
    return tuple(solution)


def independent_errors(cases: Cases) -> Cases | None:
    """Returns independent errors with the distribution of the cases, or None if it finds none.

    Nothing is flipped with the probability that the cases leave over. Of three symptoms, the middle
    one plays the part of Y.
    """
    symptoms = [symptom for symptom in cases if symptom]
    if len(symptoms) < 2:
        return {symptom: cases[symptom] for symptom in symptoms}
    x, z = symptoms[0], symptoms[-1]
    paulis = x, x ^ z, z
    if not set(symptoms) <= set(paulis):
        return None
    solution = _independent_paulis(*(cases.get(symptom, 0) for symptom in paulis))
    return None if solution is None else summed(zip(paulis, solution, strict=True))
