"""Searches for the memory strengths (gammas) of Relay-BP that suit a model.

The search changes one number at a time, and compares the candidates on the same sampled shots.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qbaton import _options
from qbaton._arrays import whole_number
from qbaton._decoder import Decoder
from qbaton._factories import DetectorErrorModel, dem_text, from_dem

_FITTED_OPTIONS = ("gamma0", "gamma_dist_interval")
# Candidates are compared under these options, which make a cheap decoder that fails often enough
# for the comparison to mean something.
_CHEAP_OPTIONS: dict[str, Any] = {"stop_nconv": 2, "num_sets": 200, "stopping_criterion": "nconv"}
# The noise is boosted until this many shots fail, or until this share of the shots does. The limit
# on the boost ends the loop for a model that never fails.
_WANTED_FAILURES, _HIGHEST_FAILURE_RATE, _LARGEST_BOOST = 300, 0.02, 1e9
# The search makes one pass with each of these step sizes.
_STEPS = (0.14, 0.07)
# The cost of a candidate grows by this factor times the logarithm of its iterations, so twice the
# iterations count as 7% more failures.
_PRICE_OF_ITERATIONS = 0.1
# A candidate is first screened on this share of the shots. A candidate that is clearly worse there
# is dropped, which saves decoding the rest.
_SCREENING_SHARE = 1 / 8


class _Gammas(NamedTuple):
    """A candidate: the first leg's memory strength, and the later legs' interval of strengths."""

    first: float
    low: float
    high: float

    def options(self) -> dict[str, Any]:
        return dict(zip(_FITTED_OPTIONS, (self.first, (self.low, self.high)), strict=True))

    def moved(self, axis: int, step: float) -> _Gammas:
        """Returns a copy with `step` added to member number `axis`, within the option's limits."""
        option = _options.OPTIONS["gamma0" if axis == 0 else "gamma_dist_interval"]
        values = list(self)
        values[axis] = round(min(max(values[axis] + step, option.lowest), option.highest), 3)
        return _Gammas(values[0], min(values[1:]), max(values[1:]))


# The search starts from the strengths that were published for the gross code, the [[288,12,18]]
# code and the surface code.
_STARTS = (_Gammas(0.1, -0.24, 0.66), _Gammas(0.125, -0.161, 0.815), _Gammas(0.35, -0.255, 0.985))


@dataclass(frozen=True)
class _Trial:
    """One candidate's outcome on a set of shots: which shots failed, and the total iterations."""

    failed: NDArray[np.bool_]
    iterations: int

    def __add__(self, other: _Trial) -> _Trial:
        return _Trial(np.append(self.failed, other.failed), self.iterations + other.iterations)

    def lead_over(self, other: _Trial) -> float:
        """Measures how much better this trial is than `other`, which decoded the same shots.

        The lead counts fewer failures and fewer iterations. Its unit is the standard error of the
        difference in failures, which comes from the shots that only one of the trials failed.
        """
        ours, theirs = int(self.failed.sum()), int(other.failed.sum())
        price = _PRICE_OF_ITERATIONS * ((ours + theirs) / 2 + 10)
        lead = theirs - ours + price * math.log(other.iterations / self.iterations)
        return lead / math.sqrt((self.failed != other.failed).sum() + 1)


class _Shots:
    """Sampled shots with their true observable flips, on which candidates are tried."""

    def __init__(self, decoder: Decoder, seed: int, count: int, boost: float) -> None:
        self.events, self.actual = decoder._sample(seed, 0, count, boost)

    def trial(self, decoder: Decoder) -> _Trial:
        results = decoder.decode_detailed(
            self.events, bit_packed_shots=True, bit_packed_predictions=True
        )
        failed = np.asarray((results.observables != self.actual).any(axis=1))
        return _Trial(failed, int(results.iterations.sum(dtype=np.uint64)))


