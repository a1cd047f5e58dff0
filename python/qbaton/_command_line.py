"""What the commands that are written in Python share, so that they behave like the C program."""

from __future__ import annotations

import argparse
import collections
import contextlib
import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal

from qbaton import _options
from qbaton._arrays import whole_number
from qbaton._convergence import REMEDY
from qbaton._errors import BackendError

# A table has no text form, so the commands have no flag for such an option.
TABLE_OPTIONS = [name for name, option in _options.OPTIONS.items() if option.is_table]
# The exceptions that come from the user's input or machine, and so need no traceback.
USER_ERRORS = (ValueError, TypeError, OSError, MemoryError, BackendError)


def count(text: str) -> int:
    """Parses a whole number, which may be written like 1e9.

    argparse shows this function's name to the user, in "invalid count value".
    """
    # A float would round a long seed, but it refuses what is no number and bounds the exponent.
    number = Decimal(text) if abs(float(text)) < 2**65 else None
    if number is None or number != int(number):
        raise ValueError(text)
    return whole_number("count", int(number))


def _for_argparse(words: list[str], number_lists: Collection[str]) -> Iterator[str]:
    """Rewrites the arguments so that argparse accepts the same spellings as the C program.

    Dashes within a flag's name become underscores. An interval such as -0.2,0.6 is split into its
    numbers, because argparse would mistake the whole for a flag. A file's name is never split.
    """
    flag = ""
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            flag = name.replace("-", "_")
            yield f"--{flag}{equals}{value}"
        elif flag in number_lists and re.fullmatch(r"[-\d.][-+\d.eE]*,[-+\d.eE,]*", word):
            yield from filter(None, word.split(","))
        else:
            yield word


def parse(
    parser: argparse.ArgumentParser,
    option_names: Collection[str],
    number_lists: Collection[str] = (),
    repeatable: Collection[str] = (),
) -> tuple[argparse.Namespace, dict[str, str]]:
    """Reads the command line, and returns its flags and its checked decoder options.

    Args:
        option_names: the decoder options that the command takes.
        number_lists: the command's own flags whose numbers may be separated by commas.
        repeatable: the flags that may be given more than once.
    """
    for name in option_names:
        parser.add_argument(f"--{name}", nargs="*", help=argparse.SUPPRESS)
    words = list(_for_argparse(sys.argv[1:], [*number_lists, *option_names]))
    given = parser.parse_args(words)
    flags = collections.Counter(word[2:].partition("=")[0] for word in words if word[:2] == "--")
    if twice := [flag for flag in flags if flags[flag] > 1 and flag not in repeatable]:
        parser.error(f"--{twice[0]} is given twice")
    values = {name: getattr(given, name) for name in option_names}
    options = {k: ",".join(v) or "true" for k, v in values.items() if v is not None}
    try:
        _options.resolve(**options)
    except ValueError as error:
        parser.error(str(error))
    return given, options


def print_results(lines: Iterable[str]) -> None:
    try:
        print(*lines, sep="\n", flush=True)
    except OSError as error:
        raise OSError(f"standard output: could not write: {error.strerror}") from error


def report(error: Exception, hint: str = "") -> int:
    """Prints an error, and returns the exit code."""
    print(f"qbaton: error: {str(error) or type(error).__name__}{hint}", file=sys.stderr)
    return 1


@contextlib.contextmanager
def plain_warnings() -> Iterator[None]:
    """Prints warnings without a line of Python source, and with flags in place of arguments."""

    def show(message: Warning | str, *_: object, **__: object) -> None:
        # On a terminal, the warning takes the place of a progress bar, which is then drawn anew.
        start = "\r\033[K" if sys.stderr.isatty() else ""
        text = str(message).replace(REMEDY, "--preset auto")
        print(f"{start}qbaton: warning: {text}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
