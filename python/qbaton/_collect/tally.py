"""Splits one task's shots into ranges, and adds the ranges' results to the task's totals."""

from __future__ import annotations

import collections
import math

import sinter

from qbaton._collect.ledger import Ledger
from qbaton._collect.ranges import RangeSizer
from qbaton._collect.tasks import Task
from qbaton._decoder import Counts

_RANGE_SECONDS = 10
# Each row has custom counts that are named by these prefixes and the seed. They are counts so that
# they stay right when sinter adds rows together. The first is the number of the seed's shots that
# have been decoded, which is where a resumed run continues. The second is 1 in the row that starts
# at shot 0, so a sum above 1 shows that the same shots were counted twice.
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
    """One task's progress under one seed.

    Results may arrive in any order, but they are added and saved in the order of their shots. The
    saved shots are therefore always the seed's first n, and a run can resume from n alone.
    """

    def __init__(self, task: Task, seed: int, ledger: Ledger | None) -> None:
        self.task, self._seed, self._ledger = task, seed, ledger
        self._sizer = RangeSizer(_RANGE_SECONDS)
        saved = ledger.totals.get(task.strong_id) if ledger else None
        self.total = self._task_stats(sinter.AnonTaskStats()) if saved is None else saved
        for key, count in self.total.custom_counts.items():
            if key.startswith(_STARTS_OF) and count > 1:
                raise ValueError(
                    f"the file holds the shots of seed {key.removeprefix(_STARTS_OF)} twice for "
                    f"the task {task.metadata}: runs that are combined need different seeds"
                )
        self._shots_handed_out: int = self._shots_counted
        # Results that wait for an earlier range to finish, by the index of their first shot.
        self._waiting: dict[int, tuple[Counts, float]] = {}

    @property
    def _shots_counted(self) -> int:
        return int(self.total.custom_counts[f"{_SHOTS_OF}{self._seed}"])

    def _task_stats(self, stats: sinter.AnonTaskStats) -> sinter.TaskStats:
        task = self.task
        return sinter.TaskStats(
            strong_id=task.strong_id,
            decoder=task.decoder,
            json_metadata=task.metadata,
            **vars(stats),
        )

    def shots_left(self) -> float:
        """Returns the number of shots that the task still needs, which may be infinite.

        Under max_errors, the number is a slightly high estimate from the failure rate so far.
        """
        total, task = self.total, self.task
        left = math.inf if task.max_shots is None else max(0, task.max_shots - total.shots)
        if task.max_errors is None:
            return left
        missing = max(0, task.max_errors - total.errors)
        if missing and not total.errors:
            return left
        return min(left, missing and math.ceil(1.1 * (missing + 2) * total.shots / total.errors))

    def next_range(self) -> tuple[int, int] | None:
        """Returns the next range's first shot and length, or None if enough shots are pending."""
        first = self._shots_handed_out
        shots = int(min(self._sizer.shots, self.shots_left() - (first - self._shots_counted)))
        if shots <= 0:
            return None
        self._shots_handed_out += shots
        return first, shots

    def receive(self, first: int, counts: Counts, seconds: float) -> None:
        """Takes the result of the range that starts at shot `first`."""
        self._sizer.observe(counts.shots, seconds)
        self._waiting[first] = counts, seconds
        while self._shots_counted in self._waiting:
            counts, seconds = self._waiting.pop(self._shots_counted)
            marks = {_SHOTS_OF: counts.shots, _STARTS_OF: int(not self._shots_counted)}
            custom = {f"{name}{self._seed}": count for name, count in marks.items()}
            row = self._task_stats(anonymous_stats(counts, seconds, **custom))
            if self._ledger:
                self._ledger.append(row)
            self.total += row
