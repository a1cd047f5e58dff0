"""Writes a file whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def _is_replaceable(path: Path) -> bool:
    """Pipes, devices and files named by a descriptor, like /dev/stdout, cannot be replaced."""
    is_descriptor = path.parent.resolve() in (Path("/dev"), Path("/dev/fd").resolve())
    return not is_descriptor and (path.is_file() or not path.exists())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens a new file, which takes the place of `path` only if the block succeeds.

    A symbolic link is followed, and the old file's permissions are kept. A path that cannot be
    replaced is written directly.
    """
    if not _is_replaceable(path):
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    temporary = target.with_name(f"qbaton-{secrets.token_hex(8)}.part")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                os.close(os.open(target, os.O_WRONLY))  # A rename would ignore write protection.
                shutil.copymode(target, temporary)
            yield file
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
