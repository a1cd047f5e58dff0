"""The selftest's checks, which between them run every kernel. A test keeps that true.

The exception writes results into torch's or CuPy's arrays, which a device's owner may not have.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
import stim

from qbaton._decoder import Decoder
from qbaton._estimate import splitting
from qbaton._estimate.trials import Tally, Trials, faults_of
from qbaton._postselection import Postselection
from qbaton.circuits import memory_circuit

# A call returns its results by name. Its argument asks for errors and posteriors too, which moves
# some steps from the device to the host. So both forms are compared, and the plain one is timed.
Call: TypeAlias = Callable[[bool], Mapping[str, Any]]
# Work makes the inputs for a number of shots, so that the call's time is the decoder's alone.
Work: TypeAlias = Callable[[Decoder, int], Call]
_SEED = 1


def _decode(decoder: Decoder, shots: int, priors: Any = None) -> Call:
    events, _ = decoder.sample(shots, seed=_SEED, bit_packed=True)
    decode = functools.partial(decoder.decode_detailed, events, bit_packed_shots=True)
    return lambda in_full: vars(decode(priors=priors, errors=in_full, posteriors=in_full))


def _decode_with_dense_priors(decoder: Decoder, shots: int) -> Call:
    fractions = np.random.default_rng(_SEED).random((shots, decoder.num_errors), np.float32)
    return _decode(decoder, shots, fractions / 100)


def _decode_with_sparse_priors(decoder: Decoder, shots: int) -> Call:
    columns = np.random.default_rng(_SEED).integers(decoder.num_errors, size=shots)
    entries = np.full(shots, 0.3), (np.arange(shots), columns)
    return _decode(decoder, shots, scipy.sparse.csr_array(entries, (shots, decoder.num_errors)))


def _decode_one_by_one(decoder: Decoder, shots: int) -> Call:
    events, _ = decoder.sample(shots, seed=_SEED)
    decoder.prepare(1)
    return lambda _: {"observables": [decoder.decode(shot) for shot in events]}


def _stream(decoder: Decoder, shots: int) -> Call:
    events, _ = decoder.sample(shots, seed=_SEED)
    rounds, stream = decoder.detector_rounds(), decoder.stream(shots)
    *earlier, last = (events[:, rounds == each] for each in range(rounds.max() + 1))

    def call(_: bool) -> Mapping[str, Any]:
        stream.reset()
        for each in earlier:
            stream.push(each)
        return {"observables": stream.finish(last), "gap": stream.gap}

    return call


def _count(decoder: Decoder, shots: int) -> Call:
    mask = np.packbits(np.arange(decoder.num_detectors) == 0, bitorder="little")
    count = functools.partial(decoder.count_failures, postselection_mask=mask, gap_curve=True)
    return lambda _: vars(count(shots, seed=_SEED, min_gap=1))


def _walk(decoder: Decoder, shots: int) -> Call:
    """Each step of each walker counts as a shot."""
    noises, steps = [4, 3], 2
    count = max(shots // steps // splitting.GROUPS, 1) * splitting.GROUPS
    trials = Trials(decoder, Postselection())
    start, _ = splitting.sample_failures(trials, noises[0], count, Tally(2, 1))

    def call(_: bool) -> Mapping[str, Any]:
        walkers = start.copy()
        ratios = list(splitting.descend(trials, walkers, noises, steps))
        return {"ratios": ratios, "faults": [fault for own in faults_of(walkers) for fault in own]}

    return call


def _erased_bits() -> stim.Circuit:
    """A repetition code whose bits may be erased, with a detector for each herald."""
    circuit, bits = stim.Circuit(), range(7)
    circuit.append("X_ERROR", bits, 0.05)
    circuit.append("HERALDED_ERASE", bits, 0.2)
    for bit in bits:
        circuit.append("DETECTOR", [stim.target_rec(-1 - bit)])
    circuit.append("M", bits)
    for bit in bits[1:]:
        circuit.append("DETECTOR", [stim.target_rec(-bit), stim.target_rec(-1 - bit)])
    circuit.append("OBSERVABLE_INCLUDE", [stim.target_rec(-1)], 0)
    return circuit


@dataclasses.dataclass(frozen=True)
class Check:
    circuit: Callable[[], stim.Circuit]
    options: Mapping[str, Any]
    work: Work = _decode
    shape: str = ""
    """Choices that are forced on the kernel's planner."""
    most_shots: int = 1 << 20
    """Bounds the memory of the timed call."""

    @property
    def needs_float64(self) -> bool:
        return self.options.get("precision") == "float64" or "bp_method" in self.options


