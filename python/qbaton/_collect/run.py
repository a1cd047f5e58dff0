"""`collect`, which hands ranges of shots to an executor and adds up what comes back."""

from __future__ import annotations

import contextlib
import os
import secrets
import uuid
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from typing import TYPE_CHECKING, Any

from qbaton import _options
from qbaton._arrays import whole_number
from qbaton._collect.progress import Progress
from qbaton._collect.ranges import ENDED_RUNS, Range, count_range, forget_decoders
from qbaton._convergence import ConvergenceWatch
from qbaton._decoder import Counts
from qbaton._postselection import checked_min_gap

if TYPE_CHECKING:
    import sinter

    from qbaton._collect.tally import Tally

_Result = Future[tuple[Counts, float]]
_MOST_TRIES = 3
_WAKE_SECONDS = 0.2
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


def _wait_for_any(pending: Iterable[_Result]) -> set[_Result]:
    """Wakes now and then, since a Ctrl-C that lands on another thread does not end the wait."""
    while not (done := wait(pending, _WAKE_SECONDS, FIRST_COMPLETED).done):
        pass
    return done


def _lost(done: set[_Result], pending: Iterable[_Result]) -> list[_Result]:
    """Returns the ranges that may succeed if they are submitted again.

    Dask raises ValueError if a worker dies just as its result is fetched. When its cluster
    restarts, Dask cancels most ranges, but never answers for those that it was fetching. So one
    cancelled range means that all are lost.
    """
    if any(result.cancelled() for result in done):
        return list(pending)
    return [result for result in done if isinstance(result.exception(), ValueError)]


