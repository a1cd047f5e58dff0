"""Turns evidence into rates with intervals, and sets the methods against each other."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
import scipy.stats

from qbaton._estimate.evidence import Evidence
from qbaton._estimate.result import Estimate, Rate
from qbaton._estimate.spectrum import Spectrum
from qbaton._estimate.splitting import GROUPS
from qbaton._estimate.trials import Tally

# The groups' results are skewed, and a run that lacks the rare large ones looks too precise. So the
# interval is wider than Student's 2.04 standard errors.
_STANDARD_ERRORS = 2.2
_FEWEST_EFFECTIVE_GROUPS = GROUPS / 4
_DISAGREEMENT = 3.5  # In standard errors.
_FEWEST_TO_COMPARE = 10
_MOST_EXTRAPOLATED_SHARE, _MOST_EXTRAPOLATION_ERROR = 0.1, 10
# The searches find only some of the sets that the walkers miss.
_MISSED_OVER_FOUND = 10
# The rule of three: if no walker started from some kind of set, up to 3 may have been expected.
_MISSED_WALKERS = 3
_LISTED_SETS = 32
_LOWEST_RATE = 1e-300


class _Figure(NamedTuple):
    """Failures per shot, discarded shots included, and the standard error of its logarithm."""

    rate: float
    log_error: float

    def disagrees_with(self, other: _Figure) -> bool:
        apart = abs(math.log(self.rate / other.rate))
        return apart > _DISAGREEMENT * math.hypot(self.log_error, other.log_error)


def _sampled(tally: Tally, noise: float) -> Rate:
    """Clopper and Pearson's interval."""
    kept = tally.shots - tally.discards
    low, high = scipy.stats.binomtest(tally.failures, kept).proportion_ci() if kept else (0, 1)
    rate = tally.failures / kept if kept else math.nan
    return Rate(rate=rate, low=float(low), high=float(high), noise=noise, method="sampling")


def relative_error_of(rate: Rate) -> float:
    return max(rate.high / rate.rate, rate.rate / rate.low) - 1 if rate.low else math.inf


