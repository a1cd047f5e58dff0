"""Writes a model's numbers in the same way on every processor.

stim prints as many digits as a `long double` holds, and ids are hashes of the printed text.
"""

from __future__ import annotations

import array
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import stim

# The groups are an instruction's name with its tag, which may hold parentheses, and its arguments.
_INSTRUCTION = re.compile(r"^( *\w+(?:\[[^\]\n]*\])?)\(([^)]*)\)", re.MULTILINE)


class Texts(NamedTuple):
    """A model as stim prints it on each kind of processor, and with its numbers rounded.

    On Arm, stim computes a circuit's probabilities with fused multiply-adds, so their last bits
    vary by processor too. The text `rounded` has single precision, which hides that difference.
    """

    x86: str
    arm_linux: str
    apple_silicon: str
    rounded: str


def _numbers_of(dem: stim.DetectorErrorModel) -> Iterator[float]:
    """Yields the instructions' exact arguments in order. Sixteen printed digits are not exact."""
    for item in dem:
        is_block = isinstance(item, stim.DemRepeatBlock)
        yield from _numbers_of(item.body_copy()) if is_block else item.args_copy()


def texts_of(model: stim.DetectorErrorModel | str) -> Texts:
    """Returns a model's texts. A string stands for a model that stim refuses, and stays as is."""
    if isinstance(model, str):
        return Texts(model, model, model, model)
    template = _INSTRUCTION.sub(
        lambda found: f"{found[1]}({', '.join(['%s'] * (found[2].count(',') + 1))})",
        str(model).replace("%", "%%"),
    )

    def text(numbers: Iterable[float], digits: int) -> str:
        return template % tuple(f"{number:.{digits}g}" for number in numbers)

    exact = list(_numbers_of(model))
    return Texts(
        x86=text(exact, 19),
        arm_linux=text(exact, 34),
        apple_silicon=text(exact, 16),
        rounded=text(array.array("f", exact), 9),
    )
