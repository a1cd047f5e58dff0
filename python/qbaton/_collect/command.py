"""The command `qbaton collect`. The C program runs this module, which can use stim and sinter."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import logging
import os
import signal
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

from qbaton import _command_line, _options
from qbaton._bicycle import normalized_name
from qbaton._collect.ranges import device_pool
from qbaton._collect.run import NEEDS_EXTRA, Interrupted, collect
from qbaton._command_line import TABLE_OPTIONS, count

# This command's --seed picks the shots, so the decoder's option `seed` is --decoder_seed instead.
_DECODER_OPTIONS = [name for name in _options.NAMES if name not in ("seed", *TABLE_OPTIONS)]
_CIRCUIT_FLAGS = ("rounds", "basis", "detectors", "noise")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "qbaton collect",
        usage="%(prog)s TASKS (--max_shots N | --max_errors N) [flags] [decoder options]",
        description="Samples and decodes shots, and prints each task's totals as sinter's CSV.",
        epilog="It also takes the decoder options that `qbaton --help` lists, such as --preset, "
        f"except --{' and --'.join(TABLE_OPTIONS)}.",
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
        help="A code of qbaton.circuits, such as gross, for a memory at each --p.",
    )
    add("--p", nargs="+", action="extend", default=[], type=float, help="Its noise strengths.")
    add("--rounds", type=count, metavar="N", help="Its rounds. Default: the code's distance.")
    add("--basis", type=str.upper, choices=["Z", "X"], help="Its basis. Default: Z.")
    add(
        "--detectors",
        type=str.lower,
        choices=["basis", "all"],
        help="Which of its checks have detectors. Default: those of the basis.",
    )
    add(
        "--noise",
        type=str.lower,
        choices=["uniform", "si1000"],
        help="Its noise model. Default: uniform.",
    )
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
    return parser


def _file_task(name: str, is_circuit: bool) -> tuple[Any, dict[str, Any]]:
    import sinter

    from qbaton._collect.models import TaskFile

    try:
        metadata = sinter.comma_separated_key_values(name)
    except ValueError:
        metadata = {"name": Path(name).name}
    return TaskFile(name, is_circuit), metadata


def _circuit_arguments(given: argparse.Namespace) -> dict[str, Any]:
    """Only the flags that were given become metadata, so that other runs keep their ids."""
    return {name: value for name in _CIRCUIT_FLAGS if (value := getattr(given, name)) is not None}


def _tasks(given: argparse.Namespace) -> list[Any]:
    from qbaton.circuits import memory_circuit

    tasks: list[Any] = [_file_task(name, True) for name in given.circuits]
    tasks += [_file_task(name, False) for name in given.dems]
    arguments = _circuit_arguments(given)
    for p in given.p:
        metadata = {"code": given.code, "p": p, **arguments}
        tasks.append((memory_circuit(given.code, p, **arguments), metadata))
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
    _command_line.print_results([header, *(total.to_csv_line() for total in totals)])


def _run(given: argparse.Namespace, options: dict[str, str]) -> None:
    with _command_line.plain_warnings(), contextlib.ExitStack() as stack:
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
    given, options = _command_line.parse(
        parser,
        _DECODER_OPTIONS,
        number_lists=["p", "devices"],
        repeatable=["circuits", "dems", "p"],
    )
    if bool(given.code) != bool(given.p):
        parser.error("--code and --p need each other")
    if not (given.circuits or given.dems or given.tasks or given.code):
        parser.error("give --circuits, --dems, --tasks or --code")
    if not given.code and (stray := list(_circuit_arguments(given))):
        parser.error(f"--{stray[0]} needs --code")
    has_workers = given.devices or given.mpi or given.dask
    # An executor can raise errors of its own kinds, as when Dask loses its scheduler.
    reported = Exception if has_workers else _command_line.USER_ERRORS
    try:
        _run(given, options)
    except KeyboardInterrupt:
        os._exit(130)  # An ordinary exit would wait for the workers' threads.
    except ImportError as error:
        hint = NEEDS_EXTRA if error.name in ("stim", "sinter", "scipy") else ""
        return _command_line.report(error, hint)
    except reported as error:
        return _command_line.report(error)
    return 0
