"""`collect`, which hands ranges of shots to an executor and adds up what comes back."""

from __future__ import annotations

import contextlib
import math
import os
import secrets
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import TYPE_CHECKING, Any

from qbaton import _options
from qbaton._arrays import whole_number
from qbaton._collect.ranges import Range, count_range, forget_decoders
from qbaton._decoder import Counts

if TYPE_CHECKING:
    import sinter

    from qbaton._collect.tally import Tally

_Result = Future[tuple[Counts, float]]
NEEDS_EXTRA = ": install qbaton with its `sinter` extra, as in pip install '.[sinter]'"


class Interrupted(KeyboardInterrupt):
    """Raised on Ctrl-C. It carries the totals so far, so that the command can still print them."""

    def __init__(self, totals: list[sinter.TaskStats]) -> None:
        super().__init__()
        self.totals = totals


def _count_in_this_thread(work: Range) -> _Result:
    """Decodes a range in the calling thread, for a run without an executor."""
    result: _Result = Future()
    result.set_result(count_range(work))
    return result


def _run(
    tallies: list[Tally], submit: Callable[[Tally, int, int], _Result], max_pending: int
) -> Generator[None, None, None]:
    """Submits ranges and tallies their results until every task is finished.

    The generator yields after each group of results, so that the caller can show progress.
    """
    pending: dict[_Result, tuple[Tally, int, int]] = {}
    second_tries: set[_Result] = set()
    # The limit on pending ranges starts at 1 and doubles with each result. The first ranges are
    # far too short, because no timing is known yet, so submitting many of them would waste time.
    allowed = 1
    try:
        while unfinished := [tally for tally in tallies if tally.shots_left()]:
            for tally in unfinished:
                while len(pending) < allowed and (span := tally.next_range()):
                    pending[submit(tally, *span)] = tally, *span
            for result in wait(pending, return_when=FIRST_COMPLETED).done:
                tally, first, shots = pending.pop(result)
                # Dask's executor raises ValueError if a worker dies just as its result is fetched,
                # so a range that fails with ValueError is submitted once more.
                if isinstance(result.exception(), ValueError) and result not in second_tries:
                    second_tries.add(again := submit(tally, first, shots))
                    pending[again] = tally, first, shots
                    continue
                tally.receive(first, *result.result())
                allowed = min(2 * allowed, max_pending)
            for result, (tally, *_) in list(pending.items()):
                if not tally.shots_left() and result.cancel():
                    del pending[result]
            yield
    finally:
        for result in pending:
            result.cancel()


def _update_progress_bar(bar: Any, tallies: list[Tally]) -> None:
    shots = sum(tally.total.shots for tally in tallies)
    left = sum(tally.shots_left() for tally in tallies)
    bar.total = None if math.isinf(left) else shots + left
    done = f"{sum(not tally.shots_left() for tally in tallies)} of {len(tallies)}"
    bar.set_postfix(errors=sum(t.total.errors for t in tallies), tasks=done, refresh=False)
    bar.update(shots - bar.n)


def collect(
    tasks: Any,
    *,
    max_shots: int | None = None,
    max_errors: int | None = None,
    seed: int | None = None,
    save: os.PathLike[str] | str | None = None,
    executor: Executor | None = None,
    max_pending: int = 64,
    progress: bool | None = None,
    decoder_seed: int | None = None,
    **options: Any,
) -> list[sinter.TaskStats]:
    """Samples and decodes shots for each task, and counts the failures.

    This function needs the `sinter` extra. docs/collect.md describes it in full.

    Args:
        tasks: a task or an iterable of tasks. A task is a circuit, a model or its text, a
            `pathlib.Path` to a .stim or .dem file, or a `sinter.Task`. A task may be paired with a
            dict of metadata in a tuple.
        max_shots, max_errors: a task ends when it reaches either limit. Saved shots count too.
        seed: picks the shots. The default is a new seed, so that separate runs can be combined.
        save: a file in sinter's CSV format, which the run resumes from and appends to.
        executor: decodes the ranges of shots. By default the calling thread decodes them.
        max_pending: the most ranges that the executor holds at once. Keep this above twice the
            number of workers.
        progress: whether to show a progress bar. By default the bar is shown if standard error is
            a terminal.
        decoder_seed: the decoder's option `seed`.
        options: the decoder's other options, as for `from_dem`.

    Returns:
        Each task's totals, including the counts that were already in `save`.

    >>> (stats,) = collect("error(0.1) D0 L0\\nerror(0.2) D0", max_shots=1000, seed=1)
    >>> stats.decoder, stats.shots, 70 < stats.errors < 130
    ('qbaton_relay', 1000, True)
    """
    try:
        from tqdm.auto import tqdm

        from qbaton._collect.ledger import Ledger
        from qbaton._collect.tally import Tally
        from qbaton._collect.tasks import read_tasks
    except ImportError as error:
        raise ImportError(f"collect needs {error.name}{NEEDS_EXTRA}") from error

    max_shots = None if max_shots is None else whole_number("max_shots", max_shots, 63)
    max_errors = None if max_errors is None else whole_number("max_errors", max_errors, 63)
    seed = secrets.randbits(63) if seed is None else whole_number("seed", seed)
    if not whole_number("max_pending", max_pending):
        raise ValueError("max_pending must be at least 1")
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}; "
            "a Dask client has get_executor()"
        )
    options["seed"] = decoder_seed
    checked_tasks = read_tasks(tasks, options, max_shots, max_errors)
    encoded = _options.encode(**options)

    def submit(tally: Tally, first: int, shots: int) -> _Result:
        work = Range(tally.task.model, encoded, seed, first, shots)
        return executor.submit(count_range, work) if executor else _count_in_this_thread(work)

    with contextlib.ExitStack() as stack:
        stack.callback(forget_decoders)
        ledger = None if save is None else stack.enter_context(contextlib.closing(Ledger(save)))
        tallies = [Tally(task, seed, ledger) for task in checked_tasks]
        saved = sum(tally.total.shots for tally in tallies)
        hidden = None if progress is None else not progress
        bar = stack.enter_context(
            tqdm(initial=saved, unit=" shots", unit_scale=True, disable=hidden)
        )
        steps = _run(tallies, submit, max_pending if executor else 1)
        stack.callback(steps.close)
        try:
            for _ in steps:
                _update_progress_bar(bar, tallies)
        except KeyboardInterrupt:
            raise Interrupted([tally.total for tally in tallies]) from None
    return [tally.total for tally in tallies]
