"""One task's ranges, from their handing out to their place in the totals."""

from __future__ import annotations

import math

import sinter

from qbaton._collect.ledger import Ledger, anonymous_stats, seed_key
from qbaton._collect.ranges import Pace
from qbaton._collect.tasks import Task
from qbaton._decoder import Counts

_RANGE_SECONDS = 10


class Tally:
    """Ranges count in order, so what is saved is always a seed's first so many shots."""

    def __init__(self, task: Task, seed: int, ledger: Ledger | None) -> None:
        self.task, self._key, self._ledger = task, seed_key(seed), ledger
        self._pace = Pace(_RANGE_SECONDS)
        saved = ledger.totals.get(task.strong_id) if ledger else None
        self.total = self._named(sinter.AnonTaskStats()) if saved is None else saved
        self._handed_out: int = self._counted
        self._early: dict[int, tuple[Counts, float]] = {}

    @property
    def _counted(self) -> int:
        return int(self.total.custom_counts[self._key])

    def _named(self, stats: sinter.AnonTaskStats) -> sinter.TaskStats:
        task = self.task
        return sinter.TaskStats(
            strong_id=task.strong_id,
            decoder=task.decoder,
            json_metadata=task.metadata,
            **vars(stats),
        )

    def shots_left(self) -> float:
        """With max_errors, a slightly generous estimate."""
        total, task = self.total, self.task
        left = math.inf if task.max_shots is None else max(0, task.max_shots - total.shots)
        if task.max_errors is None:
            return left
        missing = max(0, task.max_errors - total.errors)
        if missing and not total.errors:
            return left
        return min(left, missing and math.ceil(1.1 * (missing + 2) * total.shots / total.errors))

    def next_range(self) -> tuple[int, int] | None:
        """Its first shot and its length, unless enough shots are on their way."""
        first = self._handed_out
        shots = int(min(self._pace.shots, self.shots_left() - (first - self._counted)))
        if shots <= 0:
            return None
        self._handed_out += shots
        return first, shots

    def receive(self, first: int, counts: Counts, seconds: float) -> None:
        self._pace.observe(counts.shots, seconds)
        self._early[first] = counts, seconds
        while self._counted in self._early:
            counts, seconds = self._early.pop(self._counted)
            row = self._named(anonymous_stats(counts, seconds, **{self._key: counts.shots}))
            if self._ledger:
                self._ledger.append(row)
            self.total += row
