"""Encodes options for the C library, and asks the library what each option means.

Options are declared only in src/api/option_table.c. Python code that needs a fact about an option
takes that fact from `OPTIONS` or `resolve`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from qbaton import _arrays, _native


class Option(NamedTuple):
    """The facts about an option that do not depend on the values of other options."""

    subject: _native.Subject
    """The part of the decoder that the option controls."""
    choices: list[str]
    """The words that the option accepts. The list is empty unless the option is a choice."""
    is_table: bool
    is_whole: bool
    lowest: float
    """The lower limit on each number in the option's value, if the value consists of numbers."""
    highest: float
    """The upper limit on each such number."""


class Setting(NamedTuple):
    """An option's state under one set of options."""

    value: Any
    """The value in force, in one form however the user wrote it. A table is bytes of doubles."""
    default: Any
    """The default under the chosen algorithm and preset, or None."""
    is_set: bool
    """Whether the user set the option, under its own name or an alias."""
    affects_answers: bool
    """Whether the option's value can change a decoder's answer, given the other options."""


OPTIONS = {row[0]: Option(*row[1:]) for row in _native.option_table()}
NAMES = tuple(OPTIONS)
ALGORITHMS = OPTIONS["algorithm"].choices


def without_none(options: Mapping[str, Any]) -> dict[str, Any]:
    """Drops the options that are None, since None asks for the default.

    An unknown name is kept even so, in order that the C library reports the mistake.
    """
    return {k: v for k, v in options.items() if v is not None or k not in OPTIONS}


def encode(**options: Any) -> tuple[_native.Option, ...]:
    """Converts the options to the form that the extension module takes, and that pickles store."""
    return tuple(_encode_one(name, value) for name, value in without_none(options).items())


def _encode_one(name: str, value: Any) -> _native.Option:
    array = np.asarray(value)
    if name == "detector_rounds" and array.ndim == 1:
        array = array[np.newaxis]
    if array.ndim == 2:
        table = _arrays.numbers(array, name).astype(np.float64)
        return name, table.tobytes(), table.shape[0], table.shape[1]
    items = array.ravel().tolist()
    if name in OPTIONS and OPTIONS[name].is_whole:
        items = map(_arrays.int_if_whole, items)  # A large float's own text is rounded.
    return name, ",".join(map(str, items))


def resolve(**options: Any) -> dict[str, Setting]:
    """Returns the state of every option that the chosen algorithm has, by name.

    Invalid options raise the same exception as they would in `from_dem`, so callers also use this
    function to check options before any decoder is made.
    """
    return settings_of(encode(**options))


def settings_of(encoded: tuple[_native.Option, ...]) -> dict[str, Setting]:
    """Like `resolve`, for options that are already encoded."""
    return {row[0]: Setting(*row[1:]) for row in _native.resolve_options(encoded)}


def implied_auto_version(settings: Mapping[str, Setting]) -> dict[str, Any]:
    """The option to add, if any, so that stored options keep the rules that preset auto has now."""
    version = settings.get("auto_version")
    if version is None or version.is_set or not version.affects_answers:
        return {}
    return {"auto_version": version.value}


def for_algorithm(algorithm: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out the options that only other algorithms have."""
    own = resolve(algorithm=algorithm)
    return {name: value for name, value in options.items() if name in own or name not in OPTIONS}


def for_json(options: Mapping[str, Any]) -> dict[str, Any]:
    """Turns NumPy's arrays and scalars into lists and numbers."""
    return {k: v.tolist() if hasattr(v, "tolist") else v for k, v in options.items()}
