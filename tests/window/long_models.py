"""Models of many rounds, and the way to feed their shots to a stream."""

import functools

import numpy as np
import stim

from qbaton import circuits

SURFACE, COLOR = "surface_code:rotated_memory_z", "color_code:memory_xyz"
REPETITION = "repetition_code:memory"
NOISE = [
    "after_clifford_depolarization",
    "before_measure_flip_probability",
    "after_reset_flip_probability",
    "before_round_data_depolarization",
]


@functools.cache
def generated(task, rounds, p=0.01, distance=3):
    noise = dict.fromkeys(NOISE, p)
    circuit = stim.Circuit.generated(task, distance=distance, rounds=rounds, **noise)
    return circuit.detector_error_model()


@functools.cache
def bicycle(rounds, detectors="basis", p=0.003):
    circuit = circuits.memory_circuit("bb72", p, rounds=rounds, detectors=detectors)
    return circuit.detector_error_model()


def without_coordinates(dem):
    lines = [line for line in str(dem.flattened()).splitlines() if line.startswith("error")]
    return stim.DetectorErrorModel("\n".join(lines))


def rounds_of(events, rounds):
    """Splits shots into an array for each round."""
    return [events[..., rounds == k] for k in range(rounds.max() + 1)]


def streamed(stream, parts):
    for part in parts[:-1]:
        stream.push(part)
    return stream.finish(parts[-1])


def ladder(rounds, seed=0):
    """Matrices of a three-bit repetition code whose every error has a prior of its own. A round has
    two detectors, three data errors and, but for the last, two measurement errors."""
    columns = []
    for first in range(0, 2 * rounds, 2):
        columns += [[first], [first, first + 1], [first + 1]]
        columns += [[first, first + 2], [first + 1, first + 3]] * (first + 2 < 2 * rounds)
    checks = np.zeros((2 * rounds, len(columns)), np.uint8)
    for k, column in enumerate(columns):
        checks[column, k] = 1
    observables = np.array([[column == [column[0]] and column[0] % 2 == 0 for column in columns]])
    return checks, np.random.default_rng(seed).uniform(0.02, 0.2, len(columns)), observables