class Conclusion:
    """`best` is the rate at the task's noise before any doubt has widened its interval."""

    _final: Rate
    _doubts: list[str]

    def __init__(self, evidence: Evidence, mean_faults: float) -> None:
        self._evidence, self._mean_faults = evidence, mean_faults
        self.figures: list[_Figure] = []
        self.best, self.has_mixed = _sampled(evidence.samples[-1], 1), True
        self._floor = self._per_kept_shot(sum(evidence.overlooked.values()))
        self._misses_sets = self._overlooked_sets_matter_to(self.best)
        if evidence.descents and len(evidence.noises) > 1:
            self._average_groups()
        if self.figures and (split := self._rate(-1, self.figures[-1], "splitting")):
            self._misses_sets = self._overlooked_sets_matter_to(split)
            # More walkers shrink the allowance, unless it is for sets that they keep missing.
            if not self._misses_sets:
                split = dataclasses.replace(split, high=min(split.high + self._allowance(), 1))
            self.best = min(split, self.best, key=relative_error_of)
            self.has_mixed |= self.best is not split

    def _average_groups(self) -> None:
        """Group g of each pass joins group g of the others, which keeps the groups alike."""
        descents, top = self._evidence.descents, self._evidence.samples[0]
        logs = np.array([descent.log_ratios for descent in descents])
        scales = logs.max(axis=(0, 2))
        sizes = [descent.walkers for descent in descents]
        groups = np.average(np.exp(logs - scales[:, np.newaxis]), axis=0, weights=sizes)
        means = groups.mean(axis=1)
        variances = groups.var(axis=1, ddof=1) / (GROUPS * means**2) + 1 / top.failures
        rates = top.failures / top.shots * means * np.exp(scales)
        if rates.min() < _LOWEST_RATE:
            raise ValueError(f"the rate is below {_LOWEST_RATE:g}, too low for floating point")
        self.figures = list(map(_Figure, rates.tolist(), np.sqrt(variances).tolist()))
        self._effective_groups = groups[-1].sum() ** 2 / (groups[-1] ** 2).sum()
        self.has_mixed = bool(self._effective_groups >= _FEWEST_EFFECTIVE_GROUPS)

    def _per_kept_shot(self, rate: float) -> float:
        shots, _, discards = self._evidence.samples[-1]
        return rate * shots / max(shots - discards, 1)

    def _allowance(self) -> float:
        """What a few more walkers would add, had they started with the lightest sets.

        Where a handful of such walkers decide the rate, the groups' spread cannot show their lack.
        """
        if not self.figures:
            return 0
        share = _MISSED_WALKERS / sum(descent.walkers for descent in self._evidence.descents)
        ratio, ceiling = self._evidence.light_sets
        return self._per_kept_shot(min(share * self.figures[0].rate * ratio, ceiling))

    def _overlooked_sets_matter_to(self, rate: Rate) -> bool:
        leaves_interval = _MISSED_OVER_FOUND * self._floor > rate.high - rate.rate
        may_double_its_top = self._allowance() > rate.high
        return bool(self._evidence.overlooked) and (
            leaves_interval or may_double_its_top or self._floor > rate.rate / 2
        )

    def _rate(self, level: int, figure: _Figure, method: str) -> Rate | None:
        """Divides by the share of shots that is kept, if any were."""
        tally = self._evidence.samples[level]
        if not (kept := tally.shots - tally.discards):
            return None
        rate = min(figure.rate * tally.shots / kept, 1)
        log_error = math.sqrt(figure.log_error**2 + tally.discards / tally.shots / kept)
        factor = math.exp(_STANDARD_ERRORS * log_error)
        noise = self._evidence.noises[level]
        return Rate(
            rate=rate, low=rate / factor, high=min(rate * factor, 1), noise=noise, method=method
        )

    def _doubt(self, reason: str, **changes: Any) -> None:
        self._doubts.append(reason)
        self._final = dataclasses.replace(self._final, **changes)

    def _doubt_by(self, reason: str, factor: float) -> None:
        """Widens the interval so that it would also hold a rate of `factor` times the best."""
        low = min(self._final.low, self.best.low * factor)
        self._doubt(reason, low=low, high=min(max(self._final.high, self.best.high * factor), 1))

    def _compare(self, level: int, other: _Figure, name: str) -> bool:
        """A miss on part of the way down is taken to go on at the same pace for the rest."""
        own, noise = self.figures[level], self._evidence.noises[level]
        if not own.disagrees_with(other):
            return False
        top, bottom = self.figures[0].rate, self.figures[-1].rate
        pace = math.log(bottom / top) / min(math.log(own.rate / top), -1)
        self._doubt_by(
            f"at {noise:.3g} times the noise, splitting gives {own.rate:.3g} but {name} gives "
            f"{other.rate:.3g}. Try more steps, or a lower start_noise",
            math.exp(min(max(pace, 1) * math.log(other.rate / own.rate), 100)),
        )
        return True

    def _sample_to_test(self, level: int, rate: float) -> _Figure | None:
        """The level's sampled figure, if it has enough shots to tell whether `rate` is wrong."""
        shots, failures, _ = self._evidence.samples[level]
        seen, expected = failures + 0.5, rate * shots
        if max(failures, expected) < _FEWEST_TO_COMPARE:
            return None
        # With the counts' geometric mean, a test of logarithms is close to Poisson's exact one.
        return _Figure(seen / shots, (seen * (expected + 0.5)) ** -0.25)

    def _check_against_samples(self) -> None:
        for level in range(len(self.figures) - 1, 0, -1):
            sampled = self._sample_to_test(level, self.figures[level].rate)
            if sampled and self._compare(level, sampled, "sampling"):
                return

    def _check_against_spectrum(self) -> list[Rate]:
        evidence = self._evidence
        spectrum = Spectrum(evidence.spectrum, min(map(len, evidence.lightest), default=1))
        if spectrum.is_empty:
            return []
        readings = [spectrum.at(noise * self._mean_faults) for noise in evidence.noises]
        figures = [_Figure(*reading[:2]) for reading in readings]
        is_measured = [each.extrapolated_share < _MOST_EXTRAPOLATED_SHARE for each in readings]
        # Interpolation between the numbers of faults has an error of its own.
        loose = [_Figure(rate, math.hypot(log_error, 0.05)) for rate, log_error in figures]
        # Repeated faults cancel, so a model of a few errors may fail only at odd numbers of them.
        if (top := self._sample_to_test(0, loose[0].rate)) and top.disagrees_with(loose[0]):
            return []
        if self.figures and any(is_measured):
            level = int(np.flatnonzero(is_measured)[-1])
            self._compare(level, loose[level], "the failure spectrum")
        methods = ["spectrum" if each else "extrapolation" for each in is_measured]
        rates = [
            self._rate(*each) for each in zip(range(len(figures)), figures, methods, strict=True)
        ]
        last, best, margin = rates[-1], self.best, _MOST_EXTRAPOLATION_ERROR
        if (
            last
            and self.figures
            and (last.low > margin * best.high or best.low > margin * last.high)
        ):
            self._doubt_by(
                f"splitting gives {best.rate:.3g} but the failure spectrum gives {last.rate:.3g} "
                f"by {last.method}",
                last.rate / best.rate,
            )
        return [rate for rate in rates if rate]

    def _sampled_bound(self) -> float:
        """What sampling alone says of the target's rate, if less noise means no more failures."""
        return min(map(lambda tally: _sampled(tally, 1).high, self._evidence.samples))

    def _check_overlooked_sets(self) -> None:
        evidence, best, floor = self._evidence, self.best, self._floor
        if not self._misses_sets or (best.method != "splitting" and best.low):
            return
        high = self._final.high + max(_MISSED_OVER_FOUND * floor, self._allowance())
        if floor > best.rate / 2:
            high = max(high, self._sampled_bound())
        self._doubt(
            f"{best.method} missed sets of {min(map(len, evidence.overlooked))} errors that "
            f"fail. Those that were found add {floor:.3g} to the rate, and there may be more"
            + (". Try a lower start_noise" if evidence.descents else ""),
            rate=best.rate + floor,
            low=max(self._final.low, floor / 2),
            high=min(high, 1),
        )

    def _check_progress(self) -> None:
        evidence = self._evidence
        if evidence.samples[0].shots and not any(tally.failures for tally in evidence.samples):
            self._doubt("no shot failed at any noise that was tried, so only the interval is known")
        elif not evidence.descents and not self.best.low:
            self._doubt(
                "the run ended before any walkers came down, so only the interval is known. Give "
                "it more time, or fewer walkers",
                rate=math.nan,
                high=self._sampled_bound(),
            )
        elif math.isnan(self.best.rate):
            self._doubt("every shot at the task's own noise was discarded")
        if not self.has_mixed:
            self._doubt(
                f"the walkers have not mixed: about {self._effective_groups:.0f} of the {GROUPS} "
                "groups carry the whole estimate, so it is probably too low. Give it more time"
            )

    def estimate(self, decoder: str, metadata: Any) -> Estimate:
        evidence = self._evidence
        self._final, self._doubts = self.best, []
        self._check_progress()
        self._check_against_samples()
        spectrum = self._check_against_spectrum()
        self._check_overlooked_sets()
        levels = (self._rate(*each, "splitting") for each in enumerate(self.figures))
        pairs = zip(evidence.samples, evidence.noises, strict=True)
        lightest = sorted(evidence.lightest, key=lambda k: (len(k), -evidence.lightest[k], k))
        return Estimate(
            **vars(self._final),
            doubts=self._doubts,
            levels=[level for level in levels if level],
            samples=[_sampled(*pair) for pair in pairs if pair[0].failures >= _FEWEST_TO_COMPARE],
            spectrum=spectrum,
            lightest=lightest[:_LISTED_SETS],
            decoder=decoder,
            metadata=metadata,
            walkers=sum(descent.walkers for descent in evidence.descents),
            seconds=sum(descent.seconds for descent in evidence.descents),
        )
