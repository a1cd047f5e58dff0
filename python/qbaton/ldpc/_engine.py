"""The qbaton decoders behind one of ldpc's, for as long as its settings stay the same."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qbaton import _native, _options
from qbaton._decoder import Decoder

# A batch goes to a GPU from this many shots times edges, which take a core some tenths of a second.
# Starting a GPU takes about as long.
_GPU_WORK = 1 << 25


def _columns_of(matrix: _native.Matrix) -> list[bytes]:
    ends = (np.frombuffer(matrix[2], np.uintp) * 4).tolist()
    return [matrix[3][ends[k] : ends[k + 1]] for k in range(matrix[1])]


def _matrix_of(rows: int, columns: list[bytes]) -> _native.Matrix:
    starts = np.cumsum([0, *map(len, columns)], dtype=np.uintp) // np.uintp(4)
    return rows, len(columns), starts.tobytes(), b"".join(columns)


def _tags_of_copies(columns: list[bytes]) -> _native.Matrix:
    """Observables that tell equal columns apart. qbaton would merge those, and ldpc does not."""
    copies: dict[bytes, int] = {}
    tags = []
    for column in columns:
        copy = copies[column] = copies.get(column, 0) + bool(column)
        tags.append(np.uint32(copy - 2).tobytes() if copy > 1 else b"")
    return _matrix_of(max([1, *copies.values()]) - 1, tags)


@functools.cache
def _one_in(dtype: np.dtype[Any]) -> bytes:
    if dtype.kind not in "biu":
        raise TypeError(f"a syndrome must be an array of real numbers, not of {dtype}")
    return np.ones(1, dtype).tobytes()


class Shot(NamedTuple):
    """A decoded shot, with all that it takes to work out more about it later."""

    engine: Engine
    priors: NDArray[np.float64]
    events: bytes
    """The syndrome, in packed bits."""
    iterations: int
    is_solved_by_bp: bool
    received: NDArray[Any] | None
    """The vector that the syndrome was taken from, if the user gave one."""

    def again(self, **changes: Any) -> tuple[NDArray[np.int_], NDArray[np.float64]]:
        """Returns the decoding and the posteriors, under options that differ by `changes`."""
        errors, posteriors = self.engine.details(self.events, self.priors, changes)
        errors = errors.astype(int) * any(self.events)
        return errors if self.received is None else errors ^ self.received.astype(bool), posteriors


class Engine:
    """Decodes with any priors. `order` lists the columns in the order of a serial schedule."""

    def __init__(
        self, checks: _native.Matrix, order: NDArray[np.int_] | None, options: dict[str, Any]
    ) -> None:
        columns = _columns_of(checks)
        if order is not None:
            checks = _matrix_of(checks[0], columns := [columns[k] for k in order])
        self._checks, self._tags = checks, _tags_of_copies(columns)
        self._order, self._places = order, None if order is None else np.argsort(order)
        self._options = options
        self._lone_backend = "cpu" if options["backend"] == "auto" else options["backend"]
        # Each value is a decoder and the priors that it was made with.
        self._made: dict[str, tuple[Decoder, NDArray[np.float64]]] = {}
        self._lone: tuple[Decoder, NDArray[np.float64]] | None = None

    def _in_order(self, priors: NDArray[np.float64]) -> NDArray[np.float64]:
        return priors if self._order is None else priors[self._order]

    def _as_given(self, rows: NDArray[Any]) -> NDArray[Any]:
        return rows if self._places is None else rows.take(self._places, axis=-1)

    def _decoder(
        self, priors: NDArray[np.float64], changes: dict[str, Any], must_match: bool = False
    ) -> tuple[Decoder, NDArray[np.float64]]:
        """Returns a decoder and its own priors. With `must_match`, they are `priors`."""
        key = repr((changes, must_match))
        made = self._made.get(key)
        if made is None or (must_match and made[1] is not priors):
            source = self._checks, self._in_order(priors).tobytes(), self._tags
            decoder = Decoder(source, _options.encode(**self._options | changes))
            made = self._made[key] = decoder, priors
        return made

    def decode(
        self, syndrome: NDArray[Any], priors: NDArray[np.float64], received: NDArray[Any] | None
    ) -> tuple[NDArray[Any], Shot]:
        """Returns the errors, in the syndrome's dtype. New priors go with the shot, since callers
        that change them mostly do so for every shot, and a new decoder would cost far more."""
        if syndrome.dtype.kind == "f":
            # The C code compares bytes, in which -0.0 is not 0.0 and a long double has padding.
            bits = np.where((syndrome == 0) | (syndrome == 1), syndrome, 2).astype(np.uint8)
            errors, shot = self.decode(bits, priors, received)
            return errors.astype(syndrome.dtype), shot
        if self._lone is None:
            self._lone = self._decoder(priors, {"backend": self._lone_backend})
        decoder, own_priors = self._lone
        if not len(syndrome) == syndrome.size == decoder.num_detectors:
            raise ValueError(
                f"a syndrome must have length {decoder.num_detectors}, not shape {syndrome.shape}"
            )
        one, errors = _one_in(syndrome.dtype), np.zeros(decoder.num_errors, syndrome.dtype)
        new_priors = None if priors is own_priors else self._in_order(priors)
        with decoder._lock:
            facts = _native.decode_vector(
                decoder._handle, decoder._model, syndrome, one, new_priors, errors
            )
        return self._as_given(errors), Shot(self, priors, *facts, received)

    def details(
        self, events: bytes, priors: NDArray[np.float64], changes: dict[str, Any]
    ) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
        decoder, own_priors = self._decoder(priors, {"backend": self._lone_backend} | changes)
        results = decoder._decode(
            np.frombuffer(events, np.uint8)[np.newaxis],
            ["errors", "posteriors"],
            None if priors is own_priors else self._in_order(priors)[np.newaxis],
            packed_in=True,
            packed_out=False,
        )
        return self._as_given(results["errors"][0]), self._as_given(results["posteriors"][0])

    def decode_batch(
        self, events: NDArray[np.uint8], priors: NDArray[np.float64]
    ) -> NDArray[np.uint8]:
        """Takes packed syndromes, and returns unpacked errors."""
        is_large = len(events) * len(self._checks[3]) // 4 >= _GPU_WORK
        place = {} if is_large else {"backend": self._lone_backend}
        decoder, _ = self._decoder(priors, place, must_match=True)
        errors = decoder._decode(events, ["errors"], None, packed_in=True, packed_out=False)[
            "errors"
        ]
        if priors.max(initial=0) >= 0.5:
            errors[~events.any(axis=1)] = 0
        return self._as_given(errors)
