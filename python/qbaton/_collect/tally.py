"""Splits one task's shots into ranges, and adds the ranges' results to the task's totals."""

from __future__ import annotations

import collections
import math

import sinter

from qbaton._collect.account import Account, Seed
from qbaton._collect.ledger import Ledger
from qbaton._collect.ranges import RangeSizer
from qbaton._collect.tasks import Task
from qbaton._decoder import Counts
from qbaton._postselection import gap_counts

_RANGE_SECONDS = 10


def _custom_counts(counts: Counts) -> collections.Counter[str]:
    custom = collections.Counter(
        unconverged=counts.unconverged, unconverged_errors=counts.unconverged_failures
    )
    if counts.gap_shots and counts.gap_failures:
        custom.update(gap_counts(counts.gap_shots, counts.gap_failures))
    return +custom


def anonymous_stats(counts: Counts, seconds: float) -> sinter.AnonTaskStats:
    return sinter.AnonTaskStats(
        shots=counts.shots,
        errors=counts.failures,
        discards=counts.discards,
        seconds=seconds,
        custom_counts=_custom_counts(counts),
    )


class Tally:
    """One task's progress under one seed.

    Results may arrive in any order, but they are added and saved in the order of their shots. The
    saved shots are therefore always the seed's first n, and a run can resume from n alone.
    """

    def __init__(self, task: Task, account: Account, seed: Seed, ledger: Ledger | None) -> None:
        self.task, self.account, self._seed, self._ledger = task, account, seed, ledger
        self._sizer = RangeSizer(_RANGE_SECONDS)
        self._shots_handed_out: int = self._shots_counted
        # Results that wait for an earlier range to finish, by the index of their first shot.
        self._waiting: dict[int, tuple[Counts, float]] = {}

    @property
    def _shots_counted(self) -> int:
        return self.account.shots_of(self._seed)

    def shots_left(self) -> float:
        """Returns the number of shots that the task still needs, which may be infinite.

        Under max_errors, the number is a slightly high estimate from the failure rate so far.
        """
        total, task = self.account, self.task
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
            marks = self.account.marks_for_next(self._seed, counts.shots) | {self.task.mark: 1}
            row = self.account.blank._replace(
                shots=counts.shots,
                errors=counts.failures,
                discards=counts.discards,
                seconds=seconds,
                counts={**_custom_counts(counts), **marks},
            )
            if self._ledger:
                self._ledger.append(row)
            self.account.add(row)
