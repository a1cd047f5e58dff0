"""The command `qbaton collect`. The C program runs this module, which can use stim and sinter."""

from __future__ import annotations

import argparse
import collections
import contextlib
import importlib
import logging
import os
import re
import signal
import sys
from collections.abc import Generator, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from qbaton import _options
from qbaton._arrays import whole_number
from qbaton._bicycle import normalized_name
from qbaton._collect.ranges import device_pool
from qbaton._collect.run import NEEDS_EXTRA, Interrupted, collect
from qbaton._errors import BackendError

# A table has no text form, so the command has no flag for such an option.
_TABLE_OPTIONS = [name for name, option in _options.OPTIONS.items() if option.is_table]
# This command's --seed picks the shots, so the decoder's option `seed` is --decoder_seed instead.
_DECODER_OPTIONS = [name for name in _options.NAMES if name not in ("seed", *_TABLE_OPTIONS)]
_TAKE_NUMBER_LISTS = ("p", "devices", *_DECODER_OPTIONS)
_REPEATABLE = ("--circuits", "--dems", "--p")


def count(text: str) -> int:
    """Parses a whole number, which may be written like 1e9.

    argparse shows this function's name to the user, in "invalid count value".
    """
    # A float would round a long seed, but it refuses what is no number and bounds the exponent.
    number = Decimal(text) if abs(float(text)) < 2**65 else None
    if number is None or number != int(number):
        raise ValueError(text)
    return whole_number("count", int(number))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "qbaton collect",
        usage="%(prog)s TASKS (--max_shots N | --max_errors N) [flags] [decoder options]",
        description="Samples and decodes shots, and prints each task's totals as sinter's CSV.",
        epilog="It also takes the decoder options that `qbaton --help` lists, such as --preset, "
        f"except --{' and --'.join(_TABLE_OPTIONS)}.",
        allow_abbrev=False,
    )
    add = parser.add_argument_group("tasks").add_argument
    files: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "FILE"}
    add("--circuits", **files, help="stim circuits. A name like d=5,p=0.001.stim gives metadata.")
    add("--dems", **files, help="Detector error models, likewise.")
    add("--tasks", metavar="MODULE:FUNCTION", help="A function that returns sinter tasks.")
    add(
        "--code",
        type=normalized_name,
        help="A code of qbaton.circuits, such as gross, for a Z memory at each --p.",
    )
    add("--p", nargs="+", action="extend", default=[], type=float, help="Its noise strengths.")
    add = parser.add_argument_group("the run").add_argument
    add("--max_shots", type=count, metavar="N", help="A task ends at so many shots, like 1e9.")
    add("--max_errors", type=count, metavar="N", help="Or at so many failures.")
    add("--seed", type=count, metavar="N", help="Picks the shots. Default: a new one.")
    add("--decoder_seed", type=count, metavar="N", help="The decoder's option seed.")
    add("--save", metavar="FILE", help="A CSV file to resume from and to add to.")
    add("--quiet", action="store_true", help="No progress bar, even on a terminal.")
    workers = parser.add_argument_group("workers")
    workers.add_argument(
        "--max_pending", type=count, default=64, metavar="N", help="Ranges at once."
    )
    add = workers.add_mutually_exclusive_group().add_argument
    add("--devices", nargs="+", type=count, metavar="N", help="These GPUs of this machine.")
    add("--mpi", action="store_true", help="Every MPI rank but 0, which hands out the work.")
    add("--dask", metavar="ADDRESS", help="The workers of this Dask scheduler.")
    for name in _DECODER_OPTIONS:
        parser.add_argument(f"--{name}", nargs="*", help=argparse.SUPPRESS)
    return parser


def _for_argparse(words: list[str]) -> Iterator[str]:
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
        elif flag in _TAKE_NUMBER_LISTS and re.fullmatch(r"[-\d.][-+\d.eE]*,[-+\d.eE,]*", word):
            yield from filter(None, word.split(","))
        else:
            yield word


def _file_task(name: str, is_circuit: bool) -> tuple[Any, dict[str, Any]]:
    import sinter

    from qbaton._collect.models import TaskFile

    try:
        metadata = sinter.comma_separated_key_values(name)
    except ValueError:
        metadata = {"name": Path(name).name}
    return TaskFile(name, is_circuit), metadata


