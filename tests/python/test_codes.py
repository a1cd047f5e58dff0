"""CSS codes from matrices: their logical operators, constructors, models and circuits."""

import collections
import itertools
import re
import runpy
import zlib

import numpy as np
import pytest
import scipy.sparse
import stim

import qbaton
from qbaton import circuits
from qbaton.codes import CssCode, bicycle_code, hypergraph_product, lifted_product
from support import ROOT, matrices

HAMMING = np.array([[1, 0, 1, 0, 1, 0, 1], [0, 1, 1, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1, 1]])
LINE = [[1, 1, 0], [0, 1, 1]]
EXPONENTS = [[0, 0, 0, 0, 0], [0, 2, 4, 7, 11], [0, 3, 10, 14, 15]]
IRREGULAR = np.random.default_rng(3).random((2, 4, 6)) < 0.5
CODES = {
    "steane": CssCode(HAMMING, HAMMING),
    "surface": hypergraph_product(LINE),
    "irregular": hypergraph_product(*IRREGULAR),
    "bb72": bicycle_code("bb72"),
    "no X checks": CssCode(np.zeros((0, 3)), LINE),
    "idle qubit, empty and repeated rows": CssCode([[1, 1, 0], [0, 0, 0]], [[1, 1, 0]] * 2),
    "weight one": CssCode([[1, 0, 0]], [[0, 1, 0]]),
}
each_code = pytest.mark.parametrize("code", CODES.values(), ids=list(CODES))


def rank(matrix):
    rows, found = matrix.toarray().astype(bool), 0
    for column in range(rows.shape[1]):
        if len(ones := np.flatnonzero(rows[:, column])):
            rows[ones] ^= rows[ones[0]].copy()
            found += 1
    return found


def product(a, b):
    return (a @ b.T).toarray() % 2


@each_code
def test_logical_operators_commute_with_the_checks_and_are_paired(code):
    assert code.k == code.n - rank(code.hx) - rank(code.hz)
    assert not product(code.hx, code.lz).any()
    assert not product(code.hz, code.lx).any()
    assert np.array_equal(product(code.lx, code.lz), np.eye(code.k))


def test_a_code_of_ten_thousand_qubits():
    code = lifted_product(EXPONENTS, lift=300)
    assert (code.n, code.k >= 4 * 300) == (10_200, True)
    assert not product(code.hx, code.lz).any()
    assert np.array_equal(product(code.lx, code.lz), np.eye(code.k))


@pytest.mark.parametrize(
    "form",
    [np.ndarray.tolist, np.bool_, np.float16, scipy.sparse.coo_array, scipy.sparse.lil_matrix],
)
def test_forms_of_a_matrix(form):
    code = CssCode(form(HAMMING), form(HAMMING))
    assert code.code_capacity(0.1) == CODES["steane"].code_capacity(0.1)


def test_a_code_shares_no_memory_with_its_user():
    given = scipy.sparse.csr_matrix(HAMMING, dtype=np.uint8)
    given.data[0] = 0  # A stored zero is no entry.
    code = CssCode(given, np.zeros((0, 7)))
    given.data[:] = code.hx.data[:] = 0
    code.logicals("X")[0].clear()
    assert code.checks("x")[0] == [2, 4, 6]
    assert code.logicals("X")[0]


@pytest.mark.parametrize(
    ("hx", "hz", "message"),
    [
        (LINE, [[1, 1, 1], [0, 0, 1]], "row 1 of hx and row 1 of hz do not commute"),
        (np.ones((1, 257)), np.ones((1, 257)), "odd number of qubits, 257"),
        (LINE, HAMMING, "hx have 3 entries and those of hz have 7"),
        ([1, 1], LINE, r"hx must have a row per check .* \(2,\)"),
        (LINE, [[1, 1, 1], [1]], "row 1 of hz has 1 entries, but row 0 has 3"),
        ([[1, 1, 0], [0, 2, 0]], LINE, "row 1 of hx has 2 in column 1"),
        (LINE, [[0, 0, 0], [0, 0, np.nan]], "row 1 of hz has nan in column 2"),
        (scipy.sparse.coo_array(([1, 1], ([1, 1], [0, 0]))), [[1]], "row 1 of hx has 2"),
        (scipy.sparse.coo_array((1, 2**40)), LINE, "columns, but the limit is 65536"),
    ],
)
def test_bad_matrices(hx, hz, message):
    with pytest.raises(ValueError, match=message):
        CssCode(hx, hz)


