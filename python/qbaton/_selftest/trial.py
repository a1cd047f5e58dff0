"""Runs one check of the selftest on a device, beside the reference."""

from __future__ import annotations

import os
import time
import warnings
from typing import Any, NamedTuple

import numpy as np

from qbaton._decoder import Decoder
from qbaton._errors import ConvergenceWarning
from qbaton._factories import from_circuit
from qbaton._selftest.checks import CHECKS, Check

_FIRST_SHOTS, _MOST_GROWTH = 64, 16


class Plan(NamedTuple):
    backend: str
    device: int
    shots: int
    """How many are compared with the reference."""
    seconds: float
    """The timed call grows until it takes about this long. With 0 there is none."""
    cache: str


class Outcome(NamedTuple):
    differing: list[str]
    """The names of the results that are not the reference's."""
    seconds_to_answer: float
    """Building the decoder and its first calls, which compile its kernels."""
    shots_per_second: float | None
    shape: str | None


def _results(check: Check, decoder: Decoder, shots: int) -> dict[tuple[str, bool], Any]:
    call = check.work(decoder, shots)
    return {(name, form): value for form in (False, True) for name, value in call(form).items()}


def _speed(check: Check, decoder: Decoder, plan: Plan) -> float:
    shots = _FIRST_SHOTS
    while True:
        call = check.work(decoder, shots)
        call(False)  # The first call of a size makes its buffers.
        start = time.perf_counter()
        call(False)
        seconds = time.perf_counter() - start
        if 2 * seconds > plan.seconds or shots >= check.most_shots:
            return shots / seconds
        shots = min(shots * min(int(plan.seconds / seconds), _MOST_GROWTH), check.most_shots)


def run(name: str, plan: Plan) -> Outcome:
    """Changes the environment and the warnings' filter, so it wants a process of its own."""
    check = CHECKS[name]
    os.environ |= {"QBATON_CACHE_DIR": plan.cache, "QBATON_KERNEL_SHAPE": check.shape}
    warnings.simplefilter("ignore", ConvergenceWarning)
    circuit = check.circuit()
    reference = from_circuit(circuit, backend="reference", **check.options)
    expected = _results(check, reference, plan.shots)

    start = time.perf_counter()
    decoder = from_circuit(circuit, backend=plan.backend, device=plan.device, **check.options)
    actual = _results(check, decoder, plan.shots)
    seconds = time.perf_counter() - start
    differing = sorted(
        {key[0] for key in expected if not np.array_equal(actual[key], expected[key])}
    )
    speed = None if differing or not plan.seconds else _speed(check, decoder, plan)
    return Outcome(differing, seconds, speed, decoder.kernel_shape)
