"""Bivariate bicycle codes: their checks and logical operators."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TypeAlias

from qbaton._arrays import integer
from qbaton._logicals import paired_logicals

# A term of a polynomial, given by its exponents of x and y.
Term: TypeAlias = tuple[int, int]

_LARGEST_BLOCK = 10_000
_FACTOR = r"([xy])(?:(?:\^|\*\*)(-?[0-9]{1,9}))?"


def pauli(basis: str) -> str:
    if basis not in ("X", "Z", "x", "z"):
        raise ValueError(f"basis must be Z or X, not {basis!r}")
    return basis.upper()


def _parse_term(text: str, name: str) -> Term:
    if not re.fullmatch(rf"1|{_FACTOR}(\*?{_FACTOR})*", text):
        raise ValueError(f"{name} has the term {text!r}, but terms are like 1, x, y^2 or x^3*y")
    powers = {"x": 0, "y": 0}
    for variable, power in re.findall(_FACTOR, text):
        powers[variable] += int(power or 1)
    return powers["x"], powers["y"]


@dataclass(frozen=True, init=False)
class BivariateBicycleCode:
    """The code with checks Hx = [A|B] and Hz = [B'|A'], where x^l = y^m = 1.

    Data qubit i * m + j of a block is at site (i, j), and the right block follows the left.

    >>> code = BivariateBicycleCode(6, 6, "x^3 + y + y^2", "y^3 + x + x^2")
    >>> code.n, code.k
    (72, 12)

    Args:
        a, b: polynomials, as text or as pairs of exponents. The order of their terms sets the order
            of the gates in a circuit.
        distance: the code's distance, if known. The value is not checked, and serves only as a
            circuit's default number of rounds.
    """

    l: int  # noqa: E741 (the paper's name)
    m: int
    a: tuple[Term, ...]
    b: tuple[Term, ...]
    distance: int | None

    def __init__(
        self,
        l: int,  # noqa: E741
        m: int,
        a: str | Iterable[Term],
        b: str | Iterable[Term],
        *,
        distance: int | None = None,
    ) -> None:
        vars(self).update(l=integer("l", l), m=integer("m", m), distance=distance)
        if l < 1 or m < 1 or l * m > _LARGEST_BLOCK:
            raise ValueError(
                f"l and m must be positive, with l * m at most {_LARGEST_BLOCK}, not {l} and {m}"
            )
        vars(self).update(a=self._terms(a, "a"), b=self._terms(b, "b"))

    def _terms(self, polynomial: str | Iterable[Term], name: str) -> tuple[Term, ...]:
        if isinstance(polynomial, str):
            parts = "".join(polynomial.lower().split()).split("+")
            polynomial = [_parse_term(part, name) for part in parts]
        terms = tuple(
            (integer("an exponent", i) % self.l, integer("an exponent", j) % self.m)
            for i, j in polynomial
        )
        if not terms or len(set(terms)) < len(terms):
            raise ValueError(f"{name} needs terms that differ where x^{self.l} = y^{self.m} = 1")
        return terms

    @property
    def n(self) -> int:
        """The number of data qubits."""
        return 2 * self.l * self.m

    @property
    def k(self) -> int:
        """The number of logical qubits."""
        return len(self.logicals("Z"))

    def _neighbours(self, basis: str, block: int, term: Term) -> list[int]:
        """Lists, for each X or Z check, the data qubit that `term` connects the check to.

        `block` is 0 for the left block of data qubits and 1 for the right block.
        """
        di, dj = term if pauli(basis) == "X" else (-term[0], -term[1])
        return [
            (block * self.l + (i + di) % self.l) * self.m + (j + dj) % self.m
            for i in range(self.l)
            for j in range(self.m)
        ]

    def checks(self, basis: str) -> list[list[int]]:
        """The qubits of each X or Z check, as lists of indices and not as a matrix."""
        blocks = (self.a, self.b) if pauli(basis) == "X" else (self.b, self.a)
        layers = [self._neighbours(basis, k, t) for k, terms in enumerate(blocks) for t in terms]
        return [sorted(qubits) for qubits in zip(*layers, strict=True)]

    def logicals(self, basis: str) -> list[list[int]]:
        """The qubits of k independent X or Z logical operators, which need not be the lightest."""
        opposite = self.checks("X" if pauli(basis) == "Z" else "Z")
        # The operators are brought to echelon form. Saved ids depend on this very choice of them.
        by_first_qubit: dict[int, set[int]] = {}
        for qubits in paired_logicals(self.checks(basis), opposite, self.n)[0]:
            operator = set(qubits)
            while (first := min(operator)) in by_first_qubit:
                operator ^= by_first_qubit[first]
            by_first_qubit[first] = operator
        return [sorted(operator) for operator in by_first_qubit.values()]


_A, _B = "x^3 + y + y^2", "y^3 + x + x^2"
_BY_PARAMETERS = {
    "[[72,12,6]]": BivariateBicycleCode(6, 6, _A, _B, distance=6),
    "[[90,8,10]]": BivariateBicycleCode(15, 3, "x^9 + y + y^2", "1 + x^2 + x^7", distance=10),
    "[[108,8,10]]": BivariateBicycleCode(9, 6, _A, _B, distance=10),
    "[[144,12,12]]": BivariateBicycleCode(12, 6, _A, _B, distance=12),
    "[[288,12,18]]": BivariateBicycleCode(12, 12, "x^3 + y^2 + y^7", _B, distance=18),
}

CODES: Mapping[str, BivariateBicycleCode] = MappingProxyType(
    _BY_PARAMETERS
    | {f"bb{code.n}": code for code in _BY_PARAMETERS.values()}
    | {"gross": _BY_PARAMETERS["[[144,12,12]]"], "two-gross": _BY_PARAMETERS["[[288,12,18]]"]}
)


def normalized_name(name: str) -> str:
    return "".join(str(name).lower().split())


def code_named(name: str) -> BivariateBicycleCode:
    try:
        return CODES[normalized_name(name)]
    except KeyError:
        raise ValueError(f"unknown code {name!r}; the names are {', '.join(CODES)}") from None
