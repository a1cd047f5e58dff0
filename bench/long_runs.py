"""Makes a short memory experiment's model into one of any length, by repeating a middle round."""

import numpy as np
import stim

import qbaton
from qbaton import adapters

REPEATED_ROUND = 3


class Memory:
    """A model whose detectors are in order of their rounds, and whose middle rounds are alike."""

    def __init__(self, dem):
        self.checks, self.priors, self.observables = adapters.matrices(dem)
        self.checks, self.observables = self.checks.tocsc(), self.observables.tocsc()
        rounds = qbaton.from_dem(dem, window=4, algorithm="bp", backend="cpu").detector_rounds()
        self.rounds, self.round_size = int(rounds[-1]), int((rounds == REPEATED_ROUND).sum())
        first_rounds = np.minimum.reduceat(rounds[self.checks.indices], self.checks.indptr[:-1])
        sides = np.sign(first_rounds.astype(int) - REPEATED_ROUND)
        self.head, self.middle, self.tail = (np.flatnonzero(sides == side) for side in (-1, 0, 1))

    def flipped(self, error):
        return (
            m.indices[m.indptr[error] : m.indptr[error + 1]]
            for m in (self.checks, self.observables)
        )

    def lines(self, errors, shift=0):
        for error in errors:
            detectors, observables = self.flipped(error)
            targets = [*(f"D{k - shift}" for k in detectors), *(f"L{k}" for k in observables)]
            yield f"error({float(self.priors[error])!r}) {' '.join(targets)}"

    def model(self, rounds):
        """The model of so many noisy rounds, which the read-out of the data follows."""
        lines = [*self.lines(self.head), f"repeat {rounds - self.rounds + 1} {{"]
        lines += [*self.lines(self.middle), f"shift_detectors {self.round_size}", "}"]
        return stim.DetectorErrorModel("\n".join([*lines, *self.lines(self.tail, self.round_size)]))

    def sample(self, rounds, seed):
        """One shot of that model, even if it is too long to read: its events and its true flips."""
        random, repeats = np.random.default_rng(seed), rounds - self.rounds + 1
        events = np.zeros(self.checks.shape[0] + (repeats - 1) * self.round_size, np.uint8)
        flips = np.zeros(self.observables.shape[0], np.uint8)
        for errors, first, count in (
            (self.head, 0, 1),
            (self.middle, 0, repeats),
            (self.tail, repeats - 1, 1),
        ):
            for error in errors:
                faults = random.binomial(count, self.priors[error])
                shifts = self.round_size * (first + random.choice(count, faults, replace=False))
                detectors, observables = self.flipped(error)
                for detector in detectors:
                    events[shifts + detector] ^= 1
                flips[observables] ^= faults % 2
        return events, flips
