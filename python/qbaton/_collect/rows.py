"""Parses sinter's CSV format, as a program wrote it or as an editor or a spreadsheet saved it.

sinter's own reader takes time for all of a task's custom counts at each row, refuses long fields,
and takes an id with a space before it for another id. So this module reads the text itself.
"""

from __future__ import annotations

import collections
import csv
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import sinter

from qbaton._collect.names import ID_PREFIX
from qbaton._collect.ranges import FEWEST_SHOTS

_COLUMNS: list[str] = sinter.CSV_HEADER.replace(" ", "").split(",")


class Row(NamedTuple):
    """A row's columns, and its line's number if it came from a file."""

    shots: int
    errors: int
    discards: int
    seconds: float
    decoder: str
    strong_id: str
    metadata: Any
    counts: dict[str, int]
    line: int = 0

    def labels(self) -> tuple[str, str]:
        """Returns the decoder and the metadata, in a form that can be compared and hashed."""
        return self.decoder, json.dumps(self.metadata, sort_keys=True)

    def stats(self) -> sinter.TaskStats:
        return sinter.TaskStats(
            shots=self.shots,
            errors=self.errors,
            discards=self.discards,
            seconds=self.seconds,
            decoder=self.decoder,
            strong_id=self.strong_id,
            json_metadata=self.metadata,
            custom_counts=collections.Counter(self.counts),
        )


class Contents(NamedTuple):
    """A file's rows by id, and how to prepare it for more: keep `size` bytes, and add `ending`."""

    rows: dict[str, list[Row]]
    size: int
    ending: str


def _not_negative(parse: Callable[[str], float]) -> Callable[[str], float]:
    def parse_checked(text: str) -> float:
        if (value := parse(text)) >= 0:
            return value
        raise ValueError

    return parse_checked


def _custom_counts(text: str) -> dict[str, int]:
    counts = json.loads(text or "{}")
    if isinstance(counts, dict) and all(isinstance(count, int) for count in counts.values()):
        return counts
    raise ValueError


# For each column, its parser and what the parser expects.
_PARSERS: list[tuple[Callable[[str], Any], str]] = [
    *[(_not_negative(int), "a count written out in digits")] * 3,
    (_not_negative(float), "a time"),
    (str, "text"),
    (str.lower, "text"),
    (json.loads, "JSON"),
    (_custom_counts, "a JSON object of counts"),
]


def _fields(line: str) -> list[str]:
    return [field.strip() for field in next(csv.reader([line], skipinitialspace=True))]


def _row(fields: list[str], number: int) -> Row:
    """Parses a row. As in sinter, the last column may be missing, and further ones are ignored."""
    if len(fields) < len(_COLUMNS) - 1:
        raise ValueError(f"it has {len(fields)} of the {len(_COLUMNS)} columns")
    values = []
    for column, text, (parse, expected) in zip(_COLUMNS, [*fields, ""], _PARSERS, strict=False):
        try:
            values.append(parse(text))
        except ValueError:
            raise ValueError(f"{column} is {text[:40]!r}, not {expected}") from None
    row = Row._make([*values, number])
    if row.errors + row.discards > row.shots:
        raise ValueError("it has more errors and discards than shots")
    return row


def _is_cut_short(line: str, earlier: dict[str, list[Row]]) -> bool:
    """Tells whether a last line with no line end is what a crash left of a row."""
    fields = _fields(line)
    if len(fields) != len(_COLUMNS):
        return len(fields) < len(_COLUMNS) and (line[0].isdigit() or line[0] == "\0")
    if line.count('"') % 2:
        return True
    if fields[-1]:
        return not fields[-1].endswith("}")
    # qbaton always writes custom counts, but `sinter combine` can strip them from a whole row. A
    # row that qbaton wrote either follows one with counts, or is a run's short first range.
    row = _row(fields, 0)
    follows = any(other.counts for other in earlier.get(row.strong_id, []))
    return row.strong_id.startswith(ID_PREFIX) and (follows or row.shots <= FEWEST_SHOTS)


def _is_header(fields: list[str]) -> bool:
    return [field.lower() for field in fields[: len(_COLUMNS)]] == _COLUMNS


def _parse_lines(data: bytes) -> Contents:
    rows: dict[str, list[Row]] = {}
    size, ending, has_header = len(data), "", False
    if sinter.CSV_HEADER.encode().startswith(data):  # The file is new, or a crash cut its header.
        data = b""
    for number, raw in enumerate(data.splitlines(keepends=True), 1):
        ending = "" if raw.endswith((b"\n", b"\r")) else "\n"
        line = raw.decode("utf-8-sig", "replace").strip()
        try:
            fields = _fields(line)
            if _is_header(fields):
                has_header = True
            elif not any(fields):
                if ending:  # A crash may have cut a row within its leading spaces.
                    size, ending = size - len(raw), ""
            elif not has_header:
                raise ValueError(
                    f"expected the header {','.join(_COLUMNS)}, in UTF-8 and separated by commas, "
                    f"but found {line[:40]!r}"
                )
            elif ending and _is_cut_short(line, rows):
                size, ending = size - len(raw), ""
            else:
                row = _row(fields, number)
                rows.setdefault(row.strong_id, []).append(row)
        except (ValueError, csv.Error) as error:
            raise ValueError(f"line {number}, is not of sinter's statistics: {error}") from error
    if not has_header:  # sinter reads the header only from the first line, so blank ones must go.
        return Contents(rows, 0, f"{sinter.CSV_HEADER}\n")
    return Contents(rows, size, ending)


def parse(data: bytes) -> Contents:
    """Parses a whole file. The csv module's limit on a field is lifted meanwhile."""
    limit = csv.field_size_limit(max(len(data), csv.field_size_limit()))
    try:
        return _parse_lines(data)
    finally:
        csv.field_size_limit(limit)
