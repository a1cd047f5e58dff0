"""Converts a stim circuit to an error model in which heralded noise keeps its disjoint cases.

stim's own model makes a herald's cases independent errors, which is only an approximation. So stim
is asked for nothing but the symptoms, and the probabilities are read from the circuit.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import stim

from qbaton._disjoint import NO_SYMPTOM, Cases, Symptom, independent_errors, summed

_HERALD_TAG = "qbaton-herald"
_HERALDED_GATES = ("HERALDED_ERASE", "HERALDED_PAULI_CHANNEL_1")
# stim does not merge errors whose tags differ, so each probe comes back with its own symptom.
_PROBE_TAG = "qbaton-probe-"
_LIMIT = 1 << 26  # A model has at most this many detectors, and at most this many errors.


class _Herald(NamedTuple):
    """One target of a heralded instruction."""

    gate: str
    qubit: int
    measurement: int
    probabilities: tuple[float, ...]
    """The probabilities that the herald fires together with I, X, Y and Z."""

    def __str__(self) -> str:
        return f"{self.gate} on qubit {self.qubit} (measurement {self.measurement})"


def _refuse_disjoint_errors(cause: str) -> ValueError:
    return ValueError(
        f"{cause}the circuit has disjoint errors, and so no exact model to sample. If an "
        "approximate one will do, use qbaton.circuit_model(circuit, "
        "approximate_disjoint_errors=True) with from_dem or collect. To sample the circuit itself, "
        "give sinter.collect a qbaton.sinter.SinterDecoder"
    )


def herald_prior(tag: str) -> float | None:
    """Returns the prior in a heralded error's tag, and None for any other tag."""
    name, _, prior = tag.partition("=")
    return float(prior) if name.strip().lower() == _HERALD_TAG else None


def count_heralds(circuit: stim.Circuit) -> int:
    instructions: Any = circuit
    return sum(
        each.repeat_count * count_heralds(each.body_copy())
        if each.name == "REPEAT"
        else each.num_measurements
        for each in instructions
        if each.name in ("REPEAT", *_HERALDED_GATES)
    )


def _unrolled(circuit: Any) -> Iterator[Any]:
    """Yields the instructions, with the loops unrolled that hold heralds."""
    for each in circuit:
        if each.name == "REPEAT" and count_heralds(body := each.body_copy()):
            for _ in range(each.repeat_count):
                yield from _unrolled(body)
        else:
            yield each


def _with_probes(circuit: stim.Circuit) -> tuple[stim.Circuit, list[_Herald]]:
    """Replaces each herald by three errors: a flip of its measurement, an X and a Z.

    The other instructions are copied as objects, since a circuit's text rounds probabilities.
    """
    probed, measured = stim.Circuit(), 0
    heralds: list[_Herald] = []
    for each in _unrolled(circuit):
        if each.name in _HERALDED_GATES:
            given, lines = tuple(each.gate_args_copy()), []
            probabilities = given if len(given) == 4 else (given[0] / 4,) * 4
            for offset, target in enumerate(each.targets_copy()):
                tag, qubit = f"{_PROBE_TAG}{len(heralds)}", target.value
                heralds.append(_Herald(each.name, qubit, measured + offset, probabilities))
                lines += [f"MPAD[{tag}M](0.25) 0"]
                lines += [f"{pauli}_ERROR[{tag}{pauli}](0.25) {qubit}" for pauli in "XZ"]
            probed.append_from_stim_program_text("\n".join(lines))
        else:
            probed.append(each)
        measured += each.num_measurements
    return probed, heralds


def _stims_model(circuit: stim.Circuit, approximate: bool) -> stim.DetectorErrorModel:
    if approximate:
        return circuit.detector_error_model(approximate_disjoint_errors=True)
    try:
        return circuit.detector_error_model()
    except ValueError:
        # If disjoint errors were not the cause, this call fails too and reports the true cause.
        circuit.detector_error_model(approximate_disjoint_errors=True)
    raise _refuse_disjoint_errors("")


def _written(symptom: Symptom) -> list[str]:
    return sorted(symptom, key=lambda target: (target[0], len(target), target))


