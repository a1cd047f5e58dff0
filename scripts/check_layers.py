"""Checks that the includes in src/ run one way. Prints each offence, and fails if there is one.

Usage: check_layers.py [SOURCE_FOLDER]

A file may include only files of its own folder and of earlier ones in LAYERS. No files may include
each other in a circle, where x.c and x.h count as one unit.
"""

import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

LAYERS = (
    "base", "model", "device", "stage", "sample", "relay", "osd", "compose", "belief", "lookup",
    "correlated", "window", "priors", "rare", "api", "io", "cli",
)  # fmt: skip
SUFFIXES = {".c", ".h", ".cl"}

COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|\'\\?.\'', re.DOTALL)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


class Include(NamedTuple):
    """One #include line. Both paths are relative to the source folder."""

    source: Path
    line: int
    target: Path

    def __str__(self) -> str:
        return f"{self.source}:{self.line} includes {self.target}"


def without_comments(text: str) -> str:
    """Keeps the comments' line breaks, so that line numbers stay right."""
    return COMMENT_OR_STRING.sub(
        lambda match: "\n" * match[0].count("\n") if match[0].startswith("/") else match[0], text
    )


def includes_in(root: Path, source: Path) -> Iterator[Include]:
    """Looks for each name beside the file and then in the source folder, as the compiler does.
    Headers found in neither place, such as the system's and qbaton.h, belong to no layer."""
    text = without_comments((root / source).read_text(encoding="utf-8"))
    for number, line in enumerate(text.split("\n"), 1):
        if not (match := INCLUDE.match(line)):
            continue
        for folder in source.parent, Path():
            target = Path(os.path.relpath(root / folder / match[1], root))
            if target.parts[0] != ".." and (root / target).is_file():
                yield Include(source, number, target)
                break


def allowed_layers(layer: str) -> tuple[str, ...]:
    if layer == "device":  # Drivers and kernel compilation know nothing of decoding.
        return ("base", "device")
    return LAYERS[: LAYERS.index(layer) + 1]


def layer_offences(files: list[Path], includes: list[Include]) -> Iterator[str]:
    for file in files:
        if file.parts[0] not in LAYERS:
            yield f"{file} is in none of the folders {', '.join(LAYERS)}"
    for include in includes:
        layer = include.source.parts[0]
        if layer in LAYERS and include.target.parts[0] not in allowed_layers(layer):
            yield f"{include}, but {layer} may include only {', '.join(allowed_layers(layer))}"


def unit_of(file: Path) -> Path:
    return file.with_suffix(".h") if file.suffix == ".c" else file


def shortest_circle(first: Include, outgoing: dict[Path, list[Include]]) -> list[Include]:
    """The fewest includes that start with `first` and return to its unit. Empty if none do."""
    paths, seen = deque([[first]]), set()
    while paths:
        path = paths.popleft()
        unit = unit_of(path[-1].target)
        if unit == unit_of(first.source):
            return path
        if unit not in seen:
            seen.add(unit)
            paths.extend([*path, include] for include in outgoing.get(unit, []))
    return []


def circle_offences(includes: list[Include]) -> Iterator[str]:
    """Every include that lies on a circle appears in at least one offence."""
    # A .c file may include its own header. A header that includes its .c file is a circle.
    crossing = [each for each in includes if each.target != unit_of(each.source)]
    outgoing: dict[Path, list[Include]] = {}
    for include in crossing:
        outgoing.setdefault(unit_of(include.source), []).append(include)
    reported: set[Include] = set()
    for include in crossing:
        if include not in reported and (circle := shortest_circle(include, outgoing)):
            reported.update(circle)
            yield "circle: " + "; ".join(map(str, circle))


def main(arguments: list[str]) -> int:
    root = Path(arguments[0]) if arguments else Path(__file__).parent.parent / "src"
    files = sorted(path.relative_to(root) for path in root.rglob("*") if path.suffix in SUFFIXES)
    if not files:
        print(f"{root} holds no source files")
        return 1
    includes = [include for file in files for include in includes_in(root, file)]
    offences = [*layer_offences(files, includes), *circle_offences(includes)]
    for offence in offences:
        print(offence)
    return 1 if offences else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
