"""Translates tridec's names for back ends and devices into qbaton's options."""

from __future__ import annotations

import importlib.util
import re
import sys
from typing import Any, NamedTuple

import qbaton
from qbaton import _native, _options

_QBATON_BACKENDS = [name for name in _options.OPTIONS["backend"].choices if name != "auto"]


def available_backends() -> list[str]:
    """Lists the back ends that can run on this machine, by tridec's names.

    As in tridec, "torch" is listed only if torch is installed, although here it works without.
    """
    gpu = ["metal" if sys.platform == "darwin" else "triton"] if _native.first_gpu_backend() else []
    return gpu + ["torch"] * bool(importlib.util.find_spec("torch")) + ["numpy"]


def resolve_backend(backend: str = "auto") -> str:
    """Returns the name that a decoder made with `backend` reports. qbaton's names work too."""
    if backend in ("torch", "numpy", *_QBATON_BACKENDS):
        return backend
    if backend not in ("auto", "triton", "metal"):
        names = ", ".join(["auto", "triton", "metal", "torch", "numpy", *_QBATON_BACKENDS])
        raise ValueError(f"unknown backend {backend!r}; the names are {names}")
    first = available_backends()[0]
    if backend == "auto" or first in (backend, "metal"):
        return first
    needs = "an Apple GPU, though not triton-msl" if backend == "metal" else "a GPU"
    raise qbaton.BackendError(f"backend {backend} needs {needs}; `qbaton info` lists the devices")


class Place(NamedTuple):
    """Where a decoder runs."""

    backend: str  # The back end and the device have tridec's names, which the decoder reports.
    device: str
    options: dict[str, Any]  # These options make qbaton run there.


def _qbaton_backend(backend: str, kind: str | None) -> str:
    """Chooses qbaton's back end. `kind` is "cpu", "cuda" or "mps", or None without a device."""
    if backend in ("numpy", "cpu", "reference") and kind in ("cuda", "mps"):
        raise ValueError(f"backend {backend} cannot use device {kind}")
    if backend in _QBATON_BACKENDS:
        return backend
    # Backend "metal" runs on the GPU even with device "cpu", because that is the device on which
    # tridec keeps the arrays for its Metal kernels.
    if backend == "numpy" or (kind == "cpu" and backend in ("auto", "torch")):
        return "cpu"
    if kind is None and backend in ("auto", "torch"):
        return "auto"
    if gpu := _native.first_gpu_backend():
        return gpu
    raise qbaton.BackendError(f"device {kind} needs a GPU; `qbaton info` lists the devices")


def place_of(backend: str, device: object) -> Place:
    device = f"cuda:{device}" if isinstance(device, int) else device
    named = re.fullmatch(r"(cpu|cuda|mps)(?::([0-9]+))?", str(device))
    if device is not None and not named:
        raise ValueError(f"device must be like cpu, cuda or cuda:1, not {device!r}")
    kind, index = named.groups() if named else (None, None)
    resolved = "numpy" if (backend, kind) == ("auto", "cpu") else resolve_backend(backend)
    chosen = _qbaton_backend(backend, kind)
    if device is None:
        on_gpu = chosen in ("cuda", "opencl") or (chosen == "auto" and _native.first_gpu_backend())
        device = "cuda" if on_gpu and resolved != "metal" else "cpu"
    return Place(resolved, str(device), {"backend": chosen, "device": index})
