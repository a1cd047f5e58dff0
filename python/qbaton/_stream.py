"""A stream, which decodes a long run's rounds as they arrive."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from qbaton import _arrays, _native
from qbaton._arrays import Array, HostArrays, packed_bytes

if TYPE_CHECKING:
    from qbaton._decoder import Decoder

_HOST_ARRAYS = HostArrays()


class Stream:
    """Decodes one shot, or several in step, a round at a time. Make one with `Decoder.stream`.

    If the model's middle rounds repeat, the stream may run for any number of them, and its answer
    is that of `decode_batch` on the model of that length. Its memory does not grow.

    >>> import qbaton
    >>> model = "repeat 9 {\\n error(0.1) D0 L0\\n error(0.01) D0 D1\\n shift_detectors 1\\n}"
    >>> stream = qbaton.from_dem(model, window=3, commit=2).stream()
    >>> for events in [[1]] + [[0]] * 99:
    ...     stream.push(events)
    >>> stream.committed_rounds, stream.flips.tolist()
    (98, [1])
    >>> stream.finish([0]).tolist()
    [1]
    """

    def __init__(self, decoder: Decoder, shots: int | None) -> None:
        self._decoder, self._is_single = decoder, shots is None
        self._count = 1 if shots is None else shots
        with decoder._lock:
            self._handle = _native.open_stream(decoder._handle, self._count)

    @property
    def round_size(self) -> int:
        """The number of detectors that the next `push` takes."""
        return self._state()[0]

    @property
    def last_round_size(self) -> int:
        """The number of detectors that `finish` takes."""
        return self._state()[1]

    @property
    def committed_rounds(self) -> int:
        """How many of the first rounds are decided for good."""
        return self._state()[2]

    @property
    def flips(self) -> NDArray[np.uint8]:
        """The observables that the committed errors flip."""
        flips: NDArray[np.uint8] = self._read("observables")
        return flips

    @property
    def converged(self) -> NDArray[np.bool_]:
        """Whether every window so far found errors that explain its events."""
        converged: NDArray[np.bool_] = self._read("converged")
        return converged

    @property
    def gap(self) -> NDArray[np.float64]:
        """The smallest gap of any window so far. It is 0 if one of them needed OSD."""
        gap: NDArray[np.float64] = self._read("gap")
        return gap

    def push(self, events: Array, *, bit_packed: bool = False) -> None:
        """Takes one round's detection events, in the model's order, and decodes a full window.

        A round that is refused, or interrupted, is not taken, so it can be pushed again.
        """
        self._give(events, bit_packed, is_last=False)

    def finish(self, events: Array, *, bit_packed: bool = False) -> NDArray[np.uint8]:
        """Takes the last round, commits all that is left, and returns the flips."""
        self._give(events, bit_packed, is_last=True)
        return self.flips

    def reset(self) -> None:
        """Starts anew with no rounds, which costs far less than opening another stream."""
        with self._decoder._lock:
            _native.reset_stream(self._handle)

    def _state(self) -> tuple[int, int, int]:
        with self._decoder._lock:
            return _native.stream_state(self._handle)

    def _give(self, events: Array, bit_packed: bool, is_last: bool) -> None:
        rows, size = _arrays.numbers(events, "events"), self._state()[is_last]
        width = packed_bytes(size) if bit_packed else size
        shape = (width,) if self._is_single else (self._count, width)
        if rows.shape != shape:
            raise ValueError(
                f"{'the last' if is_last else 'this'} round has {size} detectors, so its events "
                f"must have shape {shape}, not {rows.shape}"
            )
        packed = _HOST_ARRAYS.packed_shots(rows.reshape(self._count, width), size, 0, bit_packed)
        with self._decoder._lock:
            _native.push_round(self._handle, self._count, packed, size, is_last)

    def _read(self, name: str) -> Any:
        decoder = self._decoder
        field = decoder._fields[name]
        rows = np.empty((self._count, *field.row_shape), field.dtype)
        with decoder._lock:
            _native.read_stream(self._handle, decoder._model, self._count, {name: rows})
        if field.packed_bits is not None:
            rows = _HOST_ARRAYS.unpack(rows, field.packed_bits)
        return rows[0] if self._is_single else rows
