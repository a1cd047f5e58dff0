"""ldpc's plain BP decoder."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbaton import _arrays
from qbaton._arrays import Array
from qbaton.ldpc._base import BpDecoderBase
from qbaton.ldpc._settings import Setting, word

__all__ = ["BpDecoder", "bp_decoder"]


class BpDecoder(BpDecoderBase):
    """BP on a syndrome, or on a received vector, which it corrects to a codeword."""

    input_vector_type = Setting(
        word({"auto": "a,2,-1", "syndrome": "s,0", "received_vector": "r,1"})
    )
    _DEFAULT_INPUT = "auto"

    def __init__(self, pcm: Array, **settings: Any) -> None:
        super().__init__(pcm, **settings)
        self._check_settings()
        self._is_received(self.check_count)

    def _is_received(self, length: int) -> bool:
        kind: str = self._settings["input_vector_type"]
        if kind != "auto" or length != self.bit_count:
            return kind == "received_vector"
        if length == self.check_count:
            raise ValueError("pcm is square, so set input_vector_type: syndrome or received_vector")
        return True

    @functools.cached_property
    def _edges(self) -> tuple[NDArray[np.uint32], NDArray[np.int_]]:
        """Each edge's check and bit."""
        degrees = np.diff(np.frombuffer(self._checks[2], np.intp)).astype(int)
        return np.frombuffer(self._checks[3], np.uint32), np.arange(self.bit_count).repeat(degrees)

    def _syndromes_of(self, vectors: Array) -> NDArray[np.uint8]:
        bits = _arrays.checked_shots(vectors, self.bit_count, 0, bit_packed=False)
        edge_checks, edge_bits = self._edges
        rows, edges = np.nonzero(bits[:, edge_bits])
        syndromes = np.zeros((len(bits), self.check_count), np.uint8)
        np.bitwise_xor.at(syndromes, (rows, edge_checks[edges]), np.uint8(1))
        return syndromes

    def decode(self, input_vector: Array) -> NDArray[Any]:
        """Returns a 0 or 1 for each bit, in the input's dtype: the errors, or the codeword."""
        vector = np.ascontiguousarray(input_vector)
        if not self._is_received(len(vector)):
            return self._decode(vector)
        errors = self._decode(self._syndromes_of([vector])[0], vector.copy())
        return np.asarray(errors != vector, vector.dtype)

    def decode_batch(self, input_vectors: Array) -> NDArray[np.uint8]:
        """Decodes each row as `decode` would, on all cores or a GPU. No attribute changes."""
        vectors = _arrays.numbers(input_vectors, "input_vectors")
        if vectors.ndim != 2 or not self._is_received(vectors.shape[1]):
            return super().decode_batch(vectors)
        return super().decode_batch(self._syndromes_of(vectors)) ^ vectors.astype(np.uint8)


class bp_decoder(BpDecoder):
    """`BpDecoder`, with the arguments of ldpc's version 1."""

    def __init__(
        self,
        parity_check_matrix: Array,
        error_rate: float | None = None,
        max_iter: int = 0,
        bp_method: str | int = "ps",
        ms_scaling_factor: float = 1.0,
        channel_probs: Any = None,
        input_vector_type: str | int = "auto",
        **settings: Any,
    ) -> None:
        super().__init__(
            parity_check_matrix,
            error_rate=error_rate,
            max_iter=int(max_iter),
            bp_method=bp_method,
            ms_scaling_factor=ms_scaling_factor,
            channel_probs=channel_probs,
            input_vector_type=str(input_vector_type),
            **settings,
        )
