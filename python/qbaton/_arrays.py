"""Checks the user's numbers and arrays, and converts them to the forms that the C library takes."""

from __future__ import annotations

import operator
from collections.abc import Sequence, Sized
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbaton import _native
from qbaton._errors import warn_caller


class Sparse(Protocol):
    """A SciPy sparse array or matrix."""

    def tocsc(self) -> Any: ...


Array: TypeAlias = ArrayLike | Sparse
_NO_CONTEXT = nullcontext()


def packed_bytes(bits: int) -> int:
    return (bits + 7) // 8


def int_if_whole(value: Any) -> Any:
    """Turns a float without a fraction into an int, because people write counts like 1e9."""
    is_whole = isinstance(value, float | np.floating) and value.is_integer()
    return int(value) if is_whole else value


def integer(name: str, value: Any) -> int:
    """Returns `value` as an int of any size and sign. Error messages call the value `name`."""
    try:
        return operator.index(int_if_whole(value))
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None


def whole_number(name: str, value: Any, bits: int = 64) -> int:
    """Like `integer`, for a number that must fit in `bits` bits without a sign."""
    number = integer(name, value)
    if not 0 <= number < 1 << bits:
        raise ValueError(f"{name} must be from 0 to 2^{bits} - 1, not {value}")
    return number


def numbers(values: Any, name: str) -> NDArray[Any]:
    """Converts `values` to a dense array of real numbers. Error messages call the array `name`."""
    try:
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of one length: {error}") from error
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of real numbers, not of {array.dtype}")
    return array


def require_equal_rows(rows: Sequence[Any], name: str) -> None:
    """Names the first row of a nested list whose length differs, which NumPy's message does not."""
    lengths = [len(row) if isinstance(row, Sized) else 1 for row in rows]
    for index, length in enumerate(lengths):
        if length != lengths[0]:
            raise ValueError(
                f"row {index} of {name} has {length} entries, but row 0 has {lengths[0]}"
            )


def bad_shot_error(row: int, column: int, value: object, bit_packed: bool) -> ValueError:
    """The exception for an entry of the shots that is not a bit, or not a byte if `bit_packed`."""
    rule = "a detection event is 0 or 1 (see bit_packed_shots)"
    return ValueError(
        f"shots[{row}, {column}] is {value}, but {'packed shots are bytes' if bit_packed else rule}"
    )


def _require_bits_or_bytes(shots: NDArray[Any], bit_packed: bool) -> None:
    highest = 255 if bit_packed else 1
    whole = shots.dtype.kind != "f"
    if shots.size == 0 or (whole and shots.min() >= 0 and shots.max() <= highest):
        return
    wrong = np.argwhere(~np.isin(shots, np.arange(highest + 1)))
    if len(wrong):
        row, column = wrong[0]
        raise bad_shot_error(row, column, shots[row, column], bit_packed)


def shaped_shots(array: Any, detectors: int, observables: int, bit_packed: bool) -> Any:
    """Returns `array`, on the host or a GPU, if it has a row of the right width for each shot.

    An empty list counts as no shots. Any other shape raises an error that guesses at the mistake.
    """
    width, width_with_observables = (
        packed_bytes(bits) if bit_packed else bits for bits in (detectors, detectors + observables)
    )
    shape = tuple(array.shape)
    if shape == (0,):
        return array.reshape(0, width)
    if shape[1:] != (width,):
        hint = ""
        if len(shape) == 1:
            hint = "; for one shot, use decode or add an axis"
        elif shape[1:] == (detectors if bit_packed else packed_bytes(detectors),):
            hint = f"; try bit_packed_shots={not bit_packed}"
        elif shape[1:] == (width_with_observables,):
            hint = f"; do they end with the {observables} observables?"
        raise ValueError(
            f"shots must have shape (shots, {width}) for a model of {detectors} detectors, "
            f"not {shape}{hint}"
        )
    return array


def checked_shots(shots: Array, detectors: int, observables: int, bit_packed: bool) -> NDArray[Any]:
    """Checks the shape and the values of shots on the host, and returns them as a NumPy array.

    The dtype is uint8, except that unpacked shots of dtype bool stay bool, which saves a copy.
    """
    array: NDArray[Any] = shaped_shots(numbers(shots, "shots"), detectors, observables, bit_packed)
    if array.dtype == (np.uint8 if bit_packed else np.bool_):
        return array
    _require_bits_or_bytes(array, bit_packed)
    return array.astype(np.uint8, copy=False)


