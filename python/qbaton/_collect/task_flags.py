"""The flags by which the commands `collect` and `estimate` name their tasks and their decoder."""

from __future__ import annotations

import argparse
import importlib
import signal
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

from qbaton import _command_line, _options
from qbaton._bicycle import normalized_name
from qbaton._collect.run import NEEDS_EXTRA
from qbaton._command_line import TABLE_OPTIONS, count

# Either command's --seed picks the shots, so the decoder's option `seed` is --decoder_seed instead.
_DECODER_OPTIONS = [name for name in _options.NAMES if name not in ("seed", *TABLE_OPTIONS)]
_CIRCUIT_FLAGS = ("rounds", "basis", "detectors", "noise")


def make_parser(command: str, usage: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"qbaton {command}",
        usage=f"%(prog)s TASKS {usage} [decoder options]",
        description=description,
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
    return parser


def parse(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, dict[str, str]]:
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
    return given, options


def report_missing_package(error: ImportError) -> int:
    hint = NEEDS_EXTRA if error.name in ("stim", "sinter", "scipy") else ""
    return _command_line.report(error, hint)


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


def interruptible_tasks(given: argparse.Namespace) -> Generator[Any, None, None]:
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
