"""The file in which `collect` saves its counts, in sinter's CSV format.

Rows are only ever appended. A row that a crash or a full disk cut short is removed, so that a later
run can always resume from the file. Editors and git ignore the file's lock, so the file is read
again whenever another program has changed or replaced it.
"""

from __future__ import annotations

import contextlib
import fcntl
import io
import os
import weakref
from collections.abc import Iterator
from pathlib import Path

from qbaton._collect import rows
from qbaton._collect.account import Account, Seed
from qbaton._collect.matching import match_tasks
from qbaton._collect.rows import Contents, Row
from qbaton._collect.tasks import Task


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_dev, status.st_ino, status.st_mtime_ns


class Ledger:
    """An open file of saved counts, which is locked against other runs until `close` is called.

    `accounts` has each task's saved totals. The caller adds to them the rows that it appends. A
    file that is refused is left untouched.
    """

    def __init__(self, path: os.PathLike[str] | str, tasks: list[Task], seed: Seed) -> None:
        self._name, self._path = os.fspath(path), Path(path).absolute()
        if self._path.exists() and not self._path.is_file():
            raise ValueError(f"{self._name} is not a regular file, which a run could resume from")
        self._file = io.FileIO(self._name, "a+")
        _OPEN_LEDGERS.add(self)
        try:
            contents = self._read()
            self.accounts = [Account(blank) for blank in match_tasks(tasks, contents.rows)]
            for account in self.accounts:
                with self._naming(account):
                    account.add_saved(contents.rows.get(account.blank.strong_id, []))
                    account.check_can_continue(seed)
            self._prepare(contents)
        except BaseException:
            self._file.close()
            raise

    def close(self) -> None:
        self._file.close()

    @contextlib.contextmanager
    def _naming(self, account: Account) -> Iterator[None]:
        """Adds the file's name and the task's metadata to a refusal."""
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self._name}, task {account.blank.metadata}: {error}") from error

    def _read(self) -> Contents:
        """Locks the newly opened file, and parses it."""
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"{self._name} is in use by another run") from None
        except OSError:
            pass  # Some clusters' file systems have no locks, so the run goes on without one.
        self._version = _version(os.fstat(self._file.fileno()))
        self._file.seek(0)
        data = self._file.readall()
        self._size = len(data)
        try:
            return rows.parse(data)
        except ValueError as error:
            raise ValueError(f"{self._name}, {error}") from error

    def _prepare(self, contents: Contents) -> None:
        """Removes an incomplete last row, and adds a missing line end or header."""
        if contents.size < self._size or contents.ending:
            self._size = self._file.truncate(contents.size)
            self._write(contents.ending)

    def _write(self, text: str) -> None:
        """Appends text and flushes it to disk. A failed write is undone as far as possible."""
        size, data = os.fstat(self._file.fileno()).st_size, text.encode()
        try:
            left = data
            while left:
                left = left[os.write(self._file.fileno(), left) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            with contextlib.suppress(OSError):
                self._file.truncate(size)
            raise OSError(error.errno, error.strerror, self._name) from error
        self._size += len(data)
        self._version = _version(os.fstat(self._file.fileno()))

    def follow(self) -> None:
        """Opens the file again if it has changed, and refuses it unless it has the same totals."""
        try:
            status = self._path.stat()
        except FileNotFoundError:
            raise ValueError(f"{self._name} was moved or deleted during the run") from None
        if (_version(status), status.st_size) == (self._version, self._size):
            return
        self._file.close()
        self._file = io.FileIO(self._path, "a+")
        contents = self._read()
        for account in self.accounts:
            found = Account(account.blank)
            with self._naming(account):
                found.add_saved(contents.rows.get(account.blank.strong_id, []))
                if (found.shots, found.errors) != (account.shots, account.errors):
                    raise ValueError(
                        f"the file was changed during the run, and has {found.shots} shots with "
                        f"{found.errors} errors where the run had saved {account.shots} with "
                        f"{account.errors}. Run again to go on from what the file has"
                    )
        self._prepare(contents)

    def append(self, row: Row) -> None:
        self.follow()
        self._write(f"{row.stats().to_csv_line()}\n")


_OPEN_LEDGERS: weakref.WeakSet[Ledger] = weakref.WeakSet()


def _close_after_fork() -> None:
    """Closes the files in a forked child, which would otherwise keep a killed parent's locks."""
    for ledger in _OPEN_LEDGERS:
        ledger.close()


os.register_at_fork(after_in_child=_close_after_fork)
