"""Models, shots and comparisons that the tests share."""

import contextlib
import functools
import io
import os
import signal
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import stim

from qbaton import adapters, circuits

ROOT = Path(__file__).parent.parent
PRECISIONS = ["fixed", "float32", "float64"]
REP3 = "error(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0.1) D1\n"
PROGRAM = os.environ.get("QBATON_PROGRAM", f"{sysconfig.get_path('scripts')}/qbaton")


@functools.cache
def bb72(p=0.003):
    return circuits.tridec_circuit(p).detector_error_model()


@functools.cache
def surface_code(distance, p=0.003, decompose=False, rounds=None):
    noise = ["after_clifford_depolarization", "before_measure_flip_probability"]
    circuit = stim.Circuit.generated(
        "surface_code:rotated_memory_z",
        distance=distance,
        rounds=rounds or 2 * distance,
        **dict.fromkeys(noise, p),
    )
    return circuit.detector_error_model(decompose_errors=decompose)


def sample(dem, shots, seed=1):
    events, observables, _ = dem.compile_sampler(seed=seed).sample(shots)
    return events, observables


def matrices(dem):
    """Returns the dense check matrix, priors and observables matrix, with a column per error."""
    checks, priors, observables = adapters.matrices(dem)
    return checks.toarray(), priors, observables.toarray()


def everything(decoder, shots, priors=None):
    """Decodes the shots and returns every result field by name, errors and posteriors included."""
    return vars(decoder.decode_detailed(shots, priors=priors, errors=True, posteriors=True))


def assert_same_bits(actual, expected):
    for name, array in expected.items():
        np.testing.assert_array_equal(actual[name], array, err_msg=name, strict=True)
        assert actual[name].tobytes() == array.tobytes(), name


def run_program(*arguments, stdin=b"", wrapper=(), **more):
    command = list(map(str, [*wrapper, PROGRAM, *arguments]))
    return subprocess.run(command, input=stdin, capture_output=True, timeout=300, **more)


@functools.cache
def first_device(backend):
    """The line that `qbaton info` prints for the back end's device 0. Empty if there is none."""
    lines = run_program("info").stdout.decode().splitlines()
    return "".join(line for line in lines if line.startswith(f"backend {backend}, device 0"))


@contextlib.contextmanager
def interrupted_after(seconds, handler=signal.default_int_handler, again_every=0):
    """Simulates Ctrl-C after `seconds`, and asserts that the body raises KeyboardInterrupt."""
    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, seconds, again_every)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


SCRIPTS = sysconfig.get_path("scripts")
REPETITION_CIRCUIT = stim.Circuit.generated(
    "repetition_code:memory", distance=3, rounds=3, before_round_data_depolarization=0.1
)


def stats_in(text):
    import sinter  # Imported here because it takes a second, and most tests do not need it.

    return sinter.read_stats_from_csv_files(io.StringIO(text))


def stats_of(process):
    assert process.returncode == 0, process.stderr
    return stats_in(process.stdout.decode())
