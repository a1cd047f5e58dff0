"""CSS codes from their check matrices, with noise models and circuits. Needs the `stim` extra.

>>> hamming = [[1, 0, 1, 0, 1, 0, 1], [0, 1, 1, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1, 1]]
>>> steane = CssCode(hamming, hamming)
>>> steane, steane.code_capacity(0.01).num_errors
(<qbaton.codes.CssCode: [[7, 1]], 3 X checks, 3 Z checks>, 7)
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import scipy.sparse
import stim

from qbaton import _memory, _products
from qbaton._arrays import Array, integer, numbers, require_equal_rows, whole_number
from qbaton._bicycle import BivariateBicycleCode, code_named, pauli
from qbaton._colouring import layers_of
from qbaton._columns import counts_matrix
from qbaton._logicals import Supports, paired_logicals
from qbaton._phenomenological import phenomenological_model

__all__ = ["CssCode", "bicycle_code", "hypergraph_product", "lifted_product"]

# The most qubits, and the most checks of each kind. Elimination then takes up to about 1 GB.
_LARGEST_SIZE = 1 << 16


def _require_size(size: int, subject: str, things: str) -> None:
    if size > _LARGEST_SIZE:
        raise ValueError(f"{subject} has {size} {things}, but the limit is {_LARGEST_SIZE}")


def _check_matrix(given: Any, name: str) -> Any:
    """Returns a dense or sparse matrix of 0 and 1 as a new CSR matrix, with sorted rows."""
    if isinstance(given, list | tuple):
        require_equal_rows(given, name)
    matrix = given if scipy.sparse.issparse(given) else numbers(given, name)
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise ValueError(
            f"{name} must have a row per check and a column per qubit, not the shape {matrix.shape}"
        )
    _require_size(matrix.shape[0], name, "rows")
    _require_size(matrix.shape[1], name, "columns")
    # SciPy has no sparse matrices of float16.
    matrix = scipy.sparse.csr_matrix(
        matrix, dtype=np.result_type(matrix.dtype, np.int16), copy=True
    )
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if len(wrong := np.flatnonzero(numbers(matrix.data, name) != 1)):
        at = wrong[0]
        raise ValueError(
            f"row {matrix.tocoo().row[at]} of {name} has {matrix.data[at]} in column "
            f"{matrix.indices[at]}, but a check matrix holds only 0 and 1"
        )
    return matrix.astype(np.uint8)


def _require_commuting(hx: Any, hz: Any) -> None:
    overlaps = (hx.astype(np.int32) @ hz.T).sorted_indices().tocoo()
    if len(odd := np.flatnonzero(overlaps.data % 2)):
        at = odd[0]
        raise ValueError(
            f"row {overlaps.row[at]} of hx and row {overlaps.col[at]} of hz do not commute: they "
            f"share an odd number of qubits, {overlaps.data[at]}"
        )


def _require_probability(name: str, p: float, highest: float) -> float:
    if not 0 <= p <= highest:
        raise ValueError(f"{name} must be from 0 to {highest}, not {p}")
    return float(p)


def _matrix_of(supports: Supports, n: int) -> Any:
    return counts_matrix(supports, n).T.tocsr()


class CssCode:
    """The code with the X checks `hx` and the Z checks `hz`.

    Args:
        hx, hz: matrices of 0 and 1, dense or SciPy sparse, with a row per check and a column per
            qubit. Rows may depend on each other.
    """

    n: int
    """The number of data qubits."""

    def __init__(self, hx: Array, hz: Array) -> None:
        self._checks = {"X": _check_matrix(hx, "hx"), "Z": _check_matrix(hz, "hz")}
        self.n, other = (int(matrix.shape[1]) for matrix in self._checks.values())
        if self.n != other:
            raise ValueError(
                f"the rows of hx have {self.n} entries and those of hz have {other}, but both need "
                "one for each qubit"
            )
        _require_commuting(*self._checks.values())

    def __repr__(self) -> str:
        checks = ", ".join(f"{each.shape[0]} {kind} checks" for kind, each in self._checks.items())
        return f"<qbaton.codes.CssCode: [[{self.n}, {self.k}]], {checks}>"

    @functools.cached_property
    def _logicals(self) -> dict[str, Supports]:
        z, x = paired_logicals(self.checks("Z"), self.checks("X"), self.n)
        return {"X": x, "Z": z}

    @property
    def k(self) -> int:
        """The number of logical qubits."""
        return len(self._logicals["Z"])

    @property
    def hx(self) -> Any:
        """The X checks. Like `hz`, `lx` and `lz`, this is a new SciPy CSR matrix of uint8."""
        return self._checks["X"].copy()

    @property
    def hz(self) -> Any:
        """The Z checks."""
        return self._checks["Z"].copy()

    @property
    def lx(self) -> Any:
        """The X logical operators, a row each, such that `lx @ lz.T` is the identity."""
        return _matrix_of(self._logicals["X"], self.n)

    @property
    def lz(self) -> Any:
        """The Z logical operators."""
        return _matrix_of(self._logicals["Z"], self.n)

    def checks(self, basis: str) -> list[list[int]]:
        """The qubits of each X or Z check, as lists of indices and not as a matrix."""
        return list(self._checks[pauli(basis)].tolil().rows)

    def logicals(self, basis: str) -> list[list[int]]:
        """The qubits of each row of `lx` or `lz`. These operators need not be the lightest."""
        return [list(qubits) for qubits in self._logicals[pauli(basis)]]

    def code_capacity(self, p: float, *, basis: str = "Z") -> stim.DetectorErrorModel:
        """The model in which each qubit has an error with probability p, and checks are perfect.

        Args:
            basis: "Z" for X flips, which the Z checks and logical operators see; "X" for Z flips;
                or "both" for depolarizing noise, with the Z detectors and observables first.
        """
        return self.phenomenological(p, 0, basis=basis)

    def phenomenological(
        self, p: float, rounds: int, *, q: float | None = None, basis: str = "Z"
    ) -> stim.DetectorErrorModel:
        """The model of `rounds` noisy measurements of the checks, and then a perfect one.

        Args:
            p, basis: the noise on the qubits before each measurement, as for `code_capacity`.
            q: the probability that a noisy measurement's outcome is flipped. By default p.
        """
        basis = _memory.require_choice("basis", basis, ["Z", "X", "both"])
        kinds, highest = ("ZX", 0.75) if basis == "both" else (basis, 1)
        p = _require_probability("p", p, highest)
        q = p if q is None else _require_probability("q", q, 1)
        return phenomenological_model(self, kinds, p, q, whole_number("rounds", rounds, 32))

    def _schedule(self) -> _memory.Schedule:
        """All gates of the X checks come before those of the Z checks, so neither is disturbed.

        One kind's ancillas are measured and reset during the other kind's gates.
        """
        layers = {kind: layers_of(self.checks(kind), self.n) for kind in "XZ"}
        x, z = map(len, layers.values())
        return _memory.Schedule(layers, {"X": 0, "Z": x}, period=max(x + z, x + 2, z + 2))

    def memory_circuit(
        self,
        p: float,
        *,
        rounds: int,
        basis: str = "Z",
        detectors: str = "basis",
        noise: str = "uniform",
    ) -> stim.Circuit:
        """A memory experiment, with the arguments of `qbaton.circuits.memory_circuit`.

        A round measures the X checks and then the Z checks, each in the fewest layers of gates.
        The order of the gates is not chosen to preserve the code's distance.
        """
        return _memory.memory_experiment(self, self._schedule, p, rounds, basis, detectors, noise)


def _product(a: Any, b: Any, lift: int) -> CssCode:
    _require_size(_products.product_qubits(a, b, lift), "the product", "qubits")
    checks = max(a.shape[0] * b.shape[1], a.shape[1] * b.shape[0]) // lift
    _require_size(checks, "the product", "checks of one kind")
    return CssCode(*_products.product_checks(a, b, lift))


def hypergraph_product(a: Array, b: Array | None = None) -> CssCode:
    """The code with Hx = [A x I | I x B'] and Hz = [I x B | A' x I], from two classical codes.

    Args:
        a, b: check matrices, as for `CssCode`. By default `b` is `a`.

    >>> surface = hypergraph_product([[1, 1, 0], [0, 1, 1]])
    >>> surface.n, surface.k
    (13, 1)
    """
    first = _check_matrix(a, "a")
    return _product(first, first if b is None else _check_matrix(b, "b"), 1)


def lifted_product(a: Any, b: Any = None, *, lift: int) -> CssCode:
    """The hypergraph product of two matrices whose entries are circulants of size `lift`.

    Args:
        a, b: matrices of exponents. An entry e is the identity with its columns shifted by e, a
            list is the sum of such shifts, and -1 or None is a zero block. By default `b` is `a`.

    >>> code = lifted_product([[0, 0, 0, 0, 0], [0, 2, 4, 7, 11], [0, 3, 10, 14, 15]], lift=16)
    >>> code.n, code.k
    (544, 80)
    """
    if not 1 <= (lift := integer("lift", lift)) <= _LARGEST_SIZE:
        raise ValueError(f"lift must be from 1 to {_LARGEST_SIZE}, not {lift}")
    first = _products.circulant_blocks(a, lift, "a")
    return _product(first, first if b is None else _products.circulant_blocks(b, lift, "b"), lift)


def bicycle_code(code: BivariateBicycleCode | str) -> CssCode:
    """A code of `qbaton.circuits`, or its name, as a `CssCode`.

    >>> bicycle_code("gross").k
    12
    """
    code = code if isinstance(code, BivariateBicycleCode) else code_named(code)
    return CssCode(*(_matrix_of(code.checks(kind), code.n) for kind in "XZ"))
