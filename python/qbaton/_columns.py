"""Converts a stim detector error model to matrices with a column for each error."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import stim
from numpy.typing import NDArray

# The limit on a model's unrolled instructions, and on a matrix's rows. Both can be huge in a tiny
# input. The limit leaves room for all the errors and detectors that a decoder can take.
_LARGEST_SIZE = 1 << 27


class Column(NamedTuple):
    """One error of a model. A target that the error lists twice also appears twice here."""

    probability: float
    detectors: list[int]
    observables: list[int]
    tag: str


def require_dem(dem: object) -> None:
    if not isinstance(dem, stim.DetectorErrorModel):
        raise TypeError(f"dem must be a stim.DetectorErrorModel, not {type(dem).__name__}")


def unrolled(dem: stim.DetectorErrorModel) -> Any:
    """Returns `dem.flattened()`, unless the result would be too large.

    stim's own counts wrap around and leave out empty loops, so the instructions are counted here.
    """
    require_dem(dem)
    size, blocks = 0, [(dem, 1)]
    while blocks:
        block, repeats = blocks.pop()
        size += repeats * max(1, len(block))
        if size > _LARGEST_SIZE:
            raise ValueError(
                f"the model has more than {_LARGEST_SIZE} instructions once its loops are unrolled"
            )
        lines: Any = block
        blocks += [(x.body_copy(), repeats * x.repeat_count) for x in lines if x.type == "repeat"]
    return dem.flattened()


def _require_rows(rows: int) -> None:
    if rows > _LARGEST_SIZE:
        raise ValueError(f"the matrix has {rows} rows, but the limit is {_LARGEST_SIZE}")


def columns_of(dem: stim.DetectorErrorModel) -> Iterator[Column]:
    """Yields the model's errors in order, with loops unrolled and decompositions ignored."""
    for instruction in unrolled(dem):
        if instruction.type == "error":
            targets = instruction.targets_copy()
            yield Column(
                instruction.args_copy()[0],
                [target.val for target in targets if target.is_relative_detector_id()],
                [target.val for target in targets if target.is_logical_observable_id()],
                getattr(instruction, "tag", ""),  # Tags came with stim 1.15.
            )


def counts_matrix(lists: Sequence[list[int]], rows: int) -> Any:
    """Returns a CSR matrix whose entry (i, j) is the number of times that `lists[j]` holds i."""
    _require_rows(rows)
    starts = np.cumsum([0, *map(len, lists)])
    indices = np.array([row for each in lists for row in each], np.int64)
    ones = np.ones(len(indices), np.uint8)
    matrix = scipy.sparse.csc_matrix((ones, indices, starts), (rows, len(lists))).tocsr()
    matrix.sum_duplicates()
    return matrix


def binary(matrix: Any) -> Any:
    """A dense or sparse matrix modulo 2, as a new CSR matrix."""
    if scipy.sparse.issparse(matrix):
        _require_rows(matrix.shape[0])
    result = scipy.sparse.csr_matrix(matrix).astype(np.uint8)
    result.sum_duplicates()
    result.data %= 2
    result.eliminate_zeros()
    return result


def matrices(dem: stim.DetectorErrorModel) -> tuple[Any, NDArray[np.float64], Any]:
    """H, the priors and the observables, as `qbaton.from_matrices` takes them.

    The matrices are SciPy CSR of 0 and 1, with a column per error. No error is merged or
    dropped.

    >>> H, priors, observables = matrices(stim.DetectorErrorModel("error(0.25) D0 ^ D1 L0"))
    >>> H.toarray().tolist(), priors.tolist(), observables.toarray().tolist()
    ([[1], [1]], [0.25], [[1]])
    """
    columns = list(columns_of(dem))
    checks = counts_matrix([column.detectors for column in columns], dem.num_detectors)
    observables = counts_matrix([column.observables for column in columns], dem.num_observables)
    priors = np.array([column.probability for column in columns], np.float64)
    return binary(checks), priors, binary(observables)
