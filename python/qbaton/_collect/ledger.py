"""sinter's CSV file, as a record that a crash or a full disk cannot spoil."""

from __future__ import annotations

import collections
import contextlib
import csv
import fcntl
import io
import os
from typing import Any

import sinter

from qbaton._decoder import Counts

_SEED_PREFIX = "shots_of_seed_"


def seed_key(seed: int) -> str:
    """The custom count of how far a seed's shots are taken. Combining rows keeps it right."""
    return f"{_SEED_PREFIX}{seed}"


def anonymous_stats(counts: Counts, seconds: float, **more: int) -> sinter.AnonTaskStats:
    custom = {"unconverged": counts.unconverged, "unconverged_errors": counts.unconverged_failures}
    return sinter.AnonTaskStats(
        shots=counts.shots,
        errors=counts.failures,
        seconds=seconds,
        custom_counts=+collections.Counter(custom | more),
    )


def _fields(line: str) -> list[str]:
    return [field.strip() for field in next(csv.reader([line], strict=True))]


def _is_whole(line: str) -> bool:
    """Our rows end with a quoted field, so no beginning of one passes."""
    try:
        fields = _fields(line)
    except csv.Error:
        return False
    if len(fields) != len(_fields(sinter.CSV_HEADER)):
        return False
    is_ours = fields[4].startswith("qbaton_")
    return not is_ours or (_SEED_PREFIX in fields[-1] and fields[-1].endswith("}"))


class Ledger:
    """Holds the file, and a lock on it, until it is closed."""

    def __init__(self, path: os.PathLike[str] | str) -> None:
        self._path = os.fspath(path)
        self._file = io.FileIO(self._path, "a+")
        try:
            self._lock()
            self.totals = self._read()
        except BaseException:
            self._file.close()
            raise

    def close(self) -> None:
        self._file.close()

    def _lock(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"{self._path} is in use by another run") from None
        except OSError:
            pass  # Some clusters' file systems have no locks.

    def _read(self) -> dict[str, Any]:
        """Changes the file only once it is known to be sinter's."""
        self._file.seek(0)
        data = self._file.readall()
        *lines, last = data.decode("utf-8-sig", "replace").split("\n")
        rows = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
        is_cut = not _is_whole(last) if rows else sinter.CSV_HEADER.startswith(last)
        if last.strip() and not is_cut:
            rows.append((len(lines) + 1, last.strip()))
        totals = self._add_up(rows)
        if last and is_cut:
            self._file.truncate(data.rfind(b"\n") + 1)
        elif last:
            self._write("")
        if not rows:
            self._write(sinter.CSV_HEADER)
        return totals

    def _add_up(self, rows: list[tuple[int, str]]) -> dict[str, Any]:
        totals: dict[str, Any] = {}
        for index, (number, line) in enumerate(rows):
            try:
                if index == 0 and _fields(line.lower()) != _fields(sinter.CSV_HEADER):
                    raise ValueError(f"expected the header {sinter.CSV_HEADER.replace(' ', '')}")
                text = io.StringIO(f"{sinter.CSV_HEADER}\n{line if index else ''}")
                for row in sinter.read_stats_from_csv_files(text):
                    known = totals.get(row.strong_id)
                    totals[row.strong_id] = row if known is None else known + row
            except (ValueError, TypeError, AssertionError, csv.Error) as error:
                message = f"{self._path}, line {number}, is not of sinter's statistics: {error}"
                raise ValueError(message) from error
        return totals

    def _write(self, line: str) -> None:
        size, left = os.fstat(self._file.fileno()).st_size, f"{line}\n".encode()
        try:
            while left:
                left = left[os.write(self._file.fileno(), left) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            with contextlib.suppress(OSError):
                self._file.truncate(size)
            raise OSError(error.errno, error.strerror, self._path) from error

    def append(self, row: sinter.TaskStats) -> None:
        self._write(row.to_csv_line())
