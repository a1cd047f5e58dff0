"""Checks the user's arrays and brings them into the C interface's forms."""

from __future__ import annotations

from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbaton import _native


class Sparse(Protocol):
    """A SciPy sparse array or matrix."""

    def tocsc(self) -> Any: ...


Array: TypeAlias = ArrayLike | Sparse


def packed_bytes(bits: int) -> int:
    return (bits + 7) // 8


def unpack(packed: NDArray[np.uint8], bits: int) -> NDArray[np.uint8]:
    return np.unpackbits(packed, axis=1, count=bits, bitorder="little")


def numbers(values: Any, name: str) -> NDArray[Any]:
    """A dense array of real numbers."""
    array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of real numbers, not of {array.dtype}")
    return array


def _require_range(shots: NDArray[Any], highest: int, rule: str) -> None:
    whole = shots.dtype.kind != "f"
    if shots.size == 0 or (whole and shots.min() >= 0 and shots.max() <= highest):
        return
    wrong = np.argwhere(~np.isin(shots, np.arange(highest + 1)))
    if len(wrong):
        row, column = wrong[0]
        raise ValueError(f"shots[{row}, {column}] is {shots[row, column]}, but {rule}")


def packed_shots(shots: Array, detectors: int, bit_packed: bool) -> NDArray[np.uint8]:
    array = numbers(shots, "shots")
    width = packed_bytes(detectors) if bit_packed else detectors
    if array.shape == (0,):
        array = array.reshape(0, width)
    if array.ndim != 2 or array.shape[1] != width:
        other_width = detectors if bit_packed else packed_bytes(detectors)
        hint = ""
        if array.ndim == 1:
            hint = "; for one shot, use decode or add an axis"
        elif array.shape[1:] == (other_width,):
            hint = f"; try bit_packed_shots={not bit_packed}"
        raise ValueError(
            f"shots must have shape (shots, {width}) for a model of {detectors} detectors, "
            f"not {array.shape}{hint}"
        )
    if bit_packed:
        if array.dtype != np.uint8:
            _require_range(array, 255, "packed shots are bytes")
        return np.ascontiguousarray(array, np.uint8)
    if array.dtype != np.bool_:
        _require_range(array, 1, "a detection event is 0 or 1 (see bit_packed_shots)")
        array = array.astype(np.uint8, copy=False)
    return np.ascontiguousarray(np.packbits(array, axis=1, bitorder="little"))


def sparse_columns(matrix: Any, name: str) -> _native.Matrix:
    """The odd entries of a dense or sparse matrix of whole numbers."""
    is_sparse = hasattr(matrix, "tocsc")
    if not is_sparse:
        matrix = numbers(matrix, name)
    if matrix.ndim != 2:
        raise ValueError(f"{name} must have 2 dimensions, not {matrix.ndim}")
    # Converting takes memory per column.
    if matrix.shape[1] > (limit := _native.most_errors()):
        raise ValueError(f"{name} has {matrix.shape[1]} columns, but the limit is {limit} errors")
    if is_sparse:
        entries = matrix.tocsc().tocoo()
        rows, columns, values = entries.row, entries.col, numbers(entries.data, name)
    else:
        columns, rows = np.nonzero(matrix.T)
        values = matrix[rows, columns]
    wrong = np.flatnonzero(~np.isfinite(values) | (values != np.floor(values)))
    if len(wrong):
        at = wrong[0]
        raise ValueError(f"{name}[{rows[at]}, {columns[at]}] is {values[at]}, not a whole number")
    odd = values % 2 == 1
    starts = np.searchsorted(columns[odd], np.arange(matrix.shape[1] + 1))
    return matrix.shape[0], matrix.shape[1], starts.astype(np.uintp), rows[odd].astype(np.uint32)
