"""The check matrices of hypergraph products and of quasi-cyclic lifted products."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse

from qbaton._arrays import integer, require_equal_rows


def _exponents(entry: Any, place: str) -> list[int]:
    """Reads one entry of a matrix of exponents, as the list of its polynomial's exponents."""
    if isinstance(entry, Iterable) and not isinstance(entry, str):
        exponents = [integer(place, each) for each in entry]
    else:
        exponents = [] if entry is None or entry == -1 else [integer(place, entry)]
    if any(exponent < 0 for exponent in exponents):
        raise ValueError(f"{place} is {entry}, but exponents start at 0, and -1 is a zero block")
    return exponents


def circulant_blocks(table: Any, lift: int, name: str) -> Any:
    """Expands a matrix of exponents. In the block of exponent e, row i has a 1 in column i + e."""
    try:
        rows = [list(row) for row in table]
    except TypeError:
        raise TypeError(f"{name} must be a matrix of exponents, as a list of rows") from None
    require_equal_rows(rows, name)
    if not rows or not rows[0]:
        raise ValueError(f"{name} must have at least one row and one column")
    terms = []
    for i, row in enumerate(rows):
        for j, entry in enumerate(row):
            place = f"{name}[{i}, {j}]"
            shifts = [exponent % lift for exponent in _exponents(entry, place)]
            if len(set(shifts)) < len(shifts):
                raise ValueError(f"{place} needs exponents that differ modulo {lift}, not {entry}")
            terms += [(i, j, shift) for shift in shifts]
    block_row, block_column, shift = np.array(terms, np.int64).reshape(-1, 3).T[:, :, None]
    within = np.arange(lift)
    at = block_row * lift + within, block_column * lift + (within + shift) % lift
    return _ones_at(*at, (len(rows) * lift, len(rows[0]) * lift))


def _ones_at(rows: Any, columns: Any, shape: tuple[int, int]) -> Any:
    ones = np.ones(rows.size, np.uint8)
    return scipy.sparse.csr_matrix((ones, (rows.ravel(), columns.ravel())), shape)


def _times_identity(matrix: Any, size: int, lift: int) -> Any:
    """The Kronecker product with an identity, in which each block of `lift` is a single entry."""
    copy = np.arange(size)[:, None]
    rows, columns = ((at // lift * size + copy) * lift + at % lift for at in matrix.nonzero())
    return _ones_at(rows, columns, (matrix.shape[0] * size, matrix.shape[1] * size))


def _identity_times(size: int, matrix: Any) -> Any:
    return scipy.sparse.kron(scipy.sparse.identity(size, np.uint8), matrix, "csr")


def product_qubits(a: Any, b: Any, lift: int) -> int:
    return int(a.shape[0] * b.shape[0] + a.shape[1] * b.shape[1]) // lift


def product_checks(a: Any, b: Any, lift: int) -> tuple[Any, Any]:
    """Returns Hx = [A x I | I x B'] and Hz = [I x B | A' x I], for matrices of circulant blocks."""
    (a_rows, a_columns), (b_rows, b_columns) = (np.array(m.shape) // lift for m in (a, b))
    hx = [_times_identity(a, b_columns, lift), _identity_times(a_rows, b).T]
    hz = [_identity_times(a_columns, b), _times_identity(a, b_rows, lift).T]
    return scipy.sparse.hstack(hx), scipy.sparse.hstack(hz)
