"""Memory experiments on bivariate bicycle codes (Bravyi et al., arXiv:2308.07915). Needs stim.

>>> circuit = memory_circuit("gross", p=0.003)
>>> dem = circuit.detector_error_model()
>>> dem.num_detectors, dem.num_errors, dem.num_observables
(936, 8784, 12)
"""

from __future__ import annotations

import functools

import stim

from qbaton import _memory
from qbaton._bicycle import CODES, BivariateBicycleCode, Term, code_named, pauli

__all__ = ["CODES", "BivariateBicycleCode", "memory_circuit", "tridec_circuit"]


def _layer(code: BivariateBicycleCode, kind: str, block: int, term: Term) -> _memory.Layer:
    """Returns the gates that one term gives the X or Z checks, on one block of data qubits."""
    return list(enumerate(code._neighbours(kind, block, term)))


def _schedule(code: BivariateBicycleCode) -> _memory.Schedule:
    """Orders the gates of the X checks and of the Z checks.

    An X check and a Z check share qubits in pairs, one for each term of A. On both qubits of a pair
    the same check comes first, so measuring them together disturbs neither.
    """
    even, odd, b = code.a[::2], code.a[1::2], code.b
    parts = {
        "X": [(0, odd), (1, b[1::-1] + b[2:]), (0, even)],
        "Z": [(1, even), (0, b), (1, odd)],
    }
    layers = {
        kind: [_layer(code, kind, block, term) for block, terms in own for term in terms]
        for kind, own in parts.items()
    }
    # If A has an odd number of terms, the X checks run one step behind the Z checks, so that the
    # two kinds of check never use the same block of data qubits in one step.
    return _memory.Schedule(layers, {"Z": 0, "X": len(code.a) % 2}, period=len(layers["Z"]) + 2)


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
    rounds = code.distance if rounds is None else rounds
    schedule = functools.partial(_schedule, code)
    return _memory.memory_experiment(code, schedule, p, rounds, basis, detectors, noise, code.m)


def tridec_circuit(p: float, basis: str = "Z", *, rounds: int = 6) -> stim.Circuit:
    """The circuit of tridec's benchmarks, on the [[72,12,6]] code, to compare with its figures.

    The circuit measures only the checks of the memory basis, under tridec's variant of SI1000
    noise. Its observables have the supports of the other basis's logical operators, so failure
    rates come out higher than with true logical observables. For new work, use `memory_circuit`.

    >>> dem = tridec_circuit(0.003).detector_error_model()
    >>> dem.num_detectors, dem.num_errors
    (252, 1584)
    """
    code, basis, p = CODES["bb72"], pauli(basis), _memory.require_noise(p, "si1000")
    out = _memory.MemoryWriter(code, basis, basis, code.m)
    blocks = (code.b[::-1], code.a[::-1]) if basis == "Z" else (code.a, code.b)
    out.reset(basis, out.data, p / 10)
    for _ in range(_memory.require_rounds(rounds, code, basis)):
        out.reset(basis, out.ancillas[basis], p / 10)
        for block, terms in enumerate(blocks):
            for term in terms:
                busy = set(out.layer(basis, _layer(code, basis, block, term), p))
                out.add("DEPOLARIZE1", (q for q in out.data if q not in busy), p / 10)
        out.measure_checks(basis, 5 * p, detect=True)
        out.add("DEPOLARIZE1", out.data, 2 * p)
    return out.finish(5 * p, code.logicals("X" if basis == "Z" else "Z"))
