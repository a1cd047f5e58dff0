"""Answers and formats that must never change, on any platform or back end. tests/data/README.md
tells how the files were made."""

import hashlib
import lzma
import pickle

import numpy as np
import pytest
import stim

import qbaton
from qbaton.circuits import tridec_circuit
from qbaton.validation import model_fingerprint
from same_bits import small_case
from support import ROOT, assert_same_bits, everything

DATA = ROOT / "tests" / "data"
DEM = lzma.decompress((DATA / "bb72.dem.xz").read_bytes()).decode()
SHOTS = np.frombuffer(lzma.decompress((DATA / "bb72.b8.xz").read_bytes()), np.uint8).reshape(-1, 34)
EVENTS, ACTUAL = SHOTS[:, :32], SHOTS[:, 32:]

# For each algorithm and precision: the number of failures, the total of iterations, and the first
# digits of the predictions' SHA-256.
PINNED = {
    ("relay", "fixed"): (15, 29481, "9ae6803ecff2"),
    ("relay", "float32"): (16, 30966, "118bc70608c9"),
    ("relay", "float64"): (16, 29840, "1223b8aab585"),
    ("bp", "fixed"): (70, 6113, "2f90360d5b39"),
    ("bp", "float32"): (76, 6392, "a2aeb946a566"),
    ("bp", "float64"): (76, 6392, "a2aeb946a566"),
}


@pytest.mark.parametrize("algorithm", ["relay", "bp"])
def test_exact_counts(backend, algorithm, precision, simulated):
    if simulated and backend in ("cuda", "opencl"):
        pytest.skip("too slow for the simulator")
    decoder = qbaton.from_dem(DEM, algorithm, backend, precision)
    results = decoder.decode_detailed(EVENTS, bit_packed_shots=True, bit_packed_predictions=True)
    failures = (results.observables != ACTUAL).any(axis=1).sum()
    digest = hashlib.sha256(results.observables.tobytes()).hexdigest()[:12]
    assert (failures, results.iterations.sum(), digest) == PINNED[algorithm, precision]


def test_fingerprint_of_the_stored_and_the_generated_model():
    for dem in stim.DetectorErrorModel(DEM), tridec_circuit(0.003).detector_error_model():
        assert model_fingerprint(dem) == (
            "cfa019043c8a2c0bda968817445f4b97dc8d6723cb29a72a7d166bf0d8e74b41"
        )


def test_decoders_survive_pickling():
    make, shots = small_case()
    gammas = np.random.default_rng(0).uniform(-0.2, 0.6, (3, 90))
    decoder = make(num_sets=5, explicit_gammas=gammas, precision="float32")
    copy = pickle.loads(pickle.dumps(decoder))
    assert_same_bits(everything(copy, shots), everything(decoder, shots))


def test_pickles_of_format_1():
    from_text, from_matrices = pickle.loads((DATA / "decoders-format-1.pickle").read_bytes())
    assert from_text.decode_detailed([[1, 0]]).observables.tolist() == [[1]]
    assert from_text.decode_detailed([[1, 0]]).solutions.tolist() == [2]
    assert from_matrices.decode([1, 1]).tolist() == [0, 1, 0]
    assert from_matrices.decode_detailed([[1, 1]]).legs.tolist() == [3]
    function, (_, *rest) = from_text.__reduce__()
    with pytest.raises(ValueError, match="pickled by a later qbaton"):
        function(2, *rest)
