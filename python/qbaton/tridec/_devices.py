"""From tridec's back ends and devices to qbaton's."""

from __future__ import annotations

import importlib.util
import re
import sys
from typing import Any, NamedTuple

import qbaton
from qbaton import _native, _options

_OWN_BACKENDS = [name for name in _options.OPTIONS["backend"].choices if name != "auto"]


def available_backends() -> list[str]:
    """tridec's names for what can run here. "torch" is listed as in tridec, but always works."""
    gpu = ["metal" if sys.platform == "darwin" else "triton"] if _native.first_gpu_backend() else []
    return gpu + ["torch"] * bool(importlib.util.find_spec("torch")) + ["numpy"]


def resolve_backend(backend: str = "auto") -> str:
    """The name that a decoder made with this one reports. qbaton's own names are taken too."""
    if backend in ("torch", "numpy", *_OWN_BACKENDS):
        return backend
    if backend not in ("auto", "triton", "metal"):
        names = ", ".join(["auto", "triton", "metal", "torch", "numpy", *_OWN_BACKENDS])
        raise ValueError(f"unknown backend {backend!r}; the names are {names}")
    first = available_backends()[0]
    if backend == "auto" or first in (backend, "metal"):
        return first
    needs = "an Apple GPU, though not triton-msl" if backend == "metal" else "a GPU"
    raise qbaton.BackendError(f"backend {backend} needs {needs}; `qbaton info` lists the devices")


class Place(NamedTuple):
    backend: str  # tridec's names,
    device: str
    options: dict[str, Any]  # and qbaton's.


def _own_backend(backend: str, kind: str | None) -> str:
    """`kind` is the device's, if one was named."""
    if backend in ("numpy", "cpu", "reference") and kind in ("cuda", "mps"):
        raise ValueError(f"backend {backend} cannot use device {kind}")
    if backend in _OWN_BACKENDS:
        return backend
    # "metal" is not among these, since tridec gives its kernels their arrays on device "cpu".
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
    own = _own_backend(backend, kind)
    if device is None:
        on_gpu = own in ("cuda", "opencl") or (own == "auto" and _native.first_gpu_backend())
        device = "cuda" if on_gpu and resolved != "metal" else "cpu"
    return Place(resolved, str(device), {"backend": own, "device": index})
