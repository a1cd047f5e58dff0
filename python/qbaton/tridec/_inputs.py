"""tridec's reading of matrices, shots and Relay-BP's parameters."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

import qbaton
from qbaton.adapters import RELAY_DEFAULTS

_SMALLEST_PRIOR = 1e-12
_IGNORED = "block_s", "block", "num_warps"
RELAY_PARAMETERS = {*RELAY_DEFAULTS, "alpha", "gamma_seed", "early_exit", *_IGNORED}


class Model(NamedTuple):
    checks: Any
    priors: NDArray[np.float64]
    observables: Any

    def decoder(self, **options: Any) -> qbaton.Decoder:
        return qbaton.from_matrices(*self, **options)


def _binary(matrix: Any) -> Any:
    result = scipy.sparse.csr_matrix(matrix).astype(np.uint8)
    result.sum_duplicates()
    result.data %= 2
    result.eliminate_zeros()
    return result


def model_of(H: Any, priors: ArrayLike, observables: Any) -> Model:
    checks, clipped = _binary(H), np.clip(np.ravel(priors), _SMALLEST_PRIOR, 1 - _SMALLEST_PRIOR)
    if len(clipped) != checks.shape[1]:
        raise ValueError(f"priors has length {len(clipped)}, but H has {checks.shape[1]} columns")
    return Model(
        checks, clipped.astype(np.float64), None if observables is None else _binary(observables)
    )


def shots_of(detection_events: ArrayLike, modulo_2: bool = False) -> NDArray[np.bool_]:
    events = np.atleast_2d(detection_events)
    return np.asarray(events % 2 if modulo_2 and events.dtype != bool else events, bool)


def precision_of(dtype: object) -> str:
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    if name not in ("fixed", "float32", "float64"):
        raise ValueError(f"dtype must be fixed, float32 or float64, not {dtype!r}")
    return name


def bp_options(max_iter: int, ms_scaling_factor: float) -> dict[str, Any]:
    return {
        "algorithm": "bp",
        "early_exit": False,
        "max_iter": max_iter,
        "alpha": ms_scaling_factor,
    }


def relay_options(params: dict[str, Any]) -> dict[str, Any]:
    if unknown := params.keys() - RELAY_PARAMETERS:
        raise TypeError(f"unknown relay parameter {min(unknown)!r}")
    options = {name: params.get(name, default) for name, default in RELAY_DEFAULTS.items()}
    if not params.get("early_exit", True):
        options["stopping_criterion"] = "all"
    if options["stopping_criterion"] != "nconv":
        del options["stop_nconv"]
    return options | {"alpha": params.get("alpha", 1.0), "seed": params.get("gamma_seed", 12345)}
