"""One task's passes, with their file and their progress bar."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from qbaton._collect.tasks import Task
from qbaton._decoder import Decoder
from qbaton._estimate import passes, splitting
from qbaton._estimate.conclusion import Conclusion
from qbaton._estimate.evidence import Evidence, EvidenceFile
from qbaton._estimate.result import Estimate
from qbaton._estimate.run import DEFAULT_STEPS
from qbaton._estimate.trials import Tally, Trials


class Plan(NamedTuple):
    """The checked arguments of `estimate`."""

    seed: int
    relative_error: float
    walkers: int
    steps: int
    start_noise: float | None
    save: os.PathLike[str] | str | None
    progress: bool | None


class Campaign:
    def __init__(self, task: Task, decoder: Decoder, plan: Plan) -> None:
        self._task, self._plan, self._trials = task, plan, Trials(decoder, task.postselection)
        faults = (plan.start_noise or 0) * self._trials.mean_faults
        if faults > splitting.MOST_FAULTS:
            raise ValueError(
                f"start_noise {plan.start_noise:g} gives a shot {faults:.0f} faults, but the limit "
                f"is {splitting.MOST_FAULTS}"
            )
        # Users change these two after a doubt, so the doubted evidence must not be resumed.
        key = task.mark + ("" if plan.start_noise is None else f"_from_{plan.start_noise!r}")
        key += "" if plan.steps == DEFAULT_STEPS else f"_steps_{plan.steps}"
        labels = {"decoder": task.decoder, "metadata": task.metadata}
        self._file = None if plan.save is None else EvidenceFile(plan.save, key, labels)
        self._evidence = self._file.read() if self._file else None

    def estimate(self) -> Estimate:
        evidence = self._evidence or Evidence([1.0], [Tally()])
        conclusion = Conclusion(evidence, self._trials.mean_faults)
        return conclusion.estimate(self._task.decoder, self._task.metadata)

    def _reseed(self, stage: int) -> None:
        """A pass depends on the seed and its own number, so resuming changes nothing."""
        self._trials.random = np.random.default_rng([stage, self._plan.seed])

    def _keep(self, evidence: Evidence) -> Evidence:
        self._evidence = evidence
        if self._file:
            self._file.write(evidence)
        return evidence

    def _climb(self) -> Evidence:
        self._reseed(0)
        noises, tallies = splitting.climb(self._trials, self._plan.start_noise)
        if self._plan.start_noise is None and len(noises) > 2:
            noises, tallies = splitting.lower_the_top(
                self._trials, noises, tallies, self._plan.steps
            )
        evidence = Evidence(noises, tallies)
        if evidence.samples[0].failures:
            return evidence
        if self._plan.start_noise:
            raise ValueError(
                f"none of {evidence.samples[0].shots} shots failed at start_noise "
                f"{self._plan.start_noise:g}; raise it, or leave it out"
            )
        passes.search_light_sets(self._trials, evidence, None, self._plan.walkers)
        return evidence

    def run(self, seconds_left: Callable[[], float], poll: Callable[[], None]) -> None:
        """Makes passes until the plan is met. `poll` may end that by raising."""
        plan, trials = self._plan, self._trials
        hidden = None if plan.progress is None else not plan.progress
        shape = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(desc="raising the noise", total=1, disable=hidden, bar_format=shape) as bar:

            def advance() -> None:
                poll()
                bar.update()

            evidence = self._evidence or self._keep(self._climb())
            while evidence.samples[0].failures and (
                size := passes.next_size(
                    trials, evidence, plan.walkers, plan.relative_error, seconds_left()
                )
            ):
                number = len(evidence.descents) + 1
                self._reseed(number)
                bar.reset(passes.stages_in_pass(evidence))
                bar.set_description(f"pass {number}, {size} walkers")
                evidence = self._keep(passes.make_pass(trials, evidence, size, plan.steps, advance))
                best = Conclusion(evidence, trials.mean_faults).best
                bar.set_postfix_str(f"{best.rate:.2g}, from {best.low:.2g} to {best.high:.2g}")
