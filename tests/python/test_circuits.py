"""The bivariate bicycle codes and memory circuits of qbaton.circuits."""

import numpy as np
import pytest

import qbaton
from qbaton.adapters import matrices
from qbaton.circuits import CODES, BivariateBicycleCode, memory_circuit, tridec_circuit
from qbaton.validation import wilson_consistent
from support import sample

TORIC = BivariateBicycleCode(3, 3, "1 + x", "1 + y")
OTHER_CODES = [
    TORIC,
    BivariateBicycleCode(4, 6, "1 + x + x^2*y + x^3 y^3", "1 + y^-1"),
    BivariateBicycleCode(3, 3, [(0, 0), (1, 0), (2, 0)], "1 + Y + y**2 + xy + x*y^2 + x"),
    BivariateBicycleCode(7, 1, "1 + x + x^3", "1 + x^2 + x^3 + x^4"),
]


def dense(supports, width):
    matrix = np.zeros((len(supports), width), int)
    for row, qubits in zip(matrix, supports, strict=True):
        row[qubits] = 1
    return matrix


def rank(matrix):
    rows, count = [int("".join(map(str, row)), 2) for row in matrix], 0
    while rows := [row for row in rows if row]:
        pivot, count = max(rows), count + 1
        rows = [min(row, row ^ pivot) for row in rows]
    return count


@pytest.mark.parametrize("name", [name for name in CODES if name.startswith("[")])
def test_named_codes_have_their_parameters(name):
    code = CODES[name]
    assert f"[[{code.n},{code.k},{code.distance}]]" == name
    assert CODES[f"bb{code.n}"] is code


@pytest.mark.parametrize("code", [CODES["bb72"], CODES["bb90"], *OTHER_CODES], ids=repr)
def test_logical_operators(code):
    hx, hz = (dense(code.checks(basis), code.n) for basis in "XZ")
    lx, lz = (dense(code.logicals(basis), code.n) for basis in "XZ")
    assert not any((a @ b.T % 2).any() for a, b in ((hx, hz), (hx, lz), (lx, hz)))
    assert rank(lx @ lz.T % 2) == code.k == code.n - rank(hx) - rank(hz) > 0


@pytest.mark.parametrize("code", [CODES["bb72"], CODES["bb90"], *OTHER_CODES], ids=repr)
@pytest.mark.parametrize("basis", "XZ")
def test_detectors_and_observables_are_deterministic(code, basis):
    """Making the model is the check: stim raises an error for a random detector or observable."""
    sites = code.n // 2
    for detectors, count in ("basis", 4 * sites), ("all", 6 * sites):
        circuit = memory_circuit(code, 0.001, rounds=3, basis=basis, detectors=detectors)
        dem = circuit.detector_error_model()
        assert (dem.num_detectors, dem.num_observables) == (count, code.k)
    for layer in str(circuit).split("TICK"):
        lines = [line.split() for line in layer.splitlines()]
        used = [q for line in lines if line and line[0][0] in "CRM" for q in line[1:]]
        assert len(used) == len(set(used))


@pytest.mark.parametrize(
    ("code", "detectors", "size"),
    [
        ("[[144, 12, 12]]", "basis", (936, 8784, 30672)),
        ("Gross", "all", (1728, 67752, 391320)),
        ("two-gross", "basis", (2736, 26208, 91584)),
    ],
)
def test_sizes_equal_those_of_ibms_circuits(code, detectors, size):
    dem = memory_circuit(code, 0.003, detectors=detectors).detector_error_model()
    decoder = qbaton.from_dem(dem, backend="reference")
    assert (dem.num_detectors, dem.num_errors, decoder.num_edges) == size


@pytest.mark.gpu
@pytest.mark.cuda
def test_the_gross_code_fails_at_ibms_rate(simulated):
    """IBM records 40 failures in 100,000 shots."""
    if simulated:
        pytest.skip("too slow for the simulator")
    dem = memory_circuit("gross", 0.003).detector_error_model()
    events, actual = sample(dem, 300_000)
    failures = (qbaton.from_dem(dem).decode_batch(events) != actual).any(axis=1).sum()
    assert wilson_consistent(failures, 300_000, 40, 100_000)


def test_the_toric_code_has_its_distance():
    circuit = memory_circuit(TORIC, 0.001, rounds=3)
    assert len(circuit.shortest_graphlike_error()) == 3


@pytest.mark.parametrize(
    ("noise", "strengths"),
    [
        ("uniform", {"X_ERROR": [1], "Z_ERROR": [1], "M": [1], "MX": [1], "DEPOLARIZE1": [1]}),
        ("SI1000", {"X_ERROR": [2], "Z_ERROR": [2], "M": [5], "MX": [5], "DEPOLARIZE1": [0.1, 2]}),
    ],
)
def test_noise(noise, strengths):
    found = {}
    for line in memory_circuit("bb72", 0.001, noise=noise):
        if line.gate_args_copy() and line.name not in ("DETECTOR", "OBSERVABLE_INCLUDE"):
            found.setdefault(line.name, set()).add(round(line.gate_args_copy()[0] / 0.001, 9))
    assert {k: sorted(v) for k, v in found.items()} == strengths | {"DEPOLARIZE2": [1]}
    assert memory_circuit("bb72", 0, noise=noise).detector_error_model().num_errors == 0


@pytest.mark.parametrize("basis", "XZ")
def test_tridecs_circuit_has_its_published_size(basis):
    checks, _, observables = matrices(tridec_circuit(0.003, basis).detector_error_model())
    assert (checks.shape, checks.nnz, observables.shape[0]) == ((252, 1584), 4536, 12)
    assert set(checks.getnnz(1)) == {13, 20}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: memory_circuit("bb73", 0.001), r"unknown code 'bb73'; the names are \[\[72"),
        (lambda: memory_circuit("bb72", float("nan")), "p must be from 0 to 0.5"),
        (lambda: memory_circuit("bb72", 0.2, noise="si1000"), "p must be from 0 to 0.1"),
        (lambda: memory_circuit("bb72", 0.1, basis="Y"), "basis must be Z or X"),
        (lambda: memory_circuit("bb72", 0.1, detectors="z"), "detectors must be basis or all"),
        (lambda: memory_circuit("bb72", 0.1, rounds=0), "rounds must be"),
        (lambda: memory_circuit(TORIC, 0.1), "rounds must be"),
        (lambda: memory_circuit(BivariateBicycleCode(5, 5, "1", "x"), 0, rounds=1), "no logical"),
        (lambda: BivariateBicycleCode(6, 6, "x + z", "y"), "a has the term 'z'"),
        (lambda: BivariateBicycleCode(6, 6, "x", "y + y^7"), "b needs terms that differ"),
        (lambda: BivariateBicycleCode(10**6, 6, "x", "y"), "at most 10000"),
    ],
)
def test_bad_arguments(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_a_detectors_coordinates_are_row_column_round_and_basis():
    circuit = memory_circuit("gross", 0.001, rounds=2, detectors="all")
    rounds_and_bases = [(0, 0), (1, 0), (1, 1), (2, 0)]
    assert list(circuit.get_detector_coordinates().values()) == [
        [row, column, *rest]
        for rest in rounds_and_bases
        for row in range(12)
        for column in range(6)
    ]
