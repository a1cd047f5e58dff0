"""ldpc's settings, which are arguments and attributes alike, and the spellings that it accepts."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Real
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from qbaton._arrays import Array, integer, numbers

if TYPE_CHECKING:
    from qbaton.ldpc._base import BpDecoderBase

_Value = TypeVar("_Value")
_Reader: TypeAlias = Callable[[str, Any], _Value]


class Setting(Generic[_Value]):
    """An attribute of a decoder. `read` takes its name and a value, and returns the checked one."""

    def __init__(self, read: _Reader[_Value]) -> None:
        self._read = read

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, decoder: BpDecoderBase | None, owner: type) -> _Value:
        value: _Value = self if decoder is None else decoder._settings[self._name]  # type: ignore[assignment]
        return value

    def __set__(self, decoder: BpDecoderBase, value: Any) -> None:
        decoder._change(**{self._name: self._read(self._name, value)})


def lacking(what: str) -> NotImplementedError:
    return NotImplementedError(f"qbaton.ldpc does not have {what}; see docs/ldpc.md")


def word(meanings: dict[str, str], lacked: str = "") -> _Reader[str]:
    """`meanings` maps each word that ldpc reports to its other spellings, joined by commas."""
    known = {
        spelling.lower(): meaning
        for meaning, others in meanings.items()
        for spelling in (meaning, *others.split(","))
    }

    def read(name: str, value: Any) -> str:
        spelling = str(value).strip().lower()
        if spelling and spelling in lacked.split(","):
            raise lacking(f"{name}={value!r}")
        if spelling not in known:
            raise ValueError(f"{name} must be one of {', '.join(meanings)}, not {value!r}")
        return known[spelling]

    return read


def at_least(lowest: int) -> _Reader[int]:
    def read(name: str, value: Any) -> int:
        if (number := integer(name, value)) < lowest:
            raise ValueError(f"{name} must be at least {lowest}, not {value}")
        return number

    return read


def real(name: str, value: Any) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def checked_order(value: Array, bits: int) -> NDArray[np.int_]:
    order = numbers(value, "serial_schedule_order")
    if order.ndim != 1 or not np.array_equal(np.sort(order), np.arange(bits)):
        raise ValueError(f"serial_schedule_order must list each bit from 0 to {bits - 1} once")
    return order.astype(int)


def only(supported: _Value) -> _Reader[_Value]:
    def read(name: str, value: Any) -> _Value:
        if value != supported:
            raise lacking(f"{name}={value!r}, only {supported!r}")
        return supported

    return read
