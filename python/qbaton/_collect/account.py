"""The sum of one task's rows, and the marks by which rows tell which shots they hold.

A mark is a custom count, so it has to stay meaningful when `sinter combine` adds rows together.

A row of format 2 has `shots_of_seed_N`, and `sum_of_seed_N`, the sum of its shots' positions in the
seed's sequence, counted from 1. The first n shots sum to n(n+1)/2, so a smaller sum shows repeated
shots and a larger one shows a hole. Format 1 has no sum. It has `starts_of_seed_N`, which is 1 in
the row that starts at the seed's first shot.

A seed that `collect` drew itself gets no marks of its own, because sinter cannot read a row that
merges thousands of them. It shares the marks of a slot with the other seeds that end in the same
two digits. A slot's marks include the number of rows, and the sums of the rows' seeds and of their
squares. If those show no variance, the slot holds one seed and is checked like any other seed.
"""

from __future__ import annotations

import collections
import re
from dataclasses import dataclass

import sinter

from qbaton._collect.names import TASK_MARK
from qbaton._collect.rows import Row

_SLOTS = 100
_MARK = re.compile(r"(shots|sum|starts)_of_(seed|slot)_(\d+)")
_LEAST_LIKELY_DRAWN = 2**32  # A drawn seed has 63 random bits, so it is almost never smaller.
_TAKE_ANOTHER = "leave the seed out to go on with new shots"


def _sum_of_first(shots: int) -> int:
    return shots * (shots + 1) // 2


def _has_whole_sum(marks: collections.Counter[str]) -> bool:
    return marks["sum"] == _sum_of_first(marks["shots"])


@dataclass(frozen=True)
class Seed:
    """A run's seed, and whether `collect` drew it because the user gave none."""

    value: int
    is_drawn: bool


def _only_seed_of_slot(counts: dict[str, int], slot: int) -> int | None:
    rows, seeds, squares = (
        counts.get(f"{name}_of_slot_{slot}", 0) for name in ("rows", "seeds", "squares")
    )
    return seeds // rows if rows and rows * squares == seeds**2 else None


class Account:
    """The sum of a task's rows. Adding a row takes time for that row alone.

    `blank` is a row with the task's id, decoder and metadata, and no shots.
    """

    def __init__(self, blank: Row) -> None:
        self.blank = blank
        self.shots = self.errors = self.discards = 0
        self.seconds = 0.0
        self.counts: collections.Counter[str] = collections.Counter()
        # Each seed's marks, by the first word of their names.
        self._seeds: dict[int, collections.Counter[str]] = collections.defaultdict(
            collections.Counter
        )
        self._mixed_slots: set[int] = set()
        self._unmarked: str | None = None  # Describes the first row that has shots of no seed.

    def add(self, row: Row) -> int:
        """Adds a row, and returns the number of shots that its marks account for."""
        self.shots += row.shots
        self.errors += row.errors
        self.discards += row.discards
        self.seconds += row.seconds
        self.counts.update(row.counts)
        marked = 0
        for key, count in row.counts.items():
            if mark := _MARK.fullmatch(key):
                name, number = mark[1], int(mark[3])
                seed = number if mark[2] == "seed" else _only_seed_of_slot(row.counts, number)
                if seed is None:
                    self._mixed_slots.add(number)
                else:
                    self._seeds[seed][name] += count
                marked += count if name == "shots" else 0
        return marked

    def add_saved(self, rows: list[Row]) -> None:
        """Adds rows from a file, and refuses them if they were edited or hold a shot twice."""
        lines: dict[frozenset[tuple[str, int]], int] = {}
        repeat = None
        for row in rows:
            if row.labels() != self.blank.labels():
                raise ValueError(f"line {row.line} has its id but another decoder or metadata")
            # Without a sum, two different rows can have the same counts.
            if any(key.startswith("sum_of_") for key in row.counts):
                same = lines.setdefault(frozenset(row.counts.items()), row.line)
                if same != row.line:
                    repeat = repeat or f"line {row.line} repeats line {same}"
            if (marked := self.add(row)) != row.shots:
                mismatch = f"line {row.line} has {row.shots} shots but custom counts for {marked}"
                if marked > row.shots:
                    raise ValueError(mismatch)
                self._unmarked = self._unmarked or mismatch
        for seed, marks in self._seeds.items():
            if marks["starts"] > 1 or 0 < marks["sum"] < _sum_of_first(marks["shots"]):
                cause = repeat or "combine only runs with different seeds, and each only once"
                if not repeat and marks["starts"] == 1:
                    cause += ". Or else the first row after those of format 1 was deleted"
                raise ValueError(f"the file holds the shots of seed {seed} twice: {cause}")
        if repeat:
            raise ValueError(f"the file holds shots twice: {repeat}")

    def check_can_continue(self, seed: Seed) -> None:
        """Refuses a given seed unless the rows are known to hold exactly its first shots."""
        if seed.is_drawn:
            return
        marks = self._seeds[seed.value]
        is_started_in_format_1 = marks["starts"] and not marks["sum"]
        if not (_has_whole_sum(marks) or is_started_in_format_1):
            raise ValueError(
                f"the file lacks some of the shots of seed {seed.value} that come before others: "
                f"put the deleted rows back, or {_TAKE_ANOTHER}"
            )
        may_be_mixed = (
            seed.value >= _LEAST_LIKELY_DRAWN and seed.value % _SLOTS in self._mixed_slots
        )
        if self._unmarked or may_be_mixed:
            raise ValueError(
                f"{self._unmarked or 'runs without a seed were combined'}, so the rows do not say "
                f"which seeds they hold, and seed {seed.value} might repeat shots: {_TAKE_ANOTHER}"
            )

    def shots_of(self, seed: Seed) -> int:
        return self._seeds[seed.value]["shots"]

    def marks_for_next(self, seed: Seed, shots: int) -> dict[str, int]:
        """Returns the marks of a row with the seed's next shots.

        The sum also covers any earlier rows of format 1, so those are checked from then on.
        """
        marks = {"shots": shots}
        marks["sum"] = _sum_of_first(self.shots_of(seed) + shots) - self._seeds[seed.value]["sum"]
        if not seed.is_drawn:
            return {f"{name}_of_seed_{seed.value}": count for name, count in marks.items()}
        marks |= {"rows": 1, "seeds": seed.value, "squares": seed.value**2}
        return {f"{name}_of_slot_{seed.value % _SLOTS}": count for name, count in marks.items()}

    def total(self) -> sinter.TaskStats:
        """Returns the sum as `collect` reports it, which is itself a row that can be resumed.

        A given seed without holes is reported with the marks of format 1, which programs may read.
        """
        counts = {key: n for key, n in self.counts.items() if not key.startswith(TASK_MARK)}
        for seed, marks in self._seeds.items():
            if _has_whole_sum(marks) and counts.get(f"sum_of_seed_{seed}") == marks["sum"]:
                del counts[f"sum_of_seed_{seed}"]
                counts[f"starts_of_seed_{seed}"] = 1
        return self.blank._replace(
            shots=self.shots,
            errors=self.errors,
            discards=self.discards,
            seconds=self.seconds,
            counts=counts,
        ).stats()
