"""The command `qbaton selftest`. The C program runs this module, which can use stim."""

from __future__ import annotations

import argparse
import collections
import multiprocessing
import platform
import tempfile
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TYPE_CHECKING

from qbaton import _command_line, _native
from qbaton._collect.task_flags import report_missing_package
from qbaton._command_line import count, print_results

if TYPE_CHECKING:
    from qbaton._selftest.trial import Plan

_MOST_SHOTS = 1 << 14


def _parser(names: Collection[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="qbaton selftest",
        description="Checks every kernel on a device against the reference, times it, and prints "
        "a report. The exit code is 1 if a check fails.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--backend", help="Default: the first that has a GPU, or else cpu.")
    add("--device", type=count, default=0, metavar="N", help="Its number in qbaton info.")
    add("--checks", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    add("--shots", type=count, default=256, metavar="N", help="To compare. Default: %(default)s.")
    add(
        "--seconds", type=float, default=0.5, help="Of each timed call, or 0. Default: %(default)s."
    )
    return parser


def _verdict(name: str, plan: Plan, device: str) -> tuple[str, str]:
    """Returns a word and its details. An untried driver may crash, so each check has a process."""
    from qbaton._selftest import trial
    from qbaton._selftest.checks import CHECKS

    if CHECKS[name].needs_float64 and "no float64" in device:
        return "skipped", "the device has no float64"
    if CHECKS[name].shape and plan.backend in ("cpu", "reference"):
        return "skipped", "only a GPU's back end has this kernel"
    if "blocks" in CHECKS[name].shape and "clusters" not in device:
        return "skipped", "the device has no clusters"
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            outcome = pool.submit(trial.run, name, plan).result()
    except BrokenProcessPool:
        return "FAILED", "its process crashed"
    except _command_line.USER_ERRORS as error:
        return "FAILED", str(error)
    if outcome.differing:
        return "FAILED", f"{', '.join(outcome.differing)} differ from the reference's"
    speed = "-" if outcome.shots_per_second is None else f"{outcome.shots_per_second:,.0f}"
    return "ok", f"{outcome.seconds_to_answer:9.1f} {speed:>12}  {outcome.shape or ''}".rstrip()


def _report(given: argparse.Namespace) -> int:
    from qbaton._selftest.trial import Plan

    backend = (given.backend or _native.first_gpu_backend() or "cpu").strip().lower()
    devices = _native.describe_devices(backend).splitlines()
    if given.device >= len(devices):
        raise ValueError(f"backend {backend} has no device {given.device}; see qbaton info")
    print_results(
        [
            f"qbaton {_native.VERSION}, Python {platform.python_version()}, {platform.platform()}",
            f"backend {backend}, device {given.device}: {devices[given.device]}\n",
            f"{'check':20}{'result':8}{'ready (s)':>9} {'shots/s':>12}  kernel",
        ]
    )
    tally: collections.Counter[str] = collections.Counter()
    # In an empty cache, every kernel is compiled by today's driver, in its built-in shape.
    with tempfile.TemporaryDirectory() as cache:
        plan = Plan(backend, given.device, given.shots, given.seconds, cache)
        for name in given.checks:
            word, details = _verdict(name, plan, devices[given.device])
            tally[word] += 1
            print_results([f"{name:20}{word:8}{details}"])
    print_results([f"\n{tally['ok']} ok, {tally['FAILED']} failed, {tally['skipped']} skipped"])
    return 1 if tally["FAILED"] else 0


def main() -> int:
    try:
        from qbaton._selftest.checks import CHECKS
    except ImportError as error:
        return report_missing_package(error)
    parser = _parser(list(CHECKS))
    given, _ = _command_line.parse(parser, ())
    if not 1 <= given.shots <= _MOST_SHOTS:
        parser.error(f"--shots must be from 1 to {_MOST_SHOTS}, not {given.shots}")
    if not 0 <= given.seconds <= 60:
        parser.error(f"--seconds must be from 0 to 60, not {given.seconds}")
    try:
        return _report(given)
    except KeyboardInterrupt:
        return 130
    except _command_line.USER_ERRORS as error:
        return _command_line.report(error)