def test_the_hypergraph_product_is_its_formula():
    a, b = HAMMING, np.array(LINE)
    code = hypergraph_product(a, scipy.sparse.csc_array(b))
    hx = np.hstack([np.kron(a, np.eye(3)), np.kron(np.eye(3), b.T)])
    hz = np.hstack([np.kron(np.eye(7), b), np.kron(a.T, np.eye(2))])
    assert (code.n, code.k) == (27, 4)
    assert np.array_equal(code.hx.toarray(), hx)
    assert np.array_equal(code.hz.toarray(), hz)


def test_lifted_products():
    code = lifted_product(np.array(EXPONENTS), lift=16)
    assert (code.n, code.k) == (544, 80)
    # With a single entry in each matrix, Hx is [A | B'].
    assert lifted_product([[[0, 6]]], [[2]], lift=5).checks("X")[0] == [0, 1, 5 + 3]
    unlifted = lifted_product([[0, 0, -1], [None, 0, 0]], lift=1)
    assert unlifted.checks("Z") == CODES["surface"].checks("Z")


@pytest.mark.parametrize(
    ("table", "lift", "message"),
    [
        ([[0, 1], [0]], 3, "row 1 of a has 1 entries"),
        ([[0, -2]], 3, r"a\[0, 1\] is -2"),
        ([[0, 1.5]], 3, r"a\[0, 1\] must be a whole number"),
        ([[[1, 4]]], 3, "differ modulo 3"),
        ([0, 1], 3, "a must be a matrix of exponents"),
        ([], 3, "a must have at least one"),
        ([[0]], 0, "lift must be from 1"),
        (EXPONENTS, 2000, "the product has 68000 qubits"),
    ],
)
def test_bad_exponents(table, lift, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lifted_product(table, lift=lift)


def test_the_bicycle_codes_keep_their_released_logical_operators():
    operators = [code.logicals(basis) for code in circuits.CODES.values() for basis in "XZ"]
    assert zlib.crc32(repr(operators).encode()) == 1195540030


def test_a_bicycle_code_keeps_its_checks():
    code, original = bicycle_code("Gross"), circuits.CODES["gross"]
    assert (code.n, code.k) == (144, 12)
    assert [code.checks(kind) for kind in "XZ"] == [original.checks(kind) for kind in "XZ"]


@each_code
def test_code_capacity_is_the_codes_matrices(code):
    for basis, checks, logicals in ("Z", code.hz, code.lz), ("x", code.hx, code.lx):
        found, priors, observables = matrices(code.code_capacity(0.125, basis=basis))
        expected = scipy.sparse.vstack([checks, logicals]).toarray()
        assert np.array_equal(np.vstack([found, observables]), expected[:, expected.any(axis=0)])
        assert set(priors) == {0.125}


def effects(dem):
    merged = collections.defaultdict(float)
    checks, priors, observables = matrices(dem)
    for column, p in zip(np.vstack([checks, observables]).T, priors, strict=True):
        merged[column.tobytes()] += p * (1 - 2 * merged[column.tobytes()])
    return dict(merged)


@pytest.mark.parametrize("rounds", [0, 1, 3])
@pytest.mark.parametrize("basis", ["Z", "X", "both"])
def test_models_equal_stims_analysis_of_the_same_noise(basis, rounds):
    code, kinds = CODES["surface"], basis.replace("both", "ZX")
    noise = {"Z": "X_ERROR", "X": "Z_ERROR", "both": "DEPOLARIZE1"}[basis]
    checks = ["*".join(f"{k}{q}" for q in row) for k in kinds for row in code.checks(k)]
    # An extra noiseless qubit makes the two logical operators commute.
    logicals = ["*".join(f"{k}{q}" for q in [*code.logicals(k)[0], code.n]) for k in kinds]
    lines = [f"MPP {' '.join(logicals + checks)}"]
    for time in range(rounds + 1):
        lines.append(f"{noise}(0.1) {' '.join(map(str, range(code.n)))}")
        lines.append(f"MPP({0.03 * (time < rounds)}) {' '.join(checks)}")
        for index, name in enumerate(checks):
            back = index - len(checks)
            place = f"{index % 6}, 0, {time}, {'ZX'.index(name[0])}"
            lines.append(f"DETECTOR({place}) rec[{back}] rec[{back - len(checks)}]")
    for index, logical in enumerate(logicals):
        lines.append(f"MPP {logical}")
        first = len(logicals) + (rounds + 2) * len(checks) + 1
        lines.append(f"OBSERVABLE_INCLUDE({index}) rec[-1] rec[-{first}]")
    expected = stim.Circuit("\n".join(lines)).detector_error_model()
    model = code.phenomenological(0.1, rounds, q=0.03, basis=basis)
    assert effects(model) == pytest.approx(effects(expected), rel=1e-12)
    assert model.get_detector_coordinates() == expected.get_detector_coordinates()


def test_outcomes_are_as_noisy_as_qubits_by_default():
    code = CODES["steane"]
    assert code.phenomenological(0.1, 2) == code.phenomenological(0.1, 2, q=0.1)
    silent = code.phenomenological(0, 2)
    assert (silent.num_errors, silent.num_detectors, silent.num_observables) == (0, 9, 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda code: code.code_capacity(0.8, basis="both"), "p must be from 0 to 0.75"),
        (lambda code: code.code_capacity(0.1, basis="Y"), "basis must be Z or X or both"),
        (lambda code: code.phenomenological(0.1, 2, q=np.nan), "q must be from 0 to 1"),
        (lambda code: code.phenomenological(0.1, -1), "rounds must be from 0"),
        (lambda code: code.memory_circuit(0.1, rounds=10**9), "rounds must be at most"),
        (lambda _: CssCode([[1, 1]], [[1, 1]]).memory_circuit(0.1, rounds=1), "no logical qubits"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make(CODES["steane"])


@each_code
@pytest.mark.parametrize("basis", "ZX")
def test_a_circuit_measures_the_checks_with_one_gate_per_qubit_and_step(code, basis):
    circuit = code.memory_circuit(0.001, rounds=3, basis=basis, detectors="all", noise="si1000")
    model = circuit.detector_error_model()  # stim refuses a detector that is not deterministic.
    own, other = (len(code.checks(kind)) for kind in (basis, "XZ".replace(basis, "")))
    assert (model.num_detectors, model.num_observables) == (4 * own + 2 * other, code.k)
    pairs = collections.Counter()
    for step in str(circuit).split("TICK"):
        qubits = [int(q) for line in re.findall(r"^CX (.*)", step, re.M) for q in line.split()]
        assert len(set(qubits)) == len(qubits)
        pairs.update(zip(qubits[::2], qubits[1::2], strict=True))
    ancillas = itertools.count(code.n)
    expected = [(a, q) for row, a in zip(code.checks("X"), ancillas, strict=False) for q in row]
    expected += [(q, a) for row, a in zip(code.checks("Z"), ancillas, strict=False) for q in row]
    assert pairs == dict.fromkeys(expected, 3)


@pytest.mark.parametrize("name", ["irregular", "bb72"])
def test_a_round_has_the_fewest_layers(name):
    code = CODES[name]
    short, long = (code.memory_circuit(0, rounds=rounds).num_ticks for rounds in (1, 2))
    assert long - short == sum(max(h.sum(0).max(), h.sum(1).max()) for h in (code.hx, code.hz))


def test_every_live_qubit_is_noisy_in_every_step():
    code, live = CODES["surface"], set()
    for step in str(code.memory_circuit(0.001, rounds=2)).split("TICK"):
        noisy, measured = [], set()
        for instruction in stim.Circuit(step):
            qubits = [target.value for target in instruction.targets_copy()]
            if instruction.name in ("R", "RX"):
                live.update(qubits)
            elif instruction.gate_args_copy() == [0.001]:
                noisy += qubits
                measured.update(qubits if instruction.name in ("M", "MX") else ())
        assert sorted(noisy) == sorted(live)
        live -= measured
    assert not live


def test_correlated_decoding_gains_from_both_bases():
    code = CODES["bb72"]
    both = qbaton.from_dem(code.code_capacity(0.06, basis="both"), "correlated", "cpu")
    one = qbaton.from_dem(code.code_capacity(0.04), backend="cpu")
    assert 0 < both.count_failures(500, seed=1).failures < one.count_failures(500, seed=1).failures


@pytest.fixture
def fixed_seed(monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda _: 1)


@pytest.mark.usefixtures("fixed_seed")
def test_the_manuals_example(capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/codes.md").read_text(), re.S)[1], {})
    n, k, *rates = map(float, capsys.readouterr().out.split())
    assert (n, k, [0 < rate < 0.3 for rate in rates]) == (7, 1, [True] * 3)


@pytest.mark.usefixtures("fixed_seed")
def test_ten_lines_give_curves_that_cross(tmp_path, monkeypatch):
    example = ROOT / "examples/threshold.py"
    assert len([line for line in example.read_text().splitlines()[1:] if line]) <= 10
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    small, _, large = (line.get_ydata() for line in runpy.run_path(example)["axes"].lines)
    assert large[0] < small[0]
    assert large[-1] > small[-1]
    assert (tmp_path / "threshold.png").stat().st_size
