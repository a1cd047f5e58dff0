# The extension module, whose source is in python/native.
from collections.abc import Callable
from typing import Any, Literal, NewType, TypeAlias

Model = NewType("Model", object)
Handle = NewType("Handle", object)  # A C decoder.
StreamHandle = NewType("StreamHandle", object)

# A model, followed by its numbers of detectors, observables, errors, variables and edges.
SizedModel: TypeAlias = tuple[Model, int, int, int, int, int]
# A binary matrix in compressed sparse columns: the numbers of rows and of columns, the column
# starts (an array of size_t) and the row indices (an array of uint32).
Matrix: TypeAlias = tuple[int, int, bytes, bytes]
# The values, the bytes of one value, and for sparse priors the row starts and the errors.
Priors: TypeAlias = tuple[Any, int, Any, Any]
# An encoded option: a name and a value as text, or a name and a table's doubles, rows and columns.
Option: TypeAlias = tuple[str, str] | tuple[str, bytes, int, int]
# The part of the decoder that an option controls: qb_option_subject in src/api/option_table.h.
Subject: TypeAlias = Literal["decoding", "machine", "memory", "effort", "fallback", "rounds"]
# The packed masks of the detectors and of the observables, each of which may be None, and min_gap.
Postselection: TypeAlias = tuple[bytes | None, bytes | None, float]
# A seed, the first shot and the number of shots.
ShotRange: TypeAlias = tuple[int, int, int]
# The numbers of shots that failed, that did not converge, that did both, and that were discarded.
Totals: TypeAlias = tuple[int, int, int, int]
# An array of uint32 with a row for each list of src/rare/fault_list.h, and its two dimensions.
FaultLists: TypeAlias = tuple[Any, int, int]

VERSION: str
GAP_BINS: int
MAX_ERRORS: int

def model_from_dem(text: str | bytes, /) -> SizedModel: ...

# `priors` is an array of doubles, one for each column.
def model_from_matrices(checks: Matrix, priors: bytes, observables: Matrix, /) -> SizedModel: ...

# Fills `shots` and `observables` with packed rows. `boost` multiplies every error's rate.
def sample(
    model: Model, seed: int, first: int, count: int, boost: float, shots: Any, observables: Any, /
) -> None: ...

# Each row is an option's name, then the members of _options.Option.
def option_table() -> list[tuple[str, Subject, list[str], bool, bool, float, float]]: ...

# Each row is an option's name, then the members of _options.Setting.
def resolve_options(options: tuple[Option, ...], /) -> list[tuple[str, Any, Any, bool, bool]]: ...

# Each row is a result field's name, then the members of _decoder._Field.
def result_fields(model: Model, /) -> list[tuple[str, str, tuple[int, ...], int | None, bool]]: ...

# Returns the decoder, its back end, its device's name, its kernel's shape, and the reason why
# backend "auto" could not use a GPU.
def create_decoder(
    model: Model, options: tuple[Option, ...], /
) -> tuple[Handle, str, str, str | None, str | None, str | None]: ...
def set_thread_check(check: Callable[[], None] | None, /) -> None: ...

# Fills the arrays in `results`, by field name. If `on_device`, all arrays are DLPack capsules. If
# `prepares`, the call only readies the decoder for others like it.
def decode(
    decoder: Handle,
    model: Model,
    on_device: bool,
    prepares: bool,
    count: int,
    shots: Any,
    results: dict[str, Any],
    priors: Priors | None,
    /,
) -> None: ...

# Sets the estimate's entries in `errors`, which starts as zeros. `one` is a 1 in the dtype of both
# arrays. Returns the packed syndrome, the iterations, and whether BP solved it. A syndrome of zeros
# is not decoded.
def decode_vector(
    decoder: Handle, model: Model, syndrome: Any, one: bytes, priors: Any, errors: Any, /
) -> tuple[bytes, int, bool]: ...

# Writes the indices of the first failed shots to `failing`, and the shots and then the failures in
# each bin of the gap to `bins`, which may be None. Both are arrays of uint64.
def count_failures(
    decoder: Handle,
    postselection: Postselection,
    shots: ShotRange,
    capacity: int,
    failing: Any,
    bins: Any,
    /,
) -> Totals: ...

# The next five are those of src/api/rare.h. This one returns, for each outcome of the sampler's
# lottery, its mean number of flips as a double and its error as a uint32.
def describe_outcomes(model: Model, /) -> tuple[bytes, bytes]: ...
def draw_failures(
    decoder: Handle,
    postselection: Postselection,
    shots: ShotRange,
    faults: float,
    is_exact: bool,
    lists: FaultLists,
    /,
) -> Totals: ...
def events_of_lists(model: Model, lists: FaultLists, events: Any, /) -> None: ...
def draw_clusters(decoder: Handle, seed: int, lists: FaultLists, /) -> None: ...

# `walk` has the members of qb_walk, in order.
def walk_failures(
    decoder: Handle,
    postselection: Postselection,
    walk: tuple[float, ...],
    lists: FaultLists,
    /,
) -> None: ...

# Returns the rounds of a window and those that it commits, which are 0 without windows.
def windows(decoder: Handle, /) -> tuple[int, int]: ...

# Fills `rounds`, an array of uint32.
def detector_rounds(decoder: Handle, model: Model, rounds: Any, /) -> None: ...
def open_stream(decoder: Handle, count: int, /) -> StreamHandle: ...

# Returns the sizes of the next round and of the last, and the number of rounds committed.
def stream_state(stream: StreamHandle, /) -> tuple[int, int, int]: ...

# In these two, `count` must be the stream's number of shots.
def push_round(
    stream: StreamHandle, count: int, events: Any, detectors: int, is_last: bool, /
) -> None: ...
def read_stream(
    stream: StreamHandle, model: Model, count: int, results: dict[str, Any], /
) -> None: ...
def reset_stream(stream: StreamHandle, /) -> None: ...

# Tells what kind of memory an array is in, from the DLPack device type that the array reports.
def memory_kind(device_type: int, /) -> Literal["host", "cuda", "other"]: ...
def available_backends() -> list[str]: ...

# Returns the name of the first back end that finds a real GPU and can use it, or None.
def describe_devices(backend: str, /) -> str: ...
def first_gpu_backend() -> str | None: ...
