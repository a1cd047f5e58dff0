"""Searches for the memory strengths (gammas) of Relay-BP that suit a model, and for correlated
decoding also for the numbers by which its passes inform each other.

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
from qbaton._matrices import Matrices, is_matrices, model_text

DEFAULT_SHOTS = 1 << 19
# Candidates are compared under these options, which make a cheap decoder that fails often enough
# for the comparison to mean something.
_CHEAP_OPTIONS: dict[str, dict[str, Any]] = {
    "relay": {"stop_nconv": 2, "num_sets": 200, "stopping_criterion": "nconv"},
    "correlated": {"preset": "fast", "min_nconv": 2, "stop_nconv": 3, "max_passes": 9},
}
# These options of correlated decoding are fitted after the memory strengths. A step multiplies one
# by exp(step * its factor here), which makes the three steps about equally telling.
_PAIRING_FACTORS = {"paired_share": 4, "unpaired_share": 8, "jitter": 3}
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


class _Candidate(NamedTuple):
    """The first leg's memory strength, the later legs' interval of strengths and, for correlated
    decoding, the values of the options in `_PAIRING_FACTORS`."""

    first: float
    low: float
    high: float
    pairing: tuple[float, ...] = ()

    def options(self) -> dict[str, Any]:
        gammas = {"gamma0": self.first, "gamma_dist_interval": (self.low, self.high)}
        return gammas | dict(zip(_PAIRING_FACTORS, self.pairing, strict=False))

    def moved(self, axis: int, step: float) -> _Candidate:
        """Returns a copy in which number `axis` has taken a step, within the option's limits."""
        values = [self.first, self.low, self.high, *self.pairing]
        name = ["gamma0", "gamma_dist_interval", "gamma_dist_interval", *_PAIRING_FACTORS][axis]
        if name in _PAIRING_FACTORS:
            value = values[axis] * math.exp(step * _PAIRING_FACTORS[name])
        else:
            value = values[axis] + step
        option = _options.OPTIONS[name]
        values[axis] = round(min(max(value, option.lowest), option.highest), 3)
        return _Candidate(values[0], min(values[1:3]), max(values[1:3]), tuple(values[3:]))


# The search starts from the defaults, and from the strengths that were published for the gross
# code, the [[288,12,18]] code and the surface code.
_PUBLISHED = (
    _Candidate(0.1, -0.24, 0.66),
    _Candidate(0.125, -0.161, 0.815),
    _Candidate(0.35, -0.255, 0.985),
)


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
    def __init__(
        self, dem: str | bytes, shots: int, algorithm: str, options: dict[str, Any]
    ) -> None:
        self._dem = dem
        # The user's choices of effort and OSD are left out, so that the decoder stays cheap.
        self._options = _CHEAP_OPTIONS[algorithm] | {
            name: value
            for name, value in options.items()
            if _options.OPTIONS[name].subject not in ("effort", "fallback")
        }
        self._screening_count = math.ceil(shots * _SCREENING_SHARE)
        self._remaining_count = shots - self._screening_count
        self._seed = 1 << 63  # Users' own experiments are unlikely to have seeds this large.
        self._boost = 1.0

    def decoder(self, candidate: _Candidate) -> Decoder:
        return from_dem(self._dem, **self._options, **candidate.options())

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

    def improve(self, best: _Candidate, others: tuple[_Candidate, ...], step: float) -> _Candidate:
        """Makes one pass of the search on newly sampled shots, and returns the best candidate.

        The pass first tries `others` against `best`. It then moves each of the winner's
        numbers by `step` for as long as the move clearly helps.
        """
        decoder = self.decoder(best)
        self._raise_noise(decoder)
        screening_shots = self._sample(decoder, self._screening_count, self._boost)
        remaining_shots = self._sample(decoder, self._remaining_count, self._boost)
        best_screening = screening_shots.trial(decoder)
        best_overall, tried = best_screening + remaining_shots.trial(decoder), {best}

        def replaces_best(candidate: _Candidate) -> bool:
            nonlocal best, best_overall, best_screening
            if candidate in tried:
                return False
            tried.add(candidate)
            decoder = self.decoder(candidate)
            first = screening_shots.trial(decoder)
            if first.lead_over(best_screening) < -2:
                return False
            whole = first + remaining_shots.trial(decoder)
            if whole.lead_over(best_overall) < 1:
                return False
            best, best_overall, best_screening = candidate, whole, first
            return True

        for candidate in others:
            replaces_best(candidate)
        for axis in 2, 1, 0, *range(3, 3 + len(best.pairing)):
            for move in -step, step:
                start = best
                while replaces_best(best.moved(axis, move)):
                    pass
                if best != start:
                    break
        return best


def fittable_settings(shots: int, options: dict[str, Any]) -> dict[str, _options.Setting]:
    """Resolves the options, and refuses arguments that leave nothing to fit."""
    for name, option in _options.OPTIONS.items():
        if option.subject == "memory" and name in options:
            raise TypeError(
                f"fit finds the memory strengths itself, and correlated decoding's shares and "
                f"jitter, so it does not take {name}"
            )
    settings = _options.resolve(**options)
    if settings["algorithm"].value not in _CHEAP_OPTIONS:
        raise ValueError("only algorithm relay, or correlated, has memory strengths to fit")
    if settings["preset"].value == "auto":
        raise ValueError("preset auto chooses its own memory strengths; fit another preset")
    if shots < 1:
        raise ValueError(f"shots must be at least 1, not {shots}")
    return settings


def _text_of(model: Any) -> str | bytes:
    if is_matrices(model):
        return model_text(model)
    if isinstance(model, list | tuple) or hasattr(model, "shape"):
        raise TypeError("fit takes matrices as one tuple, (H, priors, observables)")
    return dem_text(model)


def fit(
    dem: DetectorErrorModel | str | bytes | Matrices, *, shots: int = DEFAULT_SHOTS, **options: Any
) -> dict[str, Any]:
    """Finds Relay-BP's `gamma0` and `gamma_dist_interval` for a model, from simulated shots.

    With `algorithm="correlated"` it also finds `paired_share`, `unpaired_share` and `jitter`.
    The search aims for few failures and, with less weight, few iterations. The result depends only
    on the arguments, not on the back end. docs/choosing.md gives the method and the time it takes.

    Args:
        dem: a model, its text, or a tuple `(H, priors, observables)` as for `from_matrices`.
        shots: the number of shots on which each of 20 to 40 candidates is tried.
        options: the other options that you will decode with. Options that say when to stop, such
            as `preset`, are returned unchanged and do not affect the search.

    Returns:
        The given options together with the fitted ones, ready for `from_dem(dem, **fitted)`.

    >>> sorted(fit("error(0.1) D0 L0\\nerror(0.1) D0 D1\\nerror(0.1) D1", shots=100))
    ['gamma0', 'gamma_dist_interval']
    """
    options = _options.without_none(options)
    shots = whole_number("shots", shots)
    settings = fittable_settings(shots, options)
    search = _Search(_text_of(dem), shots, settings["algorithm"].value, options)
    pairing = tuple(settings[name].default for name in _PAIRING_FACTORS if name in settings)
    low, high = settings["gamma_dist_interval"].default
    best = _Candidate(settings["gamma0"].default, low, high, pairing)
    starts = tuple(start._replace(pairing=pairing) for start in _PUBLISHED)
    if not search.decoder(best).num_observables:
        raise ValueError("the model has no observables, so no prediction could fail")
    for step in _STEPS:
        best = search.improve(best, starts if step == _STEPS[0] else (), step)
    return options | best.options()