def _tasks(given: argparse.Namespace) -> list[Any]:
    from qbaton.circuits import memory_circuit

    tasks: list[Any] = [_file_task(name, True) for name in given.circuits]
    tasks += [_file_task(name, False) for name in given.dems]
    tasks += [(memory_circuit(given.code, p), {"code": given.code, "p": p}) for p in given.p]
    if given.tasks:
        module, _, function = given.tasks.partition(":")
        sys.path.append("")
        if not callable(make := getattr(importlib.import_module(module), function, None)):
            raise ValueError(f"--tasks: the module {module} has no function '{function}'")
        tasks += make()
    return tasks


def _interruptible_tasks(given: argparse.Namespace) -> Generator[Any, None, None]:
    """Yields the tasks, and lets Ctrl-C kill the process for as long as they are being read.

    Python's handler would have to wait while stim analyses a circuit. Nothing is lost, because no
    shot is decoded before the last task is read.
    """
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield from _tasks(given)
    finally:
        if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
            signal.signal(signal.SIGINT, handler)


def _executor(given: argparse.Namespace, stack: contextlib.ExitStack) -> Any:
    if given.mpi:
        return stack.enter_context(importlib.import_module("mpi4py.futures").MPICommExecutor())
    if given.dask:
        # Dask's executor logs a traceback for each range that a restart or a shutdown interrupts.
        for name in "concurrent.futures", "tornado.application":
            logging.getLogger(name).disabled = True
        client = importlib.import_module("distributed").Client(given.dask)
        return stack.enter_context(client).get_executor()
    return stack.enter_context(device_pool(given.devices)) if given.devices else None


def _print_totals(totals: list[Any]) -> None:
    header = importlib.import_module("sinter").CSV_HEADER
    try:
        print(header, *(total.to_csv_line() for total in totals), sep="\n", flush=True)
    except OSError as error:
        raise OSError(f"standard output: could not write: {error.strerror}") from error


def _run(given: argparse.Namespace, options: dict[str, str]) -> None:
    with contextlib.ExitStack() as stack:
        executor = _executor(given, stack)
        if given.mpi and executor is None:
            return  # This MPI rank was a worker and has finished. Rank 0 prints the totals.
        names = ["max_shots", "max_errors", "seed", "decoder_seed", "save", "max_pending"]
        settings: dict[str, Any] = {name: getattr(given, name) for name in names} | options
        progress = False if given.quiet else None
        tasks = stack.enter_context(contextlib.closing(_interruptible_tasks(given)))
        try:
            _print_totals(collect(tasks, executor=executor, progress=progress, **settings))
        except KeyboardInterrupt as interruption:
            if isinstance(interruption, Interrupted):
                _print_totals(interruption.totals)
            stack.pop_all()  # Closing the executor would wait for the ranges that are running.
            raise


def main() -> int:
    parser = _parser()
    words = list(_for_argparse(sys.argv[1:]))
    given = parser.parse_args(words)
    flags = collections.Counter(word.partition("=")[0] for word in words if word.startswith("--"))
    if twice := [flag for flag in flags if flags[flag] > 1 and flag not in _REPEATABLE]:
        parser.error(f"{twice[0]} is given twice")
    values = {name: getattr(given, name) for name in _DECODER_OPTIONS}
    options = {k: ",".join(v) or "true" for k, v in values.items() if v is not None}
    if bool(given.code) != bool(given.p):
        parser.error("--code and --p need each other")
    if not (given.circuits or given.dems or given.tasks or given.code):
        parser.error("give --circuits, --dems, --tasks or --code")
    try:
        _options.resolve(**options)
    except ValueError as error:
        parser.error(str(error))
    has_workers = given.devices or given.mpi or given.dask
    # An executor can raise errors of its own kinds, as when Dask loses its scheduler.
    reported = (
        Exception if has_workers else (ValueError, TypeError, OSError, MemoryError, BackendError)
    )
    try:
        _run(given, options)
    except KeyboardInterrupt:
        os._exit(130)  # An ordinary exit would wait for the workers' threads.
    except ImportError as error:
        hint = NEEDS_EXTRA if error.name in ("stim", "sinter", "scipy") else ""
        print(f"qbaton: error: {error}{hint}", file=sys.stderr)
        return 1
    except reported as error:
        print(f"qbaton: error: {str(error) or type(error).__name__}", file=sys.stderr)
        return 1
    return 0
