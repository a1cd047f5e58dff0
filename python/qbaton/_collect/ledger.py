"""The file in which `collect` saves its counts, in sinter's CSV format.

Rows are only ever appended. A row that a crash or a full disk cut short is removed, so that a later
run can always resume from the file.
"""

from __future__ import annotations

import contextlib
import csv
import fcntl
import io
import os
import weakref
from pathlib import Path
from typing import Any

import sinter

from qbaton._collect.names import ID_PREFIX


def _fields(line: str) -> list[str]:
    return [field.strip() for field in next(csv.reader([line], strict=True))]


def _is_complete_row(line: str) -> bool:
    """Tells whether a line is a complete row, rather than a row that a crash cut short.

    The last field holds the custom counts. Other programs may leave that field empty, but qbaton
    always fills it. So a row with a qbaton id is complete only if it has the field's closing brace.
    """
    try:
        fields = _fields(line)
    except csv.Error:
        return False
    if len(fields) != len(_fields(sinter.CSV_HEADER)):
        return False
    return fields[-1].endswith("}") or not (fields[-1] or fields[5].startswith(ID_PREFIX))


class Ledger:
    """An open file of saved counts, which is locked against other runs until `close` is called.

    `totals` maps each task's id to the sum of the rows that the file held when it was opened.
    """

    def __init__(self, path: os.PathLike[str] | str) -> None:
        self._path = os.fspath(path)
        if Path(path).exists() and not Path(path).is_file():
            raise ValueError(f"{self._path} is not a regular file, which a run could resume from")
        self._file = io.FileIO(self._path, "a+")
        _OPEN_LEDGERS.add(self)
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
            pass  # Some clusters' file systems have no locks, so the run goes on without one.

    def _read(self) -> dict[str, Any]:
        """Returns each task's totals, and prepares the file for appending.

        Preparing removes an incomplete last row, and adds a missing newline or header. Those
        changes come after every row has been parsed, so a file of another kind is left untouched.
        """
        self._file.seek(0)
        data = self._file.readall()
        *lines, last = data.decode("utf-8-sig", "replace").split("\n")
        rows = [
            (number, line.strip()) for number, line in enumerate(lines, 1) if line.strip(" \t\r,")
        ]
        is_cut_short = not _is_complete_row(last) if rows else sinter.CSV_HEADER.startswith(last)
        if last.strip() and not is_cut_short:
            rows.append((len(lines) + 1, last.strip()))
        totals = self._add_up(rows)
        if last and is_cut_short:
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
                if _fields(line.lower()) == _fields(sinter.CSV_HEADER):
                    continue
                if index == 0:
                    raise ValueError(f"expected the header {sinter.CSV_HEADER.replace(' ', '')}")
                text = io.StringIO(f"{sinter.CSV_HEADER}\n{line}")
                for row in sinter.read_stats_from_csv_files(text):
                    known = totals.get(row.strong_id)
                    totals[row.strong_id] = row if known is None else known + row
            except (ValueError, TypeError, AssertionError, csv.Error) as error:
                message = f"{self._path}, line {number}, is not of sinter's statistics: {error}"
                raise ValueError(message) from error
        return totals

    def _write(self, line: str) -> None:
        """Appends a line and flushes it to disk. A failed write is undone as far as possible."""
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


_OPEN_LEDGERS: weakref.WeakSet[Ledger] = weakref.WeakSet()


def _close_after_fork() -> None:
    """Closes the files in a forked child, which would otherwise keep a killed parent's locks."""
    for ledger in _OPEN_LEDGERS:
        ledger.close()


os.register_at_fork(after_in_child=_close_after_fork)
