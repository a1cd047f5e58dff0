"""Encodes options for the C library, and asks it what they mean.

Options are declared in src/api/option_table.c alone. Code that needs a fact about one takes it from
`OPTIONS` or `resolve`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from qbaton import _arrays, _native


class Option(NamedTuple):
    """What is true of an option whatever the other options are."""

    subject: _native.Subject
    """The part of the decoder that it controls."""
    choices: list[str]
    """The words that it accepts, if it is a choice."""
    is_table: bool
    lowest: float
    """The lower limit on each number in the option's value, if the value consists of numbers."""
    highest: float
    """The upper limit on each such number."""


class Setting(NamedTuple):
    """An option's state under one set of options."""

    value: Any
    """The value in force, the same however the user spelt it. A table is its doubles as bytes."""
    default: Any
    """The default under the chosen algorithm and preset, or None."""
    is_set: bool
    """Whether the user set it, under its own name or an alias."""
    affects_answers: bool


OPTIONS = {row[0]: Option(*row[1:]) for row in _native.option_table()}
NAMES = tuple(OPTIONS)
ALGORITHMS = OPTIONS["algorithm"].choices


def without_defaults(options: Mapping[str, Any]) -> dict[str, Any]:
    """Drops the options that are None. An unknown name is kept, so that the library refuses it."""
    return {k: v for k, v in options.items() if v is not None or k not in OPTIONS}


def encode(**options: Any) -> tuple[_native.Option, ...]:
    """The options in the form that the extension module takes, and that pickles store."""
    return tuple(_encode_one(name, value) for name, value in without_defaults(options).items())


def _encode_one(name: str, value: Any) -> _native.Option:
    array = np.asarray(value)
    if array.ndim == 2:
        table = _arrays.numbers(array, name).astype(np.float64)
        return name, table.tobytes(), table.shape[0], table.shape[1]
    return name, ",".join(map(str, array.ravel().tolist()))


def resolve(**options: Any) -> dict[str, Setting]:
    """Every option of the chosen algorithm, by name. Raises if the library refuses the options."""
    return {row[0]: Setting(*row[1:]) for row in _native.resolve_options(encode(**options))}


def for_algorithm(algorithm: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out the options that only other algorithms have."""
    own = resolve(algorithm=algorithm)
    return {name: value for name, value in options.items() if name in own or name not in OPTIONS}


def for_json(options: Mapping[str, Any]) -> dict[str, Any]:
    """Turns NumPy's arrays and scalars into lists and numbers."""
    return {k: v.tolist() if hasattr(v, "tolist") else v for k, v in options.items()}
