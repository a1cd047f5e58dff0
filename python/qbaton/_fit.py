"""A search for the memory strengths that suit a model."""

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

_FITTED = ("gamma0", "gamma_dist_interval")
# Candidates are tried with a cheap decoder, which fails often enough to tell them apart.
_PROBE: dict[str, Any] = {"stop_nconv": 2, "num_sets": 200, "stopping_criterion": "nconv"}
_WANTED_FAILURES, _HIGHEST_FAILURE_RATE, _LARGEST_BOOST = 300, 0.02, 1e9
_STEPS = (0.14, 0.07)
# Twice the iterations count as 7% more failures.
_PRICE_OF_ITERATIONS = 0.1
# A candidate is first tried on this share of the shots, and dropped if it is clearly worse.
_GLANCE = 1 / 8


class _Gammas(NamedTuple):
    first: float
    low: float
    high: float

    def options(self) -> dict[str, Any]:
        return dict(zip(_FITTED, (self.first, (self.low, self.high)), strict=True))

    def moved(self, axis: int, step: float) -> _Gammas:
        option = _options.OPTIONS["gamma0" if axis == 0 else "gamma_dist_interval"]
        values = list(self)
        values[axis] = round(min(max(values[axis] + step, option.lowest), option.highest), 3)
        return _Gammas(values[0], min(values[1:]), max(values[1:]))


# Published for the gross code, the [[288,12,18]] code and the surface code.
_STARTS = (_Gammas(0.1, -0.24, 0.66), _Gammas(0.125, -0.161, 0.815), _Gammas(0.35, -0.255, 0.985))


@dataclass(frozen=True)
class _Trial:
    failed: NDArray[np.bool_]
    iterations: int

    def __add__(self, other: _Trial) -> _Trial:
        return _Trial(np.append(self.failed, other.failed), self.iterations + other.iterations)

    def lead_over(self, other: _Trial) -> float:
        """In standard errors of the difference in failures on the same shots."""
        ours, theirs = int(self.failed.sum()), int(other.failed.sum())
        price = _PRICE_OF_ITERATIONS * ((ours + theirs) / 2 + 10)
        lead = theirs - ours + price * math.log(other.iterations / self.iterations)
        return lead / math.sqrt((self.failed != other.failed).sum() + 1)


class _Shots:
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
        self._options = _PROBE | {
            name: value
            for name, value in options.items()
            if _options.OPTIONS[name].subject not in ("effort", "fallback")
        }
        self._glance = math.ceil(shots * _GLANCE)
        self._rest = shots - self._glance
        self._seed = 1 << 63  # Far from those that users give their own experiments.
        self._boost = 1.0

    def decoder(self, gammas: _Gammas) -> Decoder:
        return from_dem(self._dem, **self._options, **gammas.options())

    def _sample(self, decoder: Decoder, count: int, boost: float) -> _Shots:
        self._seed += 1
        return _Shots(decoder, self._seed, count, boost)

    def _raise_noise(self, decoder: Decoder) -> None:
        """Rare failures come from unusually many errors, and more noise makes such shots common."""

        def failures_at(boost: float) -> int:
            return int(self._sample(decoder, self._glance, boost).trial(decoder).failed.sum())

        wanted = min(_WANTED_FAILURES * _GLANCE, _HIGHEST_FAILURE_RATE * self._glance)
        while self._boost < _LARGEST_BOOST and (failures := failures_at(self._boost)) < wanted:
            # Failures grow steeply with the noise, and more noise favours other strengths.
            self._boost *= 1.04 if failures > wanted / 2 else 1.1 if failures else 1.25

    def improve(self, best: _Gammas, others: tuple[_Gammas, ...], step: float) -> _Gammas:
        """Moves one number at a time while that clearly helps, on new shots."""
        decoder = self.decoder(best)
        self._raise_noise(decoder)
        glance, rest = (self._sample(decoder, n, self._boost) for n in (self._glance, self._rest))
        at_a_glance = glance.trial(decoder)
        in_full, tried = at_a_glance + rest.trial(decoder), {best}

        def takes_over(gammas: _Gammas) -> bool:
            nonlocal best, in_full, at_a_glance
            if gammas in tried:
                return False
            tried.add(gammas)
            decoder = self.decoder(gammas)
            first = glance.trial(decoder)
            if first.lead_over(at_a_glance) < -2:
                return False
            whole = first + rest.trial(decoder)
            if whole.lead_over(in_full) < 1:
                return False
            best, in_full, at_a_glance = gammas, whole, first
            return True

        for gammas in others:
            takes_over(gammas)
        for axis in 2, 1, 0:
            for move in -step, step:
                start = best
                while takes_over(best.moved(axis, move)):
                    pass
                if best != start:
                    break
        return best


def fit(
    dem: DetectorErrorModel | str | bytes, *, shots: int = 1 << 19, **options: Any
) -> dict[str, Any]:
    """Finds Relay-BP's `gamma0` and `gamma_dist_interval` for a model, from simulated shots.

    It seeks few failures and, with less weight, few iterations. The result depends on the
    arguments alone, not on the back end. See docs/choosing.md for the method and the time.

    Args:
        shots: those on which each of some 20 candidates is tried.
        options: the others that you will decode with. Those that say when to stop, such as
            `preset`, are handed through and do not steer the search.

    Returns:
        The given options and those two, ready for `from_dem(dem, **fitted)`.

    >>> sorted(fit("error(0.1) D0 L0\\nerror(0.1) D0 D1\\nerror(0.1) D1", shots=100))
    ['gamma0', 'gamma_dist_interval']
    """
    options = _options.without_defaults(options)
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
