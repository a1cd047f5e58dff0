# The extension module, whose source is in python/native.
from typing import Any, Literal, NewType, TypeAlias

Model = NewType("Model", object)
Handle = NewType("Handle", object)  # A C decoder.

# The model, then its numbers of detectors, observables, errors, variables and edges.
SizedModel: TypeAlias = tuple[Model, int, int, int, int, int]
# Rows, columns, column starts (size_t) and row indices (uint32).
Matrix: TypeAlias = tuple[int, int, bytes, bytes]
# A name and its value as text, or a name and a table's doubles, rows and columns.
Option: TypeAlias = tuple[str, str] | tuple[str, bytes, int, int]
# qb_option_subject in src/api/option_table.h.
Subject: TypeAlias = Literal["decoding", "machine", "memory", "effort", "fallback"]

VERSION: str
MAX_ERRORS: int

def model_from_dem(text: str | bytes, /) -> SizedModel: ...

# The priors are doubles.
def model_from_matrices(checks: Matrix, priors: bytes, observables: Matrix, /) -> SizedModel: ...

# Fills the two packed arrays. `boost` multiplies every error's rate.
def sample(
    model: Model, seed: int, first: int, count: int, boost: float, shots: Any, observables: Any, /
) -> None: ...

# Each row is an option's name, then the members of _options.Option.
def option_table() -> list[tuple[str, Subject, list[str], bool, float, float]]: ...

# Each row is an option's name, then the members of _options.Setting.
def resolve_options(options: tuple[Option, ...], /) -> list[tuple[str, Any, Any, bool, bool]]: ...

# Each row is a result field's name, then the members of _decoder._Field.
def result_fields(model: Model, /) -> list[tuple[str, str, tuple[int, ...], int | None, bool]]: ...

# The decoder, its back end, device name and kernel shape, and why "auto" passed over a GPU.
def create_decoder(
    model: Model, options: tuple[Option, ...], /
) -> tuple[Handle, str, str, str | None, str | None]: ...

# Fills the arrays in `results`, by field name. If `on_device`, all arrays are DLPack capsules.
def decode(
    decoder: Handle,
    model: Model,
    on_device: bool,
    count: int,
    shots: Any,
    results: dict[str, Any],
    /,
) -> None: ...

# The numbers of failures, of unconverged shots, and of shots that are both.
def count_failures(
    decoder: Handle, seed: int, first: int, count: int, capacity: int, failing: Any, /
) -> tuple[int, int, int]: ...

# Where the memory of one of DLPack's device types is.
def memory_kind(device_type: int, /) -> Literal["host", "cuda", "other"]: ...
def available_backends() -> list[str]: ...

# The first back end that finds a real GPU which it can use.
def first_gpu_backend() -> str | None: ...
