"""The command `qbaton fit`. The C program runs this module, which needs NumPy alone."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from qbaton import _command_line, _native, _options
from qbaton._fit import DEFAULT_SHOTS, fit, fittable_settings

_DECODER_OPTIONS = [name for name in _options.NAMES if name not in _command_line.TABLE_OPTIONS]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "qbaton fit",
        usage="%(prog)s --dem FILE [--shots N] [decoder options]",
        description="Finds the memory strengths that suit a model, and prints them as flags for "
        "the other commands.",
        epilog="It also takes the other decoder options that `qbaton --help` lists, such as "
        "--preset, and prints those too.",
        allow_abbrev=False,
    )
    parser.add_argument("--dem", required=True, metavar="FILE", help="The detector error model.")
    parser.add_argument(
        "--shots",
        type=_command_line.count,
        default=DEFAULT_SHOTS,
        metavar="N",
        help="The shots on which each candidate is tried. Default: %(default)s.",
    )
    return parser


def _read_model(path: str) -> bytes:
    text = Path(path).read_bytes()
    try:
        _native.model_from_dem(text)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    return text


def _flag(name: str, value: Any) -> str:
    """Writes an option as one word, so that a negative number cannot pass for a flag."""
    text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value).strip()
    return f"--{name}={text}"


def main() -> int:
    parser = _parser()
    given, options = _command_line.parse(parser, _DECODER_OPTIONS)
    try:
        fittable_settings(given.shots, options)
    except (TypeError, ValueError) as error:
        parser.error(str(error))
    try:
        with _command_line.plain_warnings():
            fitted = fit(_read_model(given.dem), shots=given.shots, **options)
        _command_line.print_results([" ".join(_flag(*option) for option in fitted.items())])
    except KeyboardInterrupt:
        return 130
    except _command_line.USER_ERRORS as error:
        return _command_line.report(error)
    return 0
