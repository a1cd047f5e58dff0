from typing import Any, NewType, TypeAlias

import numpy as np
from numpy.typing import NDArray

Model = NewType("Model", object)
Handle = NewType("Handle", object)

# The model, then its detectors, observables, errors, variables and edges.
SizedModel: TypeAlias = tuple[Model, int, int, int, int, int]
# Rows, columns, column starts and row indices.
Matrix: TypeAlias = tuple[int, int, NDArray[np.uintp], NDArray[np.uint32]]
Option: TypeAlias = tuple[str, str] | tuple[str, NDArray[np.float64], int, int]

def model_from_dem(text: str | bytes, /) -> SizedModel: ...
def model_from_matrices(
    checks: Matrix, priors: NDArray[np.float64], observables: Matrix, /
) -> SizedModel: ...
def create_decoder(
    model: Model, options: tuple[Option, ...], /
) -> tuple[Handle, str, str, str | None, str | None]: ...

# The shots, then the results in the order of qb_results: NumPy arrays, DLPack capsules or None.
def decode(decoder: Handle, model: Model, on_device: bool, count: int, /, *arrays: Any) -> None: ...
def available_backends() -> list[str]: ...
def version() -> str: ...
def most_errors() -> int: ...
