"""The experiments on lists of faults that the C library carries out for `estimate`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qbaton import _native
from qbaton._decoder import Decoder
from qbaton._postselection import Postselection

# A row for each list, whose columns src/rare/fault_list.h describes.
Lists: TypeAlias = NDArray[np.uint32]
LENGTH, LENGTHS_SUMMED, STEPS_TAKEN, FAULTS = range(4)
# Outcomes of the sampler's lottery, in the order in which they act.
Faults: TypeAlias = tuple[int, ...]

_FIRST_SHOTS, _GROWTH = 128, 8
# Making and judging a shot takes about as long as this many iterations.
_OTHER_WORK = 8


class Tally(NamedTuple):
    """The outcome of sampling shots directly. `failures` leaves out the discarded ones."""

    shots: int = 0
    failures: int = 0
    discards: int = 0

    def plus(self, other: Tally) -> Tally:
        return Tally(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))


def room_for(mean_faults: float) -> int:
    """A length that a Poisson number of this mean exceeds less than once in 2^64 times."""
    return int(mean_faults + 10 * math.sqrt(mean_faults)) + 32


def empty_lists(count: int, room: int) -> Lists:
    return np.zeros((count, FAULTS + room), np.uint32)


def lists_of(sets: Sequence[Faults], more_room: int = 0) -> Lists:
    lists = empty_lists(len(sets), max(map(len, sets), default=0) + more_room)
    for row, faults in zip(lists, sets, strict=True):
        row[LENGTH] = len(faults)
        row[FAULTS : FAULTS + len(faults)] = faults
    return lists


def faults_of(lists: Lists) -> list[Faults]:
    return [tuple(row[FAULTS : FAULTS + row[LENGTH]].tolist()) for row in lists]


def _with_shape(lists: Lists) -> _native.FaultLists:
    return lists, lists.shape[0], lists.shape[1]


class Trials:
    """One decoder's experiments. Each takes a new seed from `random`, so all are independent."""

    def __init__(self, decoder: Decoder, postselection: Postselection) -> None:
        self.decoder, self.postselection = decoder, postselection
        means, errors = _native.describe_outcomes(decoder._model)
        # For each outcome, the mean number of times that it comes up, and the user's error.
        self.means, self.errors = np.frombuffer(means), np.frombuffer(errors, np.uint32)
        self.mean_faults = math.fsum(self.means)
        self.random = np.random.default_rng(0)

    def _seed(self) -> int:
        return int(self.random.integers(1 << 63))

    def sample(
        self, shots: int, faults: float, *, is_exact: bool = False, failing: Lists | None = None
    ) -> Tally:
        """Samples shots with a Poisson number of faults of this mean, or with exactly so many.

        `failing` receives the faults of the first shots that fail.
        """
        lists = empty_lists(0, 0) if failing is None else failing
        failures, unconverged, _, discards = _native.draw_failures(
            self.decoder._handle,
            self.postselection,
            (self._seed(), 0, shots),
            faults,
            is_exact,
            _with_shape(lists),
        )
        if faults == self.mean_faults and not is_exact:
            self.decoder._watch.add(shots, unconverged)
        return Tally(shots, failures, discards)

    def sample_until(
        self, failures: int, most_shots: int, faults: float, *, is_exact: bool = False
    ) -> Tally:
        """Samples in growing batches, until so many shots have failed or been tried."""
        tally, shots = Tally(), _FIRST_SHOTS
        while tally.failures < failures and tally.shots < most_shots:
            shots = min(shots, most_shots - tally.shots)
            tally = tally.plus(self.sample(shots, faults, is_exact=is_exact))
            needed = (failures - tally.failures + 2) * tally.shots // (tally.failures + 1)
            shots = max(_FIRST_SHOTS, min(_GROWTH * tally.shots, 2 * needed))
        return tally

    def random_lists(self, count: int, faults: float) -> Lists:
        """Lists with a Poisson number of faults of this mean, whether they fail or not."""
        lists = empty_lists(count, room_for(faults))
        lists[:, LENGTH] = self.random.poisson(faults, count)
        shape, chances = lists[:, FAULTS:].shape, self.means / self.mean_faults
        lists[:, FAULTS:] = self.random.choice(len(chances), shape, p=chances)
        return lists

    def _events_of(self, lists: Lists) -> NDArray[np.uint8]:
        events = np.zeros((len(lists), (self.decoder.num_detectors + 7) // 8), np.uint8)
        _native.events_of_lists(self.decoder._model, _with_shape(lists), events)
        return events

    def cost_of(self, lists: Lists) -> float:
        """The mean work of decoding a list, in iterations, which are the same on every back end."""
        results = self.decoder.decode_detailed(self._events_of(lists), bit_packed_shots=True)
        return float(results.iterations.mean()) + _OTHER_WORK

    def corrections_of(self, lists: Lists) -> list[Faults]:
        """The decoder's error estimate for each list, as outcomes."""
        events = self._events_of(np.vstack([np.zeros_like(lists[:1]), lists]))
        rows = self.decoder.decode_detailed(events, bit_packed_shots=True, errors=True).errors
        assert rows is not None
        # The first row, for no faults, has the errors with p > 1/2, whose outcomes undo them.
        return [tuple(np.flatnonzero(row[self.errors]).tolist()) for row in rows[1:] ^ rows[0]]

    def _walk(self, lists: Lists, *settings: float) -> None:
        lists[:, [LENGTHS_SUMMED, STEPS_TAKEN]] = 0
        walk = self._seed(), *settings
        _native.walk_failures(self.decoder._handle, self.postselection, walk, _with_shape(lists))

    def walk(
        self, walkers: Lists, steps: int, death: float, shift: float, faults: float, cooling: float
    ) -> None:
        """Moves failing lists in place. Step k, from 1, has a mean of `faults * cooling**k`."""
        self._walk(walkers, steps, death, shift, death * faults, cooling, False)

    def fail(self, lists: Lists, background: float = 0) -> NDArray[np.bool_]:
        """Tells which lists fail, once that many more faults have joined each on average.

        A list that fails keeps those faults, for which it must have room.
        """
        self._walk(lists, 1, 0, 0, background, 1, True)
        return lists[:, STEPS_TAKEN].astype(np.bool_)

    def clusters(self, count: int, size: int) -> Lists:
        """Random connected sets of up to `size` faults, in which rare faults are common."""
        lists = empty_lists(count, size)
        _native.draw_clusters(self.decoder._handle, self._seed(), _with_shape(lists))
        return lists
