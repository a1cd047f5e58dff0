"""One task's ranges, from their handing out to their place in the totals."""

from __future__ import annotations

import collections
import math

import sinter

from qbaton._collect.ledger import Ledger
from qbaton._collect.ranges import Pace
from qbaton._collect.tasks import Task
from qbaton._decoder import Counts

_RANGE_SECONDS = 10
# Custom counts, which stay right when rows are combined: how far a seed's shots are taken, and how
# often they were begun.
_SHOTS_OF, _STARTS_OF = "shots_of_seed_", "starts_of_seed_"


def anonymous_stats(counts: Counts, seconds: float, **more: int) -> sinter.AnonTaskStats:
    custom = {"unconverged": counts.unconverged, "unconverged_errors": counts.unconverged_failures}
    return sinter.AnonTaskStats(
        shots=counts.shots,
        errors=counts.failures,
        seconds=seconds,
        custom_counts=+collections.Counter(custom | more),
    )


class Tally:
    """Ranges count in order, so what is saved is always a seed's first so many shots."""

    def __init__(self, task: Task, seed: int, ledger: Ledger | None) -> None:
        self.task, self._seed, self._ledger = task, seed, ledger
        self._pace = Pace(_RANGE_SECONDS)
        saved = ledger.totals.get(task.strong_id) if ledger else None
        self.total = self._named(sinter.AnonTaskStats()) if saved is None else saved
        for key, count in self.total.custom_counts.items():
            if key.startswith(_STARTS_OF) and count > 1:
                raise ValueError(
                    f"the file holds the shots of seed {key.removeprefix(_STARTS_OF)} twice for "
                    f"the task {task.metadata}: runs that are combined need different seeds"
                )
        self._handed_out: int = self._counted
        self._early: dict[int, tuple[Counts, float]] = {}

    @property
    def _counted(self) -> int:
        return int(self.total.custom_counts[f"{_SHOTS_OF}{self._seed}"])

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
            marks = {_SHOTS_OF: counts.shots, _STARTS_OF: int(not self._counted)}
            custom = {f"{name}{self._seed}": count for name, count in marks.items()}
            row = self._named(anonymous_stats(counts, seconds, **custom))
            if self._ledger:
                self._ledger.append(row)
            self.total += row