class HostArrays:
    """The array operations that a decode needs, for shots and results in NumPy arrays.

    `_gpu_arrays.GpuArrays` has the same methods, so `Decoder` treats both kinds of memory alike.
    """

    on_device = False

    def device(self) -> AbstractContextManager[Any]:
        """A context in which the shots' device is the current one. The host needs no such step."""
        return _NO_CONTEXT

    def empty(self, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
        return np.empty(shape, dtype)

    def flags(self, shots: int) -> Any:
        """Returns room for a flag per shot. A bytearray is much quicker to make than an array."""
        return bytearray(shots)

    def count_unset(self, flags: Any) -> int:
        unset: int = flags.count(0)
        return unset

    def packed_shots(
        self, shots: Array, detectors: int, observables: int, bit_packed: bool
    ) -> NDArray[np.uint8]:
        """Checks the shots, and returns them as contiguous rows of packed bits."""
        array = checked_shots(shots, detectors, observables, bit_packed)
        return np.ascontiguousarray(
            array if bit_packed else np.packbits(array, axis=1, bitorder="little")
        )

    def reals(self, values: Any, name: str) -> NDArray[Any]:
        """Returns a contiguous array of float32 or float64, without a needless copy."""
        array = numbers(values, name)
        return np.asarray(array, np.float32 if array.dtype == np.float32 else np.float64, order="C")

    def unpack(self, packed: NDArray[np.uint8], bits: int) -> NDArray[np.uint8]:
        return np.unpackbits(packed, axis=1, count=bits, bitorder="little")

    def share(self, array: Any) -> Any:
        """Returns the array in a form whose memory the extension module can borrow."""
        return array


def warn_of_index_lists(matrix: NDArray[Any], name: str) -> None:
    """Warns if each row of a dense matrix could be a list of different indices, padded with -1.

    Such lists would silently pass for a matrix modulo 2. A small true matrix can look the same, so
    they are not refused.
    """
    if matrix.ndim != 2 or not matrix.size or matrix.max() < max(2, matrix.shape[1] - 1):
        return
    is_padding, ordered = matrix < 0, np.sort(matrix, axis=1)
    has_repeats = ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any()
    if not has_repeats and (is_padding[:, :-1] <= is_padding[:, 1:]).all():
        warn_caller(
            f"{name} looks like lists of indices, but is taken modulo 2 as a matrix of "
            f"{matrix.shape[1]} columns. Give a row of 0 and 1 for each list or, if this is the "
            "matrix that you mean, reduce it modulo 2 first"
        )


def sparse_columns(matrix: Any, name: str) -> _native.Matrix:
    """Reduces a dense or sparse matrix of whole numbers modulo 2, to compressed sparse columns."""
    is_sparse = hasattr(matrix, "tocsc")
    if not is_sparse:
        matrix = numbers(matrix, name)
    if matrix.ndim != 2:
        raise ValueError(f"{name} must have 2 dimensions, not {matrix.ndim}")
    # The C library checks this limit too, but the conversion below takes memory for each column,
    # and could run out of memory before the library saw the matrix.
    if matrix.shape[1] > (limit := _native.MAX_ERRORS):
        raise ValueError(f"{name} has {matrix.shape[1]} columns, but the limit is {limit} errors")
    if is_sparse:
        entries = matrix.tocsc().tocoo()
        rows, columns, values = entries.row, entries.col, numbers(entries.data, name)
    else:
        warn_of_index_lists(matrix, name)
        columns, rows = np.nonzero(matrix.T)
        values = matrix[rows, columns]
    wrong = np.flatnonzero(~np.isfinite(values) | (values != np.floor(values)))
    if len(wrong):
        at = wrong[0]
        raise ValueError(f"{name}[{rows[at]}, {columns[at]}] is {values[at]}, not a whole number")
    odd = values % 2 == 1
    starts = np.searchsorted(columns[odd], np.arange(matrix.shape[1] + 1))
    indices = starts.astype(np.uintp).tobytes(), rows[odd].astype(np.uint32).tobytes()
    return int(matrix.shape[0]), int(matrix.shape[1]), *indices
