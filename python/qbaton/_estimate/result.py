"""What `estimate` returns. This module needs neither SciPy nor sinter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Rate:
    """Failures per kept shot, with a 95% interval."""

    rate: float
    low: float
    high: float
    noise: float
    """The multiple of the task's noise that the shots have. The decoder is always the task's."""
    method: str
    """How the rate was found: "sampling", "splitting", "spectrum" or "extrapolation"."""

    def __str__(self) -> str:
        return f"{self.rate:.3g} (95%: {self.low:.3g} to {self.high:.3g}), by {self.method}"


@dataclass(frozen=True, kw_only=True)
class Estimate(Rate):
    """The rate at the task's own noise, and all that supports it."""

    doubts: list[str]
    """Why the rate may be wrong, in words. If there are any, do not quote the interval."""
    levels: list[Rate]
    """The rates that splitting passed on its way, from the highest noise down to the task's."""
    samples: list[Rate]
    """The levels at which failures were also sampled directly, likewise."""
    spectrum: list[Rate]
    """The independent estimate at each level, from shots with fixed numbers of faults."""
    lightest: list[tuple[int, ...]]
    """The smallest failing sets of errors that were found, in order of size and of probability."""
    decoder: str
    metadata: Any
    walkers: int
    """The number that have walked down, in all passes together."""
    seconds: float
    """The time of those passes."""

    def __str__(self) -> str:
        lines = [f"{self.decoder} fails at a rate of {super().__str__()}"]
        lines += [f"DOUBTFUL: {doubt}" for doubt in self.doubts]
        walked = {level.noise: level for level in self.levels}
        if self.samples and (check := self.samples[-1]).noise in walked and len(walked) > 1:
            lines += [f"At {check.noise:.3g} times the noise: {check}; {walked[check.noise]}"]
        if self.spectrum:
            lines += [f"From the failure spectrum: {self.spectrum[-1]}"]
        if self.lightest:
            lines += [f"The lightest failing set found has the errors {list(self.lightest[0])}"]
        return "\n".join(lines)
