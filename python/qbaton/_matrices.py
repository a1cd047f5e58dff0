"""Reads a model that is given as a check matrix, priors and a matrix of observables."""

from __future__ import annotations

import itertools
from numbers import Number
from typing import TypeAlias, TypeGuard

import numpy as np

from qbaton import _arrays, _native
from qbaton._arrays import Array

Matrices: TypeAlias = tuple[Array, Array, Array]
Encoded: TypeAlias = "tuple[_native.Matrix, bytes, _native.Matrix]"


def is_matrices(given: object) -> TypeGuard[Matrices]:
    """Whether `given` is a tuple of `from_matrices`' arguments.

    Its second item tells it from a tuple of tasks, and from a task with its metadata.
    """
    if not isinstance(given, tuple) or len(given) not in (2, 3):
        return False
    priors = given[1]
    if isinstance(priors, tuple):
        return all(isinstance(prior, Number) for prior in priors)
    return isinstance(priors, Number | list) or hasattr(priors, "shape")


def encode(H: Array, priors: Array, observables: Array | None = None) -> Encoded:
    """Converts the matrices to the form that the extension module takes, and that pickles store."""
    checks = _arrays.sparse_columns(H, "H")
    errors = checks[1]
    probabilities = _arrays.numbers(priors, "priors").astype(np.float64)
    if probabilities.ndim == 0:
        probabilities = np.full(errors, probabilities)
    if probabilities.shape not in ((errors,), (1, errors), (errors, 1)):
        raise ValueError(f"priors has shape {probabilities.shape}, but H has {errors} columns")
    flips = _arrays.sparse_columns(
        np.zeros((0, errors)) if observables is None else observables, "observables"
    )
    return checks, probabilities.tobytes(), flips


def _targets(matrix: _native.Matrix, letter: str) -> list[str]:
    """Returns each column's rows as the targets of an error."""
    starts = np.frombuffer(matrix[2], np.uintp).tolist()
    words = [f" {letter}{row}" for row in np.frombuffer(matrix[3], np.uint32).tolist()]
    return ["".join(words[start:end]) for start, end in itertools.pairwise(starts)]


def model_text(matrices: Matrices) -> str:
    """Writes the matrices as a detector error model, with an error for each column.

    `collect`'s ids are hashes of this model, so its instructions and their order must not change.
    """
    checks, priors, flips = source = encode(*matrices)
    _native.model_from_matrices(*source)  # A mistake is then named by its column, not by a line.
    errors = zip(
        np.frombuffer(priors).tolist(), _targets(checks, "D"), _targets(flips, "L"), strict=True
    )
    lines = [f"error({p!r}){detectors}{observables}" for p, detectors, observables in errors]
    # The last rows may be empty, so they are declared.
    for name, rows in ("detector D", checks[0]), ("logical_observable L", flips[0]):
        if rows:
            lines.append(f"{name}{rows - 1}")
    return "\n".join(lines)