def _revealed_errors(detector: str, cases: Cases, record: Symptom) -> Iterator[str]:
    """Yields the errors of a herald that `detector` reveals. `record` is its measurement's symptom.

    An error that only decoding needs has probability 0, and one that only sampling needs has the
    prior 0.
    """
    total = math.fsum(cases.values())  # The last digit of `sum` depends on Python's version.
    paulis = {symptom ^ record: p / total for symptom, p in cases.items()}
    independent = independent_errors(paulis)
    priors = {
        symptom | {detector}: prior
        for symptom, prior in (paulis if independent is None else independent).items()
        if symptom
    }
    # Feedback and further detectors give the measurement other effects, which are then certain.
    if len(record) > 1:
        priors[record] = 1 - priors.get(record, 0)
    for symptom in cases | priors:
        targets = " ".join([detector, *_written(symptom - {detector})])
        prior, p = float(priors.get(symptom, 0)), float(cases.get(symptom, 0))
        yield f"error[{_HERALD_TAG}={prior!r}]({p!r}) {targets}"


def _hidden_errors(
    herald: _Herald, cases: Cases, record: Symptom, approximate: bool
) -> Iterator[str]:
    """Yields plain errors for a herald that has no detector to itself."""
    errors = independent_errors(cases)
    shared = [target for target in _written(record) if target[0] == "D"]
    if errors is None and shared:
        raise ValueError(
            f"the herald of {herald} has no detector of its own: it reaches {shared[0]}, but so "
            "does other noise. Add a DETECTOR of that measurement alone"
        )
    if errors is None and not approximate:
        raise _refuse_disjoint_errors(f"no detector reveals the herald of {herald}, so ")
    for symptom, p in (cases if errors is None else errors).items():
        if symptom:
            yield f"error({p!r}) {' '.join(_written(symptom))}"


def _heralded_model(circuit: stim.Circuit, approximate: bool) -> stim.DetectorErrorModel:
    probed, heralds = _with_probes(circuit)
    lines: list[str] = []
    probes: dict[str, Symptom] = defaultdict(frozenset)
    # For each target, the number of plain errors and heralds that can flip it.
    causes: Counter[str] = Counter()
    for line in str(_stims_model(probed, approximate).flattened()).split("\n"):
        head, _, targets = line.rpartition(") ")
        if head.startswith(probe := f"error[{_PROBE_TAG}"):
            probes[head[len(probe) : head.index("]")]] = frozenset(targets.split())
            continue
        lines.append(line)
        if head.startswith("error"):
            causes.update(targets.split())

    effects = []
    for number, herald in enumerate(heralds):
        record, x, z = (probes[f"{number}{kind}"] for kind in "MXZ")
        symptoms = (record ^ pauli for pauli in (NO_SYMPTOM, x, x ^ z, z))
        if cases := summed(zip(symptoms, herald.probabilities, strict=True)):
            effects.append((herald, cases, record))
            causes.update(NO_SYMPTOM.union(*cases))
    for herald, cases, record in effects:
        own = [k for k in _written(record.intersection(*cases)) if k[0] == "D" and causes[k] == 1]
        if own:
            lines += _revealed_errors(own[0], cases, record)
        else:
            lines += _hidden_errors(herald, cases, record, approximate)

    # stim does not declare a detector or an observable that a probe flips.
    if circuit.num_detectors:
        lines.append(f"detector D{circuit.num_detectors - 1}")
    if circuit.num_observables:
        lines.append(f"logical_observable L{circuit.num_observables - 1}")
    return stim.DetectorErrorModel("\n".join(lines))


def model_of_circuit(circuit: stim.Circuit, approximate: bool = False) -> stim.DetectorErrorModel:
    """Returns a model that has the circuit's distribution of shots, unless `approximate`."""
    if not isinstance(circuit, stim.Circuit):
        raise TypeError(
            f"circuit must be a stim.Circuit, not {type(circuit).__name__}: use stim.Circuit(text) "
            "or stim.Circuit.from_file(path), or from_dem for a model"
        )
    heralds = count_heralds(circuit)
    if not heralds:
        return _stims_model(circuit, approximate)
    if not hasattr(stim.DemInstruction, "tag"):
        raise ValueError(f"heralded noise needs stim 1.15 or later, not {stim.__version__}")
    for name, count in ("heralds", heralds), ("detectors", circuit.num_detectors):
        if count > _LIMIT:
            raise ValueError(f"the circuit has {count} {name}, but the limit is {_LIMIT}")
    return _heralded_model(circuit, approximate)
