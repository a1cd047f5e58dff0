"""From tridec's back ends and devices to qbaton's."""

from __future__ import annotations

import importlib.util
import re
import sys
from typing import Any, NamedTuple

import qbaton
from qbaton import _native

_OWN_BACKENDS = "cuda", "opencl", "cpu", "reference"


def _gpu_backend() -> str | None:
    return next((name for name in ("cuda", "opencl") if _native.has_usable_gpu(name)), None)


def available_backends() -> list[str]:
    """tridec's names for what can run here. "torch" is listed as in tridec, but always works."""
    gpu = ["metal" if sys.platform == "darwin" else "triton"] if _gpu_backend() else []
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


def place_of(backend: str, device: object) -> Place:
    device = f"cuda:{device}" if isinstance(device, int) else device
    named = re.fullmatch(r"(cpu|cuda|mps)(?::([0-9]+))?", str(device))
    if device is not None and not named:
        raise ValueError(f"device must be like cpu, cuda or cuda:1, not {device!r}")
    kind, index = named.groups() if named else (None, None)
    resolved = "numpy" if (backend, kind) == ("auto", "cpu") else resolve_backend(backend)
    if kind in ("cuda", "mps") and resolved in ("numpy", "cpu", "reference"):
        if backend != "auto":
            raise ValueError(f"backend {backend} cannot use device {device}")
        resolved = "torch"
    if resolved in _OWN_BACKENDS:
        own, on_gpu = resolved, resolved in ("cuda", "opencl")
    # tridec's Metal kernels take their arrays on device "cpu".
    elif backend == "numpy" or (kind == "cpu" and backend in ("auto", "torch")):
        own, on_gpu, index = "cpu", False, None
    elif (gpu := _gpu_backend()) or kind is None:
        # "auto" can still tell why it passes over a GPU.
        own, on_gpu = gpu if gpu and (backend != "auto" or kind) else "auto", gpu is not None
    else:
        raise qbaton.BackendError(f"device {device} needs a GPU; `qbaton info` lists the devices")
    usual = "cuda" if on_gpu and resolved != "metal" else "cpu"
    return Place(
        resolved, usual if device is None else str(device), {"backend": own, "device": index}
    )
