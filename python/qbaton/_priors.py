"""Converts the priors that shots bring with them to the forms that the C library takes.

The library checks the probabilities themselves, and names the shot and the error of a wrong one.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from qbaton import _arrays, _native
from qbaton._arrays import Array, HostArrays
from qbaton._gpu_arrays import GpuArrays, is_on_gpu


def as_one_row(priors: Any) -> Any:
    """Gives the priors of one shot the axis that runs over shots, if they lack it."""
    if priors is None:
        return None
    if not hasattr(priors, "tocsr") and not is_on_gpu(priors):
        priors = _arrays.numbers(priors, "priors")
    return priors.reshape(1, priors.shape[0]) if len(priors.shape) == 1 else priors


def _require_shape(priors: Any, shots: int, errors: int) -> None:
    shape = tuple(priors.shape)
    if shape != (shots, errors):
        hint = "; to give all shots the same priors, make a decoder with them"
        raise ValueError(
            f"priors must have shape ({shots}, {errors}), a row for each shot and a column for "
            f"each of the model's errors, not {shape}{hint if shape == (errors,) else ''}"
        )


def _refuse_repeated_entry(priors: Any) -> ValueError:
    """SciPy adds repeated entries up, which would make an error that is erased twice certain."""
    entries = priors.tocoo()
    places, counts = np.unique(np.stack([entries.row, entries.col]), axis=1, return_counts=True)
    shot, error = places[:, counts.argmax()]
    return ValueError(f"priors: shot {shot} has {counts.max()} entries for error {error}")


def _sparse_rows(priors: Any) -> _native.Priors:
    rows = priors.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    if priors.format in ("coo", "csr", "csc") and rows.nnz != priors.nnz:
        raise _refuse_repeated_entry(priors)
    values = HostArrays().reals(rows.data[: rows.nnz], "priors")
    errors = np.ascontiguousarray(rows.indices[: rows.nnz])
    errors = errors.view(np.uint32) if errors.itemsize == 4 else errors.astype(np.uint32)
    return values, values.itemsize, rows.indptr.astype(np.uintp), errors


def shared_priors(
    priors: Array | None, arrays: HostArrays | GpuArrays, shots: int, errors: int
) -> _native.Priors | None:
    """Sparse priors stay on the host, and dense ones go where the shots are."""
    if priors is None:
        return None
    if hasattr(priors, "tocsr"):
        _require_shape(priors, shots, errors)
        return _sparse_rows(priors)
    if is_on_gpu(priors) and not arrays.on_device:
        raise ValueError("the priors are on a GPU but the shots are not; put both in one place")
    values = arrays.reals(priors, "priors")
    _require_shape(values.reshape(0, errors) if values.shape == (0,) else values, shots, errors)
    return arrays.share(values), values.itemsize, None, None
