"""A small model of each kind that preset auto tells apart, and exact answers for tiny ones."""

import functools

import numpy as np
import stim

import qbaton
from qbaton import circuits, codes
from support import surface_code

HAMMING = np.arange(1, 8) >> np.arange(3)[:, None] & 1


def auto(model, **options):
    """`model` is a detector error model, or a tuple of checks, priors and observables."""
    options = {"preset": "auto", "backend": "cpu", "threads": 1} | options
    if isinstance(model, tuple):
        return qbaton.from_matrices(*model, **options)
    return qbaton.from_dem(model, **options)


def chain(length, p):
    checks = np.eye(length - 1, length, dtype=int) + np.eye(length - 1, length, 1, dtype=int)
    return checks, np.full(length, p), np.eye(1, length, dtype=int)


def toric(size, p):
    eye = np.eye(size, dtype=int)
    return codes.hypergraph_product(eye + np.roll(eye, 1, axis=1)).code_capacity(p)


def color_circuit(distance, p):
    noise = dict.fromkeys(["after_clifford_depolarization", "before_measure_flip_probability"], p)
    circuit = stim.Circuit.generated("color_code:memory_xyz", distance=distance, rounds=3, **noise)
    return circuit.detector_error_model()


@functools.cache
def large_whole(p=0.004):
    return circuits.memory_circuit("bb72", p, rounds=14).detector_error_model()


# Sets of the gross code's errors, by their detectors. Relay-BP answers the first with a heavier set
# of another class, and finds no solution to the second.
MISLEADING = [(147, 188, 197, 203, 204, 213), (148, 198, 203), (149, 155, 156, 165, 171, 212)]
MISLEADING += [(150, 155, 172)]
TRAPPING = [(465, 468, 474), (468, 477, 483), (474, 483, 489), (477, 480, 486), (480, 489, 495)]
LIGHT_SETS = {
    "misleading, quiet": (0.0001, MISLEADING),
    "trapping, quiet": (0.0001, TRAPPING),
    "trapping": (0.001, TRAPPING),
}


def light_set(name):
    """Returns the gross code's model, the shot that the set causes, and the set's size."""
    p, errors = LIGHT_SETS[name]
    dem = circuits.memory_circuit("gross", p).detector_error_model()
    events = np.bincount(np.concatenate(errors), minlength=dem.num_detectors) % 2
    return dem, events[np.newaxis].astype(np.uint8), len(errors)


MODELS = {
    "chain": lambda: chain(9, 0.3),
    "toric": lambda: toric(4, 0.12),
    "crowded": lambda: toric(13, 0.12),
    "halves": lambda: surface_code(3, 0.03, rounds=2),
    "crowded halves": lambda: surface_code(9, 0.09, rounds=2),
    "product": lambda: codes.hypergraph_product(HAMMING).code_capacity(0.05),
    "color": lambda: color_circuit(3, 0.02),
}


def class_odds(checks, priors, observables):
    """The odds of every symptom, as a row for each syndrome and a column for each logical class.

    Bit k of an index stands for detector or observable k.
    """
    rows = np.vstack([checks, observables]).astype(int)
    indices = np.arange(1 << len(rows))
    odds = (indices == 0).astype(float)
    for symptom, p in zip((1 << np.arange(len(rows))) @ rows, priors, strict=True):
        odds = odds + p / (1 - p) * odds[indices ^ symptom]
    return odds.reshape(1 << len(observables), -1).T


def index_of(bits):
    return np.asarray(bits, int) @ (1 << np.arange(np.shape(bits)[1]))
