"""Small models with both bases, whose true halves are known, and options to decode them with."""

import functools
from typing import NamedTuple

import numpy as np
import stim

import qbaton
from support import matrices

# Every option that bears on an answer is given, so that no test depends on a default.
OPTIONS = {
    "gamma0": 0.15,
    "gamma_dist_interval": (-0.25, 0.7),
    "alpha": 1,
    "seed": 7,
    "pre_iter": 12,
    "set_max_iter": 8,
    "num_sets": 12,
    "min_nconv": 2,
    "iter_per_nconv": 4,
    "stop_nconv": 4,
    "max_passes": 8,
    "helper_iter": 5,
    "helper_sets": 2,
    "paired_share": 0.7,
    "unpaired_share": 0.2,
    "jitter": 1.25,
}
# These limits leave many passes without a solution.
STARVED = OPTIONS | {"pre_iter": 2, "set_max_iter": 2, "num_sets": 1, "helper_sets": 0}


class Model(NamedTuple):
    """Matrices with a column per error, and the half that each detector lies in."""

    checks: np.ndarray
    priors: np.ndarray
    observables: np.ndarray
    sides: np.ndarray

    def decoder(self, options=OPTIONS, **more):
        settings = {"algorithm": "correlated", "backend": "cpu", "threads": 1} | options | more
        return qbaton.from_matrices(self.checks, self.priors, self.observables, **settings)

    def sample(self, shots, priors=None, seed=1):
        """Returns detection events and the true flips of the observables."""
        draws = np.random.default_rng(seed).random((shots, len(self.priors)))
        errors = draws < (self.priors if priors is None else priors)
        return parities(errors, self.checks), parities(errors, self.observables)

    def has_part(self, side):
        return self.checks[self.sides == side].any(axis=0)

    def with_errors(self, kept):
        return Model(self.checks[:, kept], self.priors[kept], self.observables[:, kept], self.sides)

    def with_detectors(self, kept):
        return self._replace(checks=self.checks[kept], sides=self.sides[kept])

    def text(self):
        names = [f"D{k}" for k in range(len(self.checks))]
        names = np.array(names + [f"L{k}" for k in range(len(self.observables))])
        columns = np.vstack([self.checks, self.observables]).T.astype(bool)
        errors = zip(self.priors.tolist(), columns, strict=True)
        return "".join(f"error({p}) {' '.join(names[column])}\n" for p, column in errors)


def parities(errors, matrix):
    return (errors.astype(np.float32) @ matrix.T.astype(np.float32) % 2).astype(np.uint8)


def lines_of(rows):
    return "".join("".join(map(str, row)) + "\n" for row in rows).encode()


def weights_of(errors, priors):
    """ln(P(likeliest pattern) / P(pattern)) for each row of errors."""
    with np.errstate(divide="ignore"):
        sizes = np.abs(np.log(1 - priors) - np.log(priors))
    return np.where(errors != (priors > 0.5), sizes, 0).sum(axis=1)


def assert_valid(model, shots, results, priors=None):
    """Asserts that each converged shot's errors explain it, and give its prediction and weight."""
    solved = results["converged"]
    errors, priors = results["errors"], model.priors if priors is None else priors
    np.testing.assert_array_equal(parities(errors, model.checks)[solved], shots[solved])
    flips = parities(errors, model.observables)
    np.testing.assert_array_equal(flips[solved], results["observables"][solved])
    weights = weights_of(errors, priors)
    np.testing.assert_allclose(results["weight"][solved], weights[solved], rtol=0, atol=1e-4)


def surface_circuit(distance, p, rounds):
    noise = [
        "after_clifford_depolarization",
        "before_round_data_depolarization",
        "before_measure_flip_probability",
    ]
    return stim.Circuit.generated(
        "surface_code:rotated_memory_z", distance=distance, rounds=rounds, **dict.fromkeys(noise, p)
    )


@functools.cache
def surface(distance=3, p=0.015, rounds=3):
    """A memory circuit, in which half 1 is the helper. Only half 0 has detectors in round 0."""
    dem = surface_circuit(distance, p, rounds).detector_error_model(flatten_loops=True)
    places = dem.get_detector_coordinates().values()
    first = {(x, y) for x, y, time in places if time == 0}
    return Model(*matrices(dem), np.array([(x, y) not in first for x, y, _ in places], int))


@functools.cache
def capacity(rows=4, columns=5, p=0.1):
    """A planar code under code-capacity noise, with an observable in each half. The errors are each
    qubit's X, then each one's Z, then each one's Y, and their probabilities all differ."""
    down, across = (np.eye(n - 1, n) + np.eye(n - 1, n, 1) for n in (rows, columns))
    first = np.hstack([np.kron(down, np.eye(columns)), np.kron(np.eye(rows - 1), across.T)])
    second = np.hstack([np.kron(np.eye(rows), across), np.kron(down.T, np.eye(columns - 1))])
    logicals = np.zeros((2, first.shape[1]))
    logicals[0, :columns] = logicals[1, : rows * columns : columns] = 1

    def for_paulis(top, bottom):
        return np.block([[top, 0 * top, top], [0 * bottom, bottom, bottom]]).astype(np.uint8)

    priors = p / 3 * np.random.default_rng(0).uniform(0.6, 1.4, 3 * first.shape[1])
    sides = np.repeat([0, 1], [len(first), len(second)])
    return Model(for_paulis(first, second), priors, for_paulis(*logicals[:, None]), sides)


def without_observables(model):
    return model._replace(observables=model.observables[:0])


def with_impure_parts():
    """One qubit lacks its X, one its Z, and one both, so those parts happen only in a pair."""
    model = capacity(5, 6)
    qubits = len(model.priors) // 3
    return model.with_errors(np.delete(np.arange(3 * qubits), [8, qubits + 21, 15, qubits + 15]))


MODELS = {
    "helper": surface,
    "both decide": capacity,
    "no observables": lambda: without_observables(capacity()),
    "impure parts": with_impure_parts,
}
