"""The command `qbaton estimate`. The C program runs this module, which can use stim and sinter."""

from __future__ import annotations

import argparse
import dataclasses
import json
import math
import warnings
from pathlib import Path
from typing import Any

from qbaton import _command_line
from qbaton._collect import task_flags
from qbaton._command_line import count
from qbaton._errors import DoubtWarning
from qbaton._estimate.plot import plot_estimates
from qbaton._estimate.result import Estimate
from qbaton._estimate.run import Interrupted, estimate

_EXIT_DOUBTFUL, _EXIT_INTERRUPTED = 3, 130
_ARGUMENTS = (
    *("relative_error", "max_seconds", "seed", "decoder_seed", "save"),
    *("min_gap", "walkers", "steps", "start_noise"),
)


def _parser() -> argparse.ArgumentParser:
    parser = task_flags.make_parser(
        "estimate",
        "[flags]",
        "Measures each task's logical error rate, which may be far too low to sample. The exit "
        f"code is {_EXIT_DOUBTFUL} if an estimate fails its own checks.",
    )
    add = parser.add_argument_group("the run").add_argument
    real: dict[str, Any] = {"type": float, "metavar": "X"}
    whole: dict[str, Any] = {"type": count, "metavar": "N"}
    add("--relative_error", **real, help="End with the interval within 1 + X times. Default: 0.5.")
    add("--max_seconds", **real, help="Or after this time, for each task.")
    add("--seed", **whole, help="Picks the random numbers. Default: a new one.")
    add("--decoder_seed", **whole, help="The decoder's option seed.")
    add("--save", metavar="FILE", help="A JSON file to resume from and to add to.")
    add("--min_gap", **real, help="Discard shots with a smaller gap.")
    add("--walkers", **whole, help="Metropolis chains in the first pass. Default: 2048.")
    add("--steps", **whole, help="Their steps from one level of noise to the next. Default: 24.")
    add("--start_noise", **real, help="The multiple of the task's noise to start from.")
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="Print all of each result, as a line of JSON.")
    add("--plot", metavar="FILE", help="Draw the rates against the noise, as in rates.png.")
    add("--collected", metavar="FILE", help="A CSV file of collect's, whose points join the plot.")
    add("--quiet", action="store_true", help="No progress bar, even on a terminal.")
    return parser


def _print(result: Estimate, as_json: bool) -> None:
    if as_json:
        unknown = {"rate": None} if math.isnan(result.rate) else {}
        text = json.dumps(dataclasses.asdict(result) | unknown)
    else:
        text = f"{json.dumps(result.metadata)}\n{result}"
    _command_line.print_results([text])


def _figure_for(path: Path) -> Any:
    """Refuses a plot that could not be saved before the run, which may take hours."""
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    if not path.parent.is_dir():
        raise ValueError(f"--plot: there is no folder {path.parent}")
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"--plot: {path} must end in an image format, such as .png or .svg")
    return figure


def _run(given: argparse.Namespace, options: dict[str, str]) -> int:
    import sinter

    settings = {name: value for name in _ARGUMENTS if (value := getattr(given, name)) is not None}
    settings |= options | {"progress": False if given.quiet else None}
    collected = sinter.read_stats_from_csv_files(given.collected) if given.collected else []
    figure = _figure_for(Path(given.plot)) if given.plot else None
    results = []
    for task in list(task_flags.interruptible_tasks(given)):
        results.append(estimate(task, **settings))
        _print(results[-1], given.json)
    if figure:
        plot_estimates(results, collected, ax=figure.add_subplot())
        figure.savefig(given.plot)
    return _EXIT_DOUBTFUL if any(result.doubts for result in results) else 0


def main() -> int:
    parser = _parser()
    given, options = task_flags.parse(parser)
    if given.collected and not given.plot:
        parser.error("--collected needs --plot")
    try:
        with _command_line.plain_warnings():
            if not given.json:
                warnings.simplefilter("ignore", DoubtWarning)  # The text has the doubts.
            return _run(given, options)
    except KeyboardInterrupt as interruption:
        if isinstance(interruption, Interrupted):
            _print(interruption.estimate, given.json)
        return _EXIT_INTERRUPTED
    except ImportError as error:
        return task_flags.report_missing_package(error)
    except _command_line.USER_ERRORS as error:
        return _command_line.report(error)
