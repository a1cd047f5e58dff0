"""Options on their way to the C library, which knows them and checks them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from qbaton import _arrays, _native

NAMES = tuple(_native.check_options(()))


def encode(**options: Any) -> tuple[_native.Option, ...]:
    """None means the default. Under an unknown name it is passed on, to be refused."""
    return tuple(_spell(k, v) for k, v in options.items() if v is not None or k not in NAMES)


def algorithm_of(options: Mapping[str, Any]) -> str:
    return str(options.get("algorithm") or defaults_under()["algorithm"]).strip().lower()


def _spell(name: str, value: Any) -> _native.Option:
    array = np.asarray(value)
    if array.ndim == 2:
        table = _arrays.numbers(array, name).astype(np.float64)
        return name, table.tobytes(), table.shape[0], table.shape[1]
    return name, ",".join(map(str, array.ravel().tolist()))


def for_json(options: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v.tolist() if hasattr(v, "tolist") else v for k, v in options.items()}


def defaults_under(**options: Any) -> dict[str, str]:
    """As text, for those that the chosen algorithm has. Raises if the options are refused."""
    known = _native.check_options(encode(**options))
    return {name: text for name, (included, text) in known.items() if included and text is not None}


def those_of(algorithm: str, options: dict[str, Any]) -> dict[str, Any]:
    """Leaves out the options that only other algorithms have."""
    known = _native.check_options(encode(algorithm=algorithm))
    return {name: value for name, value in options.items() if name not in known or known[name][0]}
