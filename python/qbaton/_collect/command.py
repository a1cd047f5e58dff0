"""The command `qbaton collect`. The C program runs this module, which can use stim and sinter."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import logging
import os
from typing import Any

from qbaton import _command_line
from qbaton._collect import task_flags
from qbaton._collect.ranges import device_pool
from qbaton._collect.run import Interrupted, collect
from qbaton._command_line import count


def _parser() -> argparse.ArgumentParser:
    parser = task_flags.make_parser(
        "collect",
        "(--max_shots N | --max_errors N) [flags]",
        "Samples and decodes shots, and prints each task's totals as sinter's CSV.",
    )
    add = parser.add_argument_group("the run").add_argument
    add("--max_shots", type=count, metavar="N", help="A task ends at so many shots, like 1e9.")
    add("--max_errors", type=count, metavar="N", help="Or at so many failures.")
    add("--seed", type=count, metavar="N", help="Picks the shots. Default: a new one.")
    add("--decoder_seed", type=count, metavar="N", help="The decoder's option seed.")
    add("--save", metavar="FILE", help="A CSV file to resume from and to add to.")
    add("--min_gap", type=float, default=0, metavar="G", help="Discard shots with a smaller gap.")
    add("--gap_curve", action="store_true", help="Count shots and failures at each gap too.")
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
        names += ["min_gap", "gap_curve"]
        settings: dict[str, Any] = {name: getattr(given, name) for name in names} | options
        progress = False if given.quiet else None
        tasks = stack.enter_context(contextlib.closing(task_flags.interruptible_tasks(given)))
        try:
            _print_totals(collect(tasks, executor=executor, progress=progress, **settings))
        except KeyboardInterrupt as interruption:
            if isinstance(interruption, Interrupted):
                _print_totals(interruption.totals)
            stack.pop_all()  # Closing the executor would wait for the ranges that are running.
            raise


def main() -> int:
    given, options = task_flags.parse(_parser())
    has_workers = given.devices or given.mpi or given.dask
    # An executor can raise errors of its own kinds, as when Dask loses its scheduler.
    reported = Exception if has_workers else _command_line.USER_ERRORS
    try:
        _run(given, options)
    except KeyboardInterrupt:
        os._exit(130)  # An ordinary exit would wait for the workers' threads.
    except ImportError as error:
        return task_flags.report_missing_package(error)
    except reported as error:
        return _command_line.report(error)
    return 0
