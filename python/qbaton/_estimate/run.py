"""`estimate`, which makes passes over a task until its rate is known well enough."""

from __future__ import annotations

import math
import numbers
import os
import secrets
import time
from typing import TYPE_CHECKING, Any

from qbaton import _native, _options
from qbaton._arrays import whole_number
from qbaton._collect.run import NEEDS_EXTRA
from qbaton._decoder import Decoder
from qbaton._errors import DoubtWarning, warn_caller
from qbaton._estimate.result import Estimate
from qbaton._postselection import checked_min_gap

if TYPE_CHECKING:
    from qbaton._estimate.campaign import Campaign

DEFAULT_STEPS = 24
_MOST_WALKERS, _MOST_STEPS = 1 << 22, 1 << 16


class Interrupted(KeyboardInterrupt):
    """Raised on Ctrl-C. It carries the estimate so far, so that the command can still print it."""

    def __init__(self, estimate: Estimate) -> None:
        super().__init__()
        self.estimate = estimate


class _TimeIsUpError(Exception):
    pass


def _positive(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not float(value) > 0:
        raise ValueError(f"{name} must be more than 0, not {value}")
    return float(value)


def _from_one_to(most: int, name: str, value: Any) -> int:
    if not 1 <= (number := whole_number(name, value)) <= most:
        raise ValueError(f"{name} must be from 1 to {most}, not {value}")
    return number


def _run_until(deadline: float, campaign: Campaign) -> None:
    def stop_if_late() -> None:
        if time.monotonic() > deadline:
            raise _TimeIsUpError

    _native.set_thread_check(stop_if_late)
    try:
        campaign.run(lambda: deadline - time.monotonic(), stop_if_late)
    except _TimeIsUpError:
        pass  # The passes that ended are kept.
    except KeyboardInterrupt:
        raise Interrupted(campaign.estimate()) from None
    finally:
        _native.set_thread_check(None)


def estimate(
    task: Any,
    *,
    seed: int | None = None,
    relative_error: float = 0.5,
    max_seconds: float | None = None,
    save: os.PathLike[str] | str | None = None,
    progress: bool | None = None,
    walkers: int = 2048,
    steps: int = DEFAULT_STEPS,
    start_noise: float | None = None,
    min_gap: float = 0,
    decoder_seed: int | None = None,
    **options: Any,
) -> Estimate:
    """Measures a logical error rate that may be far too low to sample.

    This function needs the `sinter` extra. docs/estimate.md describes it in full. If the result
    has `doubts`, it also gives a `DoubtWarning`.

    Args:
        task: one task, of any kind that `collect` takes.
        seed: picks the random numbers. The default is a new seed.
        relative_error: the run ends when the 95% interval is within 1 + this times the rate.
        max_seconds: or after this time.
        save: a JSON file, which the run resumes from and writes after each pass.
        progress: whether to show a progress bar. By default, if standard error is a terminal.
        walkers: the Metropolis chains in the first pass. Later passes have as many as they need.
        steps: each walker's steps from one level of noise to the next.
        start_noise: the multiple of the task's noise to start from. By default, one at which
            about one shot in 500 fails, or fewer if failing shots are slow to decode.
        min_gap: discards each shot with a smaller gap, as in `collect`.
        decoder_seed: the decoder's option `seed`.
        options: the decoder's other options, as for `from_dem`.

    >>> chain = "error(1e-6) D0 L0\\nerror(1e-6) D0 D1\\nerror(1e-6) D1"
    >>> result = estimate(chain, seed=1, preset="auto")
    >>> result.low < 3e-12 < result.high, len(result.lightest[0])
    (True, 2)
    """
    started = time.monotonic()
    try:
        from qbaton._collect.tasks import read_one_task
        from qbaton._estimate.campaign import Campaign, Plan
    except ImportError as error:
        raise ImportError(f"estimate needs {error.name}{NEEDS_EXTRA}") from error

    seconds = math.inf if max_seconds is None else _positive("max_seconds", max_seconds)
    if start_noise is not None and not 1 <= _positive("start_noise", start_noise) < math.inf:
        raise ValueError(f"start_noise multiplies the noise, and must be 1 or more: {start_noise}")
    plan = Plan(
        seed=secrets.randbits(63) if seed is None else whole_number("seed", seed),
        relative_error=_positive("relative_error", relative_error),
        walkers=_from_one_to(_MOST_WALKERS, "walkers", walkers),
        steps=_from_one_to(_MOST_STEPS, "steps", steps),
        start_noise=None if start_noise is None else float(start_noise),
        save=save,
        progress=progress,
    )
    options["seed"] = decoder_seed
    checked = read_one_task(task, options, checked_min_gap(min_gap))
    campaign = Campaign(checked, Decoder(checked.model, _options.encode(**options)), plan)
    _run_until(started + seconds, campaign)
    result = campaign.estimate()
    if result.doubts:
        warn_caller(f"the estimate is doubtful: {'; and '.join(result.doubts)}", DoubtWarning)
    return result