class _Search:
    def __init__(self, dem: str | bytes, shots: int, options: dict[str, Any]) -> None:
        self._dem = dem
        # The user's choices of effort and OSD are left out, so that the decoder stays cheap.
        self._options = _CHEAP_OPTIONS | {
            name: value
            for name, value in options.items()
            if _options.OPTIONS[name].subject not in ("effort", "fallback")
        }
        self._screening_count = math.ceil(shots * _SCREENING_SHARE)
        self._remaining_count = shots - self._screening_count
        self._seed = 1 << 63  # Users' own experiments are unlikely to have seeds this large.
        self._boost = 1.0

    def decoder(self, gammas: _Gammas) -> Decoder:
        return from_dem(self._dem, **self._options, **gammas.options())

    def _sample(self, decoder: Decoder, count: int, boost: float) -> _Shots:
        self._seed += 1
        return _Shots(decoder, self._seed, count, boost)

    def _raise_noise(self, decoder: Decoder) -> None:
        """Boosts the error rates until `decoder` fails often enough to compare candidates.

        Rare failures come from shots with unusually many errors. More noise makes such shots
        common, so the boosted shots resemble those that fail at the true rates.
        """

        def failures_at(boost: float) -> int:
            shots = self._sample(decoder, self._screening_count, boost)
            return int(shots.trial(decoder).failed.sum())

        wanted = min(
            _WANTED_FAILURES * _SCREENING_SHARE, _HIGHEST_FAILURE_RATE * self._screening_count
        )
        while self._boost < _LARGEST_BOOST and (failures := failures_at(self._boost)) < wanted:
            # The steps shrink near the goal so as not to overshoot: failures grow steeply with the
            # noise, and too much noise would favour strengths that do not suit the true model.
            self._boost *= 1.04 if failures > wanted / 2 else 1.1 if failures else 1.25

    def improve(self, best: _Gammas, others: tuple[_Gammas, ...], step: float) -> _Gammas:
        """Makes one pass of the search on newly sampled shots, and returns the best candidate.

        The pass first tries `others` against `best`. It then moves each of the winner's three
        numbers by `step` for as long as the move clearly helps.
        """
        decoder = self.decoder(best)
        self._raise_noise(decoder)
        screening_shots = self._sample(decoder, self._screening_count, self._boost)
        remaining_shots = self._sample(decoder, self._remaining_count, self._boost)
        best_screening = screening_shots.trial(decoder)
        best_overall, tried = best_screening + remaining_shots.trial(decoder), {best}

        def replaces_best(gammas: _Gammas) -> bool:
            nonlocal best, best_overall, best_screening
            if gammas in tried:
                return False
            tried.add(gammas)
            decoder = self.decoder(gammas)
            first = screening_shots.trial(decoder)
            if first.lead_over(best_screening) < -2:
                return False
            whole = first + remaining_shots.trial(decoder)
            if whole.lead_over(best_overall) < 1:
                return False
            best, best_overall, best_screening = gammas, whole, first
            return True

        for gammas in others:
            replaces_best(gammas)
        for axis in 2, 1, 0:
            for move in -step, step:
                start = best
                while replaces_best(best.moved(axis, move)):
                    pass
                if best != start:
                    break
        return best


def fit(
    dem: DetectorErrorModel | str | bytes, *, shots: int = 1 << 19, **options: Any
) -> dict[str, Any]:
    """Finds Relay-BP's `gamma0` and `gamma_dist_interval` for a model, from simulated shots.

    The search aims for few failures and, with less weight, few iterations. The result depends only
    on the arguments, not on the back end. docs/choosing.md gives the method and the time it takes.

    Args:
        shots: the number of shots on which each of about 20 candidates is tried.
        options: the other options that you will decode with. Options that say when to stop, such
            as `preset`, are returned unchanged and do not affect the search.

    Returns:
        The given options together with the two fitted options, ready for `from_dem(dem, **fitted)`.

    >>> sorted(fit("error(0.1) D0 L0\\nerror(0.1) D0 D1\\nerror(0.1) D1", shots=100))
    ['gamma0', 'gamma_dist_interval']
    """
    options = _options.without_none(options)
    for name, option in _options.OPTIONS.items():
        if option.subject == "memory" and name in options:
            raise TypeError(f"fit finds the memory strengths itself, so it does not take {name}")
    if _options.resolve(**options)["algorithm"].value != "relay":
        raise ValueError("only algorithm relay has memory strengths to fit")
    shots = whole_number("shots", shots)
    if shots < 1:
        raise ValueError(f"shots must be at least 1, not {shots}")
    search = _Search(dem_text(dem), shots, options)
    best = _STARTS[0]
    if not search.decoder(best).num_observables:
        raise ValueError("the model has no observables, so no prediction could fail")
    for step in _STEPS:
        best = search.improve(best, _STARTS if step == _STEPS[0] else (), step)
    return options | best.options()
