"""A decoder in the form that other packages, such as qLDPC and QUITS, take."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbaton import _arrays
from qbaton._arrays import Array
from qbaton._factories import DetectorErrorModel, from_dem, from_matrices

# qLDPC gives a bare matrix no priors. This is the one that its own decoders then assume.
_DEFAULT_PRIOR = 0.001


class ErrorDecoder:
    """A decoder whose `decode` returns errors, whether or not the model has observables.

    Args:
        model: a check matrix, or a stim detector error model.
        priors: for a matrix, each error's probability or one for all. The default is 0.001.
        options: those of `from_dem`.

    >>> ErrorDecoder("error(0.1) D0 L0\\nerror(0.1) D0 D1", preset="auto").decode([0, 1]).tolist()
    [1, 1]
    """

    def __init__(
        self,
        model: Array | DetectorErrorModel | str | bytes,
        priors: Array | None = None,
        **options: Any,
    ) -> None:
        given: Any = model
        if not (isinstance(given, str | bytes) or hasattr(given, "num_errors")):
            if (order := getattr(type(given), "order", 2)) != 2:
                raise ValueError(
                    f"qbaton decodes binary codes, but this matrix is over GF({order})"
                )
            self.decoder = from_matrices(
                given, _DEFAULT_PRIOR if priors is None else priors, **options
            )
        elif priors is None:
            self.decoder = from_dem(given, **options)
        else:
            raise ValueError("priors are for a matrix; a detector error model has its own")

    def _rows(self, field: str, syndromes: Array) -> NDArray[np.uint8]:
        decoder = self.decoder
        rows: NDArray[np.uint8] = decoder._decode(
            syndromes,
            [field],
            None,
            packed_in=False,
            packed_out=False,
            watched=decoder._watch.is_on,
        )[field]
        return rows

    def _row(self, field: str, syndrome: Array) -> NDArray[np.uint8]:
        shot = _arrays.numbers(syndrome, "syndrome")
        if shot.squeeze().ndim > 1:
            raise ValueError(f"one syndrome cannot have shape {shot.shape}; use decode_batch")
        row: NDArray[np.uint8] = self._rows(field, shot.reshape(1, -1))[0]
        return row

    def decode(self, syndrome: Array) -> NDArray[np.uint8]:
        """Returns a 0 or 1 for each of the model's errors."""
        return self._row("errors", syndrome)

    def decode_batch(self, syndromes: Array) -> NDArray[np.uint8]:
        return self._rows("errors", syndromes)

    def decode_observables(self, syndrome: Array) -> NDArray[np.uint8]:
        """Returns a 0 or 1 for each observable, of which a matrix has none."""
        return self._row("observables", syndrome)

    def decode_observables_batch(self, syndromes: Array) -> NDArray[np.uint8]:
        return self._rows("observables", syndromes)
