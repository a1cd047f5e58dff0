"""Memory experiments on bivariate bicycle codes (Bravyi et al., arXiv:2308.07915). Needs stim.

>>> circuit = memory_circuit("gross", p=0.003)
>>> dem = circuit.detector_error_model()
>>> dem.num_detectors, dem.num_errors, dem.num_observables
(936, 8784, 12)
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import stim

from qbaton._arrays import integer
from qbaton._bicycle import CODES, BivariateBicycleCode, Term, code_named, pauli

__all__ = ["CODES", "BivariateBicycleCode", "memory_circuit", "tridec_circuit"]


@dataclass(frozen=True)
class _Noise:
    """A noise model's error probabilities, as multiples of the two-qubit gates' probability p."""

    reset: float
    measurement: float
    idle: float
    waiting: float  # Added to `idle` while other qubits are measured or reset.


_NOISES = {"uniform": _Noise(1, 1, 1, 0), "si1000": _Noise(2, 5, 0.1, 2)}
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


class _MemoryWriter(_CircuitWriter):
    """Builds the circuit of a memory experiment in `basis`.

    `kinds` names the kinds of check that are measured: "X", "Z" or "XZ". The data qubits are
    numbered first, and an ancilla for each measured check follows them.
    """

    def __init__(self, code: BivariateBicycleCode, basis: str, kinds: str) -> None:
        super().__init__()
        self.code, self.basis, self.data = code, basis, range(code.n)
        sites = code.n // 2
        self.ancillas = {
            kind: range(code.n + k * sites, code.n + (k + 1) * sites)
            for k, kind in enumerate(kinds)
        }
        self.outcomes: dict[str, list[range]] = {kind: [] for kind in kinds}

    def layer(self, kind: str, block: int, term: Term) -> list[tuple[int, int]]:
        """Returns the control and the target of each CX that one term gives the X or Z checks."""
        pairs = zip(self.code._neighbours(kind, block, term), self.ancillas[kind], strict=True)
        return [(data, ancilla) if kind == "Z" else (ancilla, data) for data, ancilla in pairs]

    def detectors(self, kind: str, measurements: Iterable[Iterable[int]], time: int) -> None:
        for site, parts in enumerate(measurements):
            row, column = divmod(site, self.code.m)
            self.parity(f"DETECTOR({row}, {column}, {time}, {'ZX'.index(kind)})", parts)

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
        checks = zip(self.code.checks(self.basis), earlier[-1], strict=True)
        parts = ([last, *(data[qubit] for qubit in check)] for check, last in checks)
        self.detectors(self.basis, parts, len(earlier))
        for index, qubits in enumerate(observables):
            self.parity(f"OBSERVABLE_INCLUDE({index})", (data[qubit] for qubit in qubits))
        self.flush()
        return self.circuit


def _schedule(code: BivariateBicycleCode) -> dict[str, list[tuple[int, Term]]]:
    """Orders the gates of the X checks and of the Z checks. A gate is a data block and a term.

    An X check and a Z check share qubits in pairs, one for each term of A. On both qubits of a pair
    the same check comes first, so measuring them together disturbs neither.
    """
    even, odd, b = code.a[::2], code.a[1::2], code.b
    parts = {
        "X": [(0, odd), (1, b[1::-1] + b[2:]), (0, even)],
        "Z": [(1, even), (0, b), (1, odd)],
    }
    return {k: [(block, t) for block, terms in v for t in terms] for k, v in parts.items()}


def _require_choice(name: str, value: str, choices: Iterable[str]) -> str:
    if str(value).lower() not in choices:
        raise ValueError(f"{name} must be {' or '.join(choices)}, not {value!r}")
    return value.lower()


def _require_noise(p: float, noise: str) -> float:
    if not 0 <= p <= _HIGHEST_P[noise]:
        raise ValueError(f"p must be from 0 to {_HIGHEST_P[noise]} with {noise} noise, not {p}")
    return float(p)


def _require_rounds(rounds: int | None, code: BivariateBicycleCode, kinds: str) -> int:
    """Checks the number of rounds of a circuit that measures the `kinds` of check."""
    if rounds is None:
        raise ValueError("rounds must be given, since the code's distance is not known")
    if (rounds := integer("rounds", rounds)) < 1:
        raise ValueError(f"rounds must be a whole number from 1, not {rounds}")
    gates = len(kinds) * code.n // 2 * (len(code.a) + len(code.b))
    if rounds * gates > _MOST_GATES:
        raise ValueError(
            f"rounds must be at most {_MOST_GATES // gates}, not {rounds}: a round has {gates} "
            f"CNOTs, and a circuit's limit is {_MOST_GATES}"
        )
    return rounds


def memory_circuit(
    code: BivariateBicycleCode | str,
    p: float,
    *,
    rounds: int | None = None,
    basis: str = "Z",
    detectors: str = "basis",
    noise: str = "uniform",
) -> stim.Circuit:
    """Prepares the logical qubits, measures every check for some rounds, and reads the data out.

    For polynomials of three terms, a round is the paper's, with seven layers of gates.

    Args:
        code: a code, or a name in `CODES`.
        p: the noise's strength.
        rounds: by default the code's distance, if that is known.
        basis: "Z" or "X", the basis of the preparation, the read-out and the observables.
        detectors: "basis" for detectors on that basis's checks only, or "all" for every check.
        noise: "uniform" or "si1000".
    """
    code = code if isinstance(code, BivariateBicycleCode) else code_named(code)
    every_detector = _require_choice("detectors", detectors, ["basis", "all"]) == "all"
    noise = _require_choice("noise", noise, _NOISES)
    p, strengths = _require_noise(p, noise), _NOISES[noise]
    rounds = _require_rounds(code.distance if rounds is None else rounds, code, "XZ")
    if not (observables := code.logicals(basis)):
        raise ValueError(f"{code} has no logical qubits, so no shot could fail")
    out, schedule = _MemoryWriter(code, pauli(basis), "XZ"), _schedule(code)

    # In each round, an ancilla is reset, goes through its gates and is measured. If A has an odd
    # number of terms, the X checks run one step behind the Z checks, so that the two kinds of check
    # never use the same block of data qubits in one step.
    period, delays = len(schedule["Z"]) + 2, {"Z": 0, "X": len(code.a) % 2}
    last_step = rounds * period + delays["X"] - 1
    out.reset(out.basis, out.data, strengths.reset * p)
    for step in range(last_step + 1):
        busy, has_reset_or_measurement = set(out.data if step in (0, last_step) else ()), False
        for kind, ancillas in out.ancillas.items():
            index, phase = divmod(step - delays[kind], period)
            if not 0 <= index < rounds:
                continue
            has_reset_or_measurement |= phase in (0, period - 1)
            if phase == 0:
                out.reset(kind, ancillas, strengths.reset * p)
            elif phase == period - 1:
                detect = every_detector or kind == out.basis
                out.measure_checks(kind, strengths.measurement * p, detect)
            else:
                busy.update(out.gates(out.layer(kind, *schedule[kind][phase - 1]), p))
        idle = [qubit for qubit in out.data if qubit not in busy]
        out.add("DEPOLARIZE1", idle, strengths.idle * p)
        out.add("DEPOLARIZE1", idle, has_reset_or_measurement * strengths.waiting * p)
        if step < last_step:
            out.lines.append("TICK")
    return out.finish(strengths.measurement * p, observables)


def tridec_circuit(p: float, basis: str = "Z", *, rounds: int = 6) -> stim.Circuit:
    """The circuit of tridec's benchmarks, on the [[72,12,6]] code, to compare with its figures.

    The circuit measures only the checks of the memory basis, under tridec's variant of SI1000
    noise. Its observables have the supports of the other basis's logical operators, so failure
    rates come out higher than with true logical observables. For new work, use `memory_circuit`.

    >>> dem = tridec_circuit(0.003).detector_error_model()
    >>> dem.num_detectors, dem.num_errors
    (252, 1584)
    """
    code, basis, p = CODES["bb72"], pauli(basis), _require_noise(p, "si1000")
    out = _MemoryWriter(code, basis, basis)
    blocks = (code.b[::-1], code.a[::-1]) if basis == "Z" else (code.a, code.b)
    out.reset(basis, out.data, p / 10)
    for _ in range(_require_rounds(rounds, code, basis)):
        out.reset(basis, out.ancillas[basis], p / 10)
        for block, terms in enumerate(blocks):
            for term in terms:
                busy = set(out.gates(out.layer(basis, block, term), p))
                out.add("DEPOLARIZE1", (q for q in out.data if q not in busy), p / 10)
        out.measure_checks(basis, 5 * p, detect=True)
        out.add("DEPOLARIZE1", out.data, 2 * p)
    return out.finish(5 * p, code.logicals("X" if basis == "Z" else "Z"))
