"""Finds the id under which a file holds each task's rows, whichever processor wrote them."""

from __future__ import annotations

import warnings

from qbaton._collect.names import ID_PREFIX, TASK_MARK
from qbaton._collect.rows import Row
from qbaton._collect.tasks import Task


def blank_row(task: Task, strong_id: str) -> Row:
    return Row(0, 0, 0, 0.0, task.decoder, strong_id, task.metadata, {})


def match_tasks(tasks: list[Task], saved: dict[str, list[Row]]) -> list[Row]:
    """Returns a blank row for each task, with the id that the task's new rows should have.

    The id is the file's own, so that sinter adds the new rows to the old. If the file has several
    ids for one task, sinter keeps them apart too, and the id with the most shots goes on.
    """
    shots = {key: sum(row.shots for row in rows) for key, rows in saved.items()}
    ids_by_mark: dict[str, list[str]] = {}
    unclaimed = {key for key in saved if key.startswith(ID_PREFIX)}
    for key, rows in saved.items():
        for mark in {name for row in rows for name in row.counts if name.startswith(TASK_MARK)}:
            ids_by_mark.setdefault(mark, []).append(key)
            unclaimed.discard(key)
    blanks = []
    for task in tasks:
        ids = [*task.ids, *ids_by_mark.get(task.mark, [])]
        blanks.append(blank_row(task, max(ids, key=lambda key: shots.get(key, -1))))
        unclaimed.difference_update(ids)

    doubtful = {saved[key][0].labels(): key for key in sorted(unclaimed)}
    for blank in blanks:
        if blank.strong_id not in saved and (other := doubtful.get(blank.labels())):
            warnings.warn(
                f"the task {blank.metadata} starts from nothing, although the file has "
                f"{shots[other]} shots with its decoder and metadata under the id {other}. They "
                "are of another model, or of the same circuit on another processor or stim "
                f"version. To count them, change their id to {blank.strong_id}",
                stacklevel=4,
            )
            break
    return blanks
