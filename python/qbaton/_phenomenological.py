"""Writes the detector error model of a CSS code whose errors strike qubits and outcomes alone."""

from __future__ import annotations

import math

import stim

from qbaton._logicals import Supports
from qbaton._memory import Code


def _add_targets(flips: list[list[str]], letter: str, first: int, supports: Supports) -> None:
    for index, qubits in enumerate(supports, first):
        for qubit in qubits:
            flips[qubit].append(f"{letter}{index}")


def phenomenological_model(
    code: Code, kinds: str, p: float, q: float, rounds: int
) -> stim.DetectorErrorModel:
    """`kinds` names the checks and the logical operators that are measured: "Z", "X" or "ZX"."""
    # For each kind of Pauli error, what that error flips on each qubit.
    paulis: list[list[list[str]]] = []
    detectors: list[str] = []
    observables = 0
    for kind in kinds:
        checks, logicals = code.checks(kind), code.logicals(kind)
        paulis.append([[] for _ in range(code.n)])
        _add_targets(paulis[-1], "D", len(detectors), checks)
        _add_targets(paulis[-1], "L", observables, logicals)
        detectors += [
            f"detector({site}, 0, 0, {'ZX'.index(kind)}) D{len(detectors) + site}"
            for site in range(len(checks))
        ]
        observables += len(logicals)
    if len(kinds) == 2:
        paulis.append([x + z for x, z in zip(*paulis, strict=True)])
        # Independent X, Y and Z errors of this probability make up the depolarizing channel.
        p = 2 * p / 3 / (1 + math.sqrt(1 - 4 * p / 3))
    lines = [f"error({p!r}) {' '.join(flips)}" for each in paulis for flips in each if p and flips]
    count = len(detectors)
    last_round = stim.DetectorErrorModel("\n".join(lines + detectors))
    lines = [f"error({q!r}) D{index} D{count + index}" for index in range(count) if q]
    outcomes = stim.DetectorErrorModel("\n".join([*lines, f"shift_detectors(0, 0, 1) {count}"]))
    declared = "\n".join(f"logical_observable L{index}" for index in range(observables))
    return (last_round + outcomes) * rounds + last_round + stim.DetectorErrorModel(declared)