_SMALL = functools.partial(memory_circuit, "bb72", 0.005, rounds=2)
# At this noise even a few shots leave the screening in doubt, and so reach the contest.
_BOTH_BASES = functools.partial(memory_circuit, "bb72", 0.008, rounds=2, detectors="all")
_LONG = functools.partial(memory_circuit, "bb72", 0.004, rounds=6)
_GROSS = functools.partial(memory_circuit, "gross")
_RELAY = {"num_sets": 12, "stop_nconv": 2}
_WINDOWS = _RELAY | {"window": 3, "commit": 1}
_CORRELATED = {"algorithm": "correlated", "preset": "fast"}
_TILED, _SLICED, _FEW = "tiled=1", "slices=3,threads=128", 1 << 14

CHECKS = {
    **{
        precision + ("-tiled" if shape else ""): Check(
            _SMALL, _RELAY | {"precision": precision}, shape=shape
        )
        for precision in ("fixed", "float32", "float64")
        for shape in ("", _TILED)
    },
    "fixed-held": Check(_SMALL, _RELAY, shape="held_edges=64,piece_quads=4,threads=64"),
    "fixed-cluster": Check(_SMALL, _RELAY, shape="blocks=3"),
    "fixed-sliced": Check(_SMALL, _RELAY, shape=_SLICED),
    "priors": Check(_SMALL, _RELAY, _decode_with_dense_priors, most_shots=_FEW),
    "priors-tiled": Check(_SMALL, _RELAY, _decode_with_sparse_priors, _TILED),
    "priors-sliced": Check(_SMALL, _RELAY, _decode_with_sparse_priors, _SLICED),
    "erasures": Check(_erased_bits, _RELAY),
    "lone-shots": Check(_SMALL, _RELAY, _decode_one_by_one),
    "chains": Check(_SMALL, _RELAY | {"chains": 4}),
    "bposd": Check(_SMALL, {"algorithm": "bposd"}),
    "product-sum": Check(_SMALL, {"algorithm": "bp", "bp_method": "product_sum"}),
    "correlated": Check(_BOTH_BASES, _CORRELATED),
    "correlated-float32": Check(_BOTH_BASES, _CORRELATED | {"precision": "float32"}),
    "correlated-priors": Check(_BOTH_BASES, _CORRELATED, _decode_with_sparse_priors),
    "auto": Check(_BOTH_BASES, {"preset": "auto"}),
    "auto-one-basis": Check(functools.partial(_GROSS, 0.003, rounds=7), {"preset": "auto"}),
    "windows": Check(_LONG, _WINDOWS),
    "windows-priors": Check(_LONG, _WINDOWS, _decode_with_sparse_priors),
    "streams": Check(_LONG, _WINDOWS, _stream, most_shots=_FEW),
    "collect": Check(_SMALL, _RELAY | {"chains": 2}, _count),
    "estimate": Check(_SMALL, {"algorithm": "bp"}, _walk, most_shots=_FEW),
    # These are rows of docs/benchmarks.md, so that a device can be set beside the cards there.
    "gross": Check(functools.partial(_GROSS, 0.003), {}),
    "gross-low-noise": Check(functools.partial(_GROSS, 0.001), {"preset": "balanced"}),
}
