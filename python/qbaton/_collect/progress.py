"""The progress bar of `collect`."""

from __future__ import annotations

import collections
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qbaton._collect.tally import Tally


def _figures(tally: Tally) -> dict[str, int]:
    left = tally.shots_left()
    return {
        "shots": tally.account.shots,
        "errors": tally.account.errors,
        "left": 0 if math.isinf(left) else int(left),
        "unbounded": math.isinf(left),
        "finished": not left,
    }


class Progress:
    """Shows sums over all tasks on a tqdm bar. An update visits only the task that has changed."""

    def __init__(self, bar: Any, tallies: list[Tally]) -> None:
        self._bar = bar
        self._figures = {tally: _figures(tally) for tally in tallies}
        self._sums: collections.Counter[str] = collections.Counter()
        for figures in self._figures.values():
            self._sums.update(figures)

    def update(self, tally: Tally) -> None:
        sums, bar = self._sums, self._bar
        sums.subtract(self._figures[tally])
        self._figures[tally] = _figures(tally)
        sums.update(self._figures[tally])
        bar.total = None if sums["unbounded"] else sums["shots"] + sums["left"]
        tasks = f"{sums['finished']:d} of {len(self._figures)}"
        bar.set_postfix(errors=sums["errors"], tasks=tasks, refresh=False)
        bar.update(sums["shots"] - bar.n)
