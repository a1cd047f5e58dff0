"""Shots and results that stay on the GPU, as torch tensors or CuPy arrays.

The library that made the shots' array also allocates the results, and packs and unpacks the bits.
The extension module borrows the arrays' memory through DLPack, in python/native/arrays.c.
"""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from qbaton import _arrays, _native
from qbaton._errors import BackendError

# qbaton works in CUDA's legacy default stream, which the array API standard numbers 1. When
# `__dlpack__` is given this number, it makes that stream wait for the array's pending work.
_LEGACY_DEFAULT_STREAM = 1


def _memory_kind(array: Any) -> str:
    return _native.memory_kind(array.__dlpack_device__()[0])


def is_on_gpu(array: object) -> bool:
    if type(array) is np.ndarray:  # Asking the array would show in the time of a one-shot call.
        return False
    return hasattr(array, "__dlpack_device__") and _memory_kind(array) != "host"


class GpuArrays:
    """The array operations of `_arrays.HostArrays`, done on the GPU that holds `shots`."""

    on_device = True

    def __init__(self, shots: Any, backend: str) -> None:
        if backend != "cuda" or _memory_kind(shots) != "cuda":
            raise BackendError(
                f"shots on a GPU need backend cuda and a CUDA array, but the backend is {backend} "
                f"and the shots are on {shots.device}; copy them to the host"
            )
        self._device = shots.device
        self._torch: Any = _library_of(shots, "torch", "Tensor")
        self._cupy: Any = _library_of(shots, "cupy", "ndarray")
        if not (self._torch or self._cupy):
            raise TypeError(
                f"shots on a GPU must be a torch tensor or a CuPy array, not {type(shots).__name__}"
                ": torch.from_dlpack and cupy.from_dlpack make one without a copy"
            )

    def device(self) -> AbstractContextManager[Any]:
        scope: AbstractContextManager[Any] = (
            self._torch.cuda.device(self._device) if self._torch else self._device
        )
        return scope

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        if dtype == "uint32":
            dtype = "int32"  # torch has few operations on uint32, and every count fits in 31 bits.
        if self._torch:
            return self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=self._device)
        return self._cupy.empty(shape, dtype)

    def flags(self, shots: int) -> Any:
        return self.empty((shots,), "bool")

    def count_unset(self, flags: Any) -> int:
        return len(flags) - int(flags.sum())

    def packed_shots(self, shots: Any, detectors: int, observables: int, bit_packed: bool) -> Any:
        shots = _arrays.shaped_shots(shots, detectors, observables, bit_packed)
        values = self.empty(shots.shape, "uint8")
        values[...] = shots
        # An entry that the conversion to uint8 changed was not a byte.
        wrong = values != shots if bit_packed else (values != shots) | (values > 1)
        if wrong.any():
            values[...] = wrong  # torch has no argmax for bool, so the mask is copied into bytes.
            row, column = divmod(int(values.argmax()), shots.shape[1])
            raise _arrays.bad_shot_error(row, column, shots[row, column].item(), bit_packed)
        if bit_packed:
            return values
        packed = self.empty((len(shots), _arrays.packed_bytes(detectors)), "uint8")
        packed[...] = values[:, ::8]
        for bit in range(1, 8):
            part = values[:, bit::8]
            packed[:, : part.shape[1]] |= part << bit
        return packed

    def reals(self, values: Any, name: str) -> Any:
        """`values` may be on the host, or be the other library's array."""
        if not is_on_gpu(values):
            values = _arrays.HostArrays().reals(values, name)
        if "complex" in str(values.dtype):
            raise TypeError(f"{name} must be an array of real numbers, not of {values.dtype}")
        dtype = "float32" if str(values.dtype).endswith("float32") else "float64"
        if not self._torch:
            return self._cupy.ascontiguousarray(self._cupy.asarray(values, dtype))
        array = self._torch.as_tensor(values, device=self._device).detach()
        return array.to(getattr(self._torch, dtype)).contiguous()

    def unpack(self, packed: Any, bits: int) -> Any:
        rows = self.empty((len(packed), bits), "uint8")
        for bit in range(8):
            part = rows[:, bit::8]
            part[...] = packed[:, : part.shape[1]] >> bit & 1
        return rows

    def share(self, array: Any) -> Any:
        return array.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)


def _library_of(array: object, name: str, array_type: str) -> object:
    """Returns the module `name` if `array` is of that module's `array_type`, and otherwise None.

    Nothing is imported: a module that the user has not imported cannot have made the array.
    """
    library = sys.modules.get(name)
    return library if library and isinstance(array, getattr(library, array_type)) else None
