"""Reads matrices, shots and parameters as tridec does, and converts them for qbaton."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import qbaton
from qbaton._arrays import warn_of_index_lists
from qbaton._columns import binary
from qbaton._options import OPTIONS
from qbaton.adapters import RELAY_DEFAULTS

_SMALLEST_PRIOR = 1e-12
# These parameters tune tridec's kernels. They are accepted, and have no effect here.
_IGNORED = "block_s", "block", "num_warps"
RELAY_PARAMETERS = {*RELAY_DEFAULTS, "alpha", "gamma_seed", "early_exit", *_IGNORED}


class Model(NamedTuple):
    checks: Any
    priors: NDArray[np.float64]
    observables: Any

    def decoder(self, **options: Any) -> qbaton.Decoder:
        return qbaton.from_matrices(*self, **options)


def model_of(H: Any, priors: ArrayLike, observables: Any) -> Model:
    for name, matrix in ("H", H), ("observables", observables):
        if isinstance(matrix, list | np.ndarray):
            warn_of_index_lists(np.asarray(matrix), name)
    checks, flat = binary(H), np.asarray(priors, np.float64).ravel()
    if len(flat) != checks.shape[1]:
        raise ValueError(f"priors has length {len(flat)}, but H has {checks.shape[1]} columns")
    clipped = flat.clip(_SMALLEST_PRIOR, 1 - _SMALLEST_PRIOR)
    return Model(checks, clipped, None if observables is None else binary(observables))


def shots_of(detection_events: ArrayLike, modulo_2: bool = False) -> NDArray[np.bool_]:
    events = np.atleast_2d(detection_events)
    return np.asarray(events % 2 if modulo_2 and events.dtype != bool else events, bool)


def precision_of(dtype: object) -> str:
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    *others, last = choices = OPTIONS["precision"].choices
    if name not in choices:
        raise ValueError(f"dtype must be {', '.join(others)} or {last}, not {dtype!r}")
    return name


def _message_scale_option(name: str, value: float) -> dict[str, float]:
    # 0 is refused because qbaton would read it as a scale that grows with the iterations.
    if not 0 < value <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1, not {value}")
    return {name: float(value)}


def bp_options(max_iter: int, ms_scaling_factor: float) -> dict[str, Any]:
    scale = _message_scale_option("ms_scaling_factor", ms_scaling_factor)
    return {"algorithm": "bp", "early_exit": False, "max_iter": int(max_iter), **scale}


def relay_options(params: dict[str, Any], megakernel: bool = True) -> dict[str, Any]:
    if unknown := params.keys() - RELAY_PARAMETERS:
        raise TypeError(f"unknown relay parameter {min(unknown)!r}")
    options: dict[str, Any] = {
        name: params.get(name, default) for name, default in RELAY_DEFAULTS.items()
    }
    for name in "pre_iter", "num_sets", "set_max_iter", "stop_nconv":
        options[name] = int(options[name])
    # tridec's megakernel runs every leg if early_exit is false. Its two-kernel decoder does so if
    # stopping_criterion is anything but "nconv".
    criterion = options.pop("stopping_criterion")
    if not (params.get("early_exit", True) if megakernel else criterion == "nconv"):
        del options["stop_nconv"]
        options["stopping_criterion"] = "all"
    seed = int(params.get("gamma_seed", 12345))
    return {**options, **_message_scale_option("alpha", params.get("alpha", 1.0)), "seed": seed}
