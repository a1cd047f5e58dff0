"""Writes the circuit of a memory experiment, for any CSS code and schedule of its gates."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import stim

from qbaton._arrays import integer
from qbaton._bicycle import pauli
from qbaton._logicals import Supports

# The gates of one step for one kind of check. A gate is the index of a check and a data qubit.
Layer: TypeAlias = list[tuple[int, int]]


class Code(Protocol):
    @property
    def n(self) -> int: ...

    def checks(self, basis: str) -> Supports: ...

    def logicals(self, basis: str) -> Supports: ...


@dataclass(frozen=True)
class Schedule:
    """When the X checks and the Z checks are measured.

    Every `period` steps, from step `delays[kind]` on, the ancillas of a kind are reset, go through
    `layers[kind]` and are measured. Each of those takes a step.
    """

    layers: dict[str, list[Layer]]
    delays: dict[str, int]
    period: int


@dataclass(frozen=True)
class _Noise:
    """A noise model's error probabilities, as multiples of the two-qubit gates' probability p."""

    reset: float
    measurement: float
    idle: float
    waiting: float  # Added to `idle` while other qubits are measured or reset.


NOISES = {"uniform": _Noise(1, 1, 1, 0), "si1000": _Noise(2, 5, 0.1, 2)}
_HIGHEST_P = {"uniform": 0.5, "si1000": 0.1}
# A circuit of this many CNOTs takes some 2 GB, and has about as many errors as a decoder can take.
_MOST_GATES = 1 << 26
# stim's form of a circuit is smaller than its text, so the text is handed over in pieces.
_LINES_AT_ONCE = 4096


class _CircuitWriter:
    """Builds a circuit, and numbers the measurements so that detectors can refer to them."""

    def __init__(self) -> None:
        self.circuit = stim.Circuit()
        self.lines: list[str] = []
        self.measured = 0

    def add(self, name: str, qubits: Iterable[object], p: float | None = None) -> None:
        """Appends an instruction, unless it has no targets or is noise of probability 0."""
        targets = " ".join(map(str, qubits))
        if targets and p != 0:
            self.lines.append(f"{name} {targets}" if p is None else f"{name}({p!r}) {targets}")
        if len(self.lines) >= _LINES_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        self.circuit.append_from_stim_program_text("\n".join(self.lines))
        self.lines.clear()

    def reset(self, basis: str, qubits: Sequence[int], flip: float) -> None:
        self.add(f"R{basis}", qubits)
        self.add("X_ERROR" if basis == "Z" else "Z_ERROR", qubits, flip)

    def gates(self, pairs: Iterable[tuple[int, int]], p: float) -> list[int]:
        """Appends a noisy CX on each pair, and returns the qubits that the gates act on."""
        qubits = [qubit for pair in pairs for qubit in pair]
        self.add("CX", qubits)
        self.add("DEPOLARIZE2", qubits, p)
        return qubits

    def measure(self, basis: str, qubits: Sequence[int], flip: float) -> range:
        """Appends noisy measurements, and returns their numbers in the measurement record."""
        self.add(f"M{basis}", qubits, flip or None)
        self.measured += len(qubits)
        return range(self.measured - len(qubits), self.measured)

    def parity(self, name: str, measurements: Iterable[int]) -> None:
        """Appends a detector or an observable that is the parity of the numbered measurements."""
        self.add(name, (f"rec[{index - self.measured}]" for index in measurements))


class MemoryWriter(_CircuitWriter):
    """Builds the circuit of a memory experiment in `basis`.

    `kinds` names the kinds of check that are measured: "X", "Z" or "XZ". The data qubits are
    numbered first, and an ancilla for each measured check follows them. The detectors' coordinates
    put the checks in rows of `width`.
    """

    def __init__(self, code: Code, basis: str, kinds: str, width: int = 1) -> None:
        super().__init__()
        self.basis, self.data, self.width = basis, range(code.n), width
        self.checks = {kind: code.checks(kind) for kind in kinds}
        self.ancillas: dict[str, range] = {}
        first = code.n
        for kind, checks in self.checks.items():
            self.ancillas[kind] = range(first, first + len(checks))
            first += len(checks)
        self.outcomes: dict[str, list[range]] = {kind: [] for kind in kinds}

    def layer(self, kind: str, gates: Layer, p: float) -> list[int]:
        """Appends a layer of the X or Z checks, and returns the qubits that its gates act on."""
        pairs = ((qubit, self.ancillas[kind][check]) for check, qubit in gates)
        return self.gates((pair if kind == "Z" else pair[::-1] for pair in pairs), p)

    def detectors(self, kind: str, measurements: Iterable[Iterable[int]], time: int) -> None:
        for site, parts in enumerate(measurements):
            row, column = divmod(site, self.width)
            self.parity(f"DETECTOR({row}, {column}, {time}, {'ZX'.index(kind)})", parts)

    def rounds(
        self, schedule: Schedule, rounds: int, p: float, noise: _Noise, every_detector: bool
    ) -> None:
        """Appends rounds. The data are prepared during the first step, and read during the last."""
        ends = {kind: len(layers) + 1 for kind, layers in schedule.layers.items()}
        last_step = (rounds - 1) * schedule.period + max(schedule.delays[k] + ends[k] for k in ends)
        for step in range(last_step + 1):
            busy = set(self.data if step in (0, last_step) else ())
            in_use, has_reset_or_measurement = list(self.data), False
            for kind, ancillas in self.ancillas.items():
                index, phase = divmod(step - schedule.delays[kind], schedule.period)
                if not 0 <= index < rounds or phase > ends[kind]:
                    continue
                has_reset_or_measurement |= bool(ancillas) and phase in (0, ends[kind])
                if phase == 0:
                    self.reset(kind, ancillas, noise.reset * p)
                elif phase == ends[kind]:
                    detect = every_detector or kind == self.basis
                    self.measure_checks(kind, noise.measurement * p, detect)
                else:
                    in_use += ancillas
                    busy.update(self.layer(kind, schedule.layers[kind][phase - 1], p))
            idle = [qubit for qubit in in_use if qubit not in busy]
            self.add("DEPOLARIZE1", idle, noise.idle * p)
            self.add("DEPOLARIZE1", idle, has_reset_or_measurement * noise.waiting * p)
            if step < last_step:
                self.lines.append("TICK")

    def measure_checks(self, kind: str, flip: float, detect: bool) -> None:
        """Measures the ancillas and, if `detect`, compares each outcome with the previous round's.

        In the first round, only the checks of the memory basis have a known value, so only those
        checks get detectors.
        """
        outcomes = self.outcomes[kind]
        outcomes.append(self.measure(kind, self.ancillas[kind], flip))
        if detect and (kind == self.basis or len(outcomes) > 1):
            self.detectors(kind, zip(*outcomes[-2:], strict=True), len(outcomes) - 1)

    def finish(self, flip: float, observables: list[list[int]]) -> stim.Circuit:
        """Measures the data qubits, and adds the last detectors and the observables."""
        data, earlier = self.measure(self.basis, self.data, flip), self.outcomes[self.basis]
        checks = zip(self.checks[self.basis], earlier[-1], strict=True)
        parts = ([last, *(data[qubit] for qubit in check)] for check, last in checks)
        self.detectors(self.basis, parts, len(earlier))
        for index, qubits in enumerate(observables):
            self.parity(f"OBSERVABLE_INCLUDE({index})", (data[qubit] for qubit in qubits))
        self.flush()
        return self.circuit


def require_choice(name: str, value: str, choices: Iterable[str]) -> str:
    """Returns the choice that `value` spells, in any letter case."""
    for choice in choices:
        if str(value).lower() == choice.lower():
            return choice
    raise ValueError(f"{name} must be {' or '.join(choices)}, not {value!r}")


def require_noise(p: float, noise: str) -> float:
    if not 0 <= p <= _HIGHEST_P[noise]:
        raise ValueError(f"p must be from 0 to {_HIGHEST_P[noise]} with {noise} noise, not {p}")
    return float(p)


def require_rounds(rounds: int | None, code: Code, kinds: str) -> int:
    """Checks the number of rounds of a circuit that measures the `kinds` of check."""
    if rounds is None:
        raise ValueError("rounds must be given, since the code's distance is not known")
    if (rounds := integer("rounds", rounds)) < 1:
        raise ValueError(f"rounds must be a whole number from 1, not {rounds}")
    gates = max(1, sum(len(check) for kind in kinds for check in code.checks(kind)))
    if rounds * gates > _MOST_GATES:
        raise ValueError(
            f"rounds must be at most {_MOST_GATES // gates}, not {rounds}: a round has {gates} "
            f"CNOTs, and a circuit's limit is {_MOST_GATES}"
        )
    return rounds


def memory_experiment(
    code: Code,
    schedule: Callable[[], Schedule],
    p: float,
    rounds: int | None,
    basis: str,
    detectors: str,
    noise: str,
    width: int = 1,
) -> stim.Circuit:
    """Checks the user's arguments, and only then makes the schedule and the circuit."""
    every_detector = require_choice("detectors", detectors, ["basis", "all"]) == "all"
    noise = require_choice("noise", noise, NOISES)
    p, strengths = require_noise(p, noise), NOISES[noise]
    rounds = require_rounds(rounds, code, "XZ")
    if not (observables := code.logicals(basis)):
        raise ValueError(f"{code} has no logical qubits, so no shot could fail")
    out = MemoryWriter(code, pauli(basis), "XZ", width)
    out.reset(out.basis, out.data, strengths.reset * p)
    out.rounds(schedule(), rounds, p, strengths, every_detector)
    return out.finish(strengths.measurement * p, observables)