def _run(
    tallies: list[Tally], submit: Callable[[Tally, int, int], _Result], max_pending: int
) -> Generator[Tally, None, None]:
    """Submits ranges and tallies their results until every task is finished.

    The generator yields each tally that receives a result, so that the caller can show progress.
    """
    # Each pending range's task, first shot, length and number of tries.
    pending: dict[_Result, tuple[Tally, int, int, int]] = {}
    # A task is started only when the earlier ones need no more ranges for now. So there are never
    # more unfinished ones than pending ranges, however many tasks wait.
    waiting = (tally for tally in tallies if tally.shots_left())
    started: list[Tally] = []
    # The limit on pending ranges starts at 1 and doubles with each result. The first ranges are
    # far too short, because no timing is known yet, so submitting many of them would waste time.
    allowed = 1

    def submit_ranges(tally: Tally) -> None:
        while len(pending) < allowed and (span := tally.next_range()):
            pending[submit(tally, *span)] = tally, *span, 1

    try:
        while True:
            started = [tally for tally in started if tally.shots_left()]
            for tally in started:
                submit_ranges(tally)
            while (len(pending) < allowed or not started) and (fresh := next(waiting, None)):
                started.append(fresh)
                submit_ranges(fresh)
            if not started:
                return
            done = _wait_for_any(pending)
            for result in _lost(done, pending):
                tally, first, shots, tries = pending[result]
                if tries < _MOST_TRIES:
                    del pending[result]
                    result.cancel()
                    pending[submit(tally, first, shots)] = tally, first, shots, tries + 1
                elif not result.done() or result.cancelled():
                    raise BrokenExecutor(f"the executor cancelled a range of shots {tries} times")
            for result in done.intersection(pending):
                tally, first, *_ = pending.pop(result)
                tally.receive(first, *result.result())
                allowed = min(2 * allowed, max_pending)
                yield tally
            for result, (tally, *_) in list(pending.items()):
                if not tally.shots_left() and result.cancel():
                    del pending[result]
    finally:
        for result in pending:
            result.cancel()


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
    min_gap: float = 0,
    gap_curve: bool = False,
    decoder_seed: int | None = None,
    **options: Any,
) -> list[sinter.TaskStats]:
    """Samples and decodes shots for each task, and counts the failures.

    This function needs the `sinter` extra. docs/collect.md describes it in full.

    Args:
        tasks: a task or an iterable of tasks. A task is a circuit, a model or its text, a
            `pathlib.Path` to a .stim or .dem file, a `sinter.Task`, or a tuple
            `(H, priors, observables)` as for `from_matrices`. A task may be paired with a dict of
            metadata in a tuple.
        max_shots, max_errors: a task ends when it reaches either limit. Saved shots count too.
        seed: picks the shots. The default is a new seed, so that separate runs can be combined.
        save: a file in sinter's CSV format, which the run resumes from and appends to.
        executor: decodes the ranges of shots. By default the calling thread decodes them.
        max_pending: the most ranges that the executor holds at once. Keep this above twice the
            number of workers.
        progress: whether to show a progress bar. By default the bar is shown if standard error is
            a terminal.
        min_gap: discards each shot whose gap is smaller. A `sinter.Task`'s masks discard too.
        gap_curve: also counts the shots and failures at each gap, for `discard_curve`.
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

        from qbaton._collect.account import Account, Seed
        from qbaton._collect.ledger import Ledger
        from qbaton._collect.matching import blank_row
        from qbaton._collect.tally import Tally
        from qbaton._collect.tasks import read_tasks
    except ImportError as error:
        raise ImportError(f"collect needs {error.name}{NEEDS_EXTRA}") from error

    max_shots = None if max_shots is None else whole_number("max_shots", max_shots, 63)
    max_errors = None if max_errors is None else whole_number("max_errors", max_errors, 63)
    chosen = Seed(
        secrets.randbits(63) if seed is None else whole_number("seed", seed), seed is None
    )
    if not whole_number("max_pending", max_pending):
        raise ValueError("max_pending must be at least 1")
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}; "
            "a Dask client has get_executor()"
        )
    options["seed"] = decoder_seed
    checked_tasks = read_tasks(tasks, options, max_shots, max_errors, checked_min_gap(min_gap))
    encoded, run = _options.encode(**options), uuid.uuid4()

    def submit(tally: Tally, first: int, shots: int) -> _Result:
        work = Range(
            tally.task.model,
            encoded,
            chosen.value,
            first,
            shots,
            run,
            postselection=tally.task.postselection,
            gap_curve=bool(gap_curve),
        )
        return executor.submit(count_range, work) if executor else _count_in_this_thread(work)

    watch = ConvergenceWatch(encoded)

    def judge(tally: Tally) -> None:
        place = "" if tally.task.metadata is None else f"the task {tally.task.metadata}: "
        watch.judge(tally.account.shots, tally.account.counts["unconverged"], place)

    with contextlib.ExitStack() as stack:
        stack.callback(forget_decoders)
        stack.callback(ENDED_RUNS.add, run)
        if save is None:
            ledger = None
            accounts = [Account(blank_row(task, task.ids[0])) for task in checked_tasks]
        else:
            ledger = stack.enter_context(contextlib.closing(Ledger(save, checked_tasks, chosen)))
            accounts = ledger.accounts
        tallies = [
            Tally(task, account, chosen, ledger)
            for task, account in zip(checked_tasks, accounts, strict=True)
        ]
        for tally in tallies:
            judge(tally)
        saved = sum(account.shots for account in accounts)
        hidden = None if progress is None else not progress
        bar = tqdm(initial=saved, unit=" shots", unit_scale=True, disable=hidden)
        shown = Progress(stack.enter_context(bar), tallies)
        steps = _run(tallies, submit, max_pending if executor else 1)
        stack.callback(steps.close)
        try:
            for tally in steps:
                shown.update(tally)
                judge(tally)
        except KeyboardInterrupt:
            raise Interrupted([account.total() for account in accounts]) from None
        if ledger:
            ledger.follow()  # The file may have been replaced just as the last row was written.
    return [account.total() for account in accounts]
