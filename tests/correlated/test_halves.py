"""A model's halves are found from its errors alone, and models without two are told apart."""

import itertools
import re

import numpy as np
import pytest
import stim
from css_models import OPTIONS, STARVED, Model, assert_valid, capacity, surface
from definition import adaptive_relay

import qbaton
from qbaton.circuits import memory_circuit
from support import REP3, assert_same_bits, everything, matrices, run_program

ONE_BASIS = ["halves: none, as the model has one basis"]


@pytest.fixture
def halves(tmp_path):
    """A function that gives the lines that `qbaton info` prints about a model's halves."""

    def lines_for(text):
        (tmp_path / "model.dem").write_text(str(text))
        result = run_program("info", "--dem", tmp_path / "model.dem")
        assert result.returncode == 0, result.stderr
        return re.findall(r"^(?:hal[fv]|pairs).*", result.stdout.decode(), re.MULTILINE)

    return lines_for


def true_halves(model, second="without"):
    lines = []
    for side, word in enumerate(["with", second]):
        checks = model.checks[model.sides == side][:, model.has_part(side)]
        parts = {column.tobytes(): int(column.sum()) for column in checks.T}
        lines.append(
            f"half {side}: {len(checks)} detectors, {len(parts)} variables, "
            f"{sum(parts.values())} edges, {word} observables"
        )
    return [*lines, f"pairs: {(model.has_part(0) & model.has_part(1)).sum()}"]


def shuffled(model, seed):
    rng = np.random.default_rng(seed)
    rows, columns = map(rng.permutation, model.checks.shape)
    return model.with_detectors(rows).with_errors(columns)


def side_by_side(first, second):
    def joined(a, b):
        return np.vstack(
            [np.pad(a, ((0, 0), (0, b.shape[1]))), np.pad(b, ((0, 0), (a.shape[1], 0)))]
        )

    return Model(
        joined(first.checks, second.checks),
        np.append(first.priors, second.priors),
        joined(first.observables, second.observables),
        np.append(first.sides, second.sides),
    )


def bicycle(detectors):
    """The observables' basis has the detectors that fire when the data are wrongly read out."""
    circuit = memory_circuit("bb72", 0.004, rounds=2, detectors=detectors)
    model = matrices(circuit.detector_error_model(flatten_loops=True))
    flipped = stim.Circuit()
    for instruction in circuit.without_noise().flattened():
        flipped.append(instruction)
        if instruction.name == "CX":
            flipped.append("X_ERROR", instruction.targets_copy(), 0.1)
    seen = matrices(flipped.detector_error_model())[0].any(axis=1)
    return Model(*model, (~seen).astype(int))


CIRCUITS = {"surface 3": surface, "surface 5": lambda: surface(5), "bb72": lambda: bicycle("all")}


@pytest.mark.parametrize("name", CIRCUITS)
def test_a_circuit_splits_into_its_bases_in_any_order(halves, name):
    model = CIRCUITS[name]()
    expected = true_halves(model)
    for each in model, shuffled(model, 1), shuffled(model, 2):
        assert halves(each.text()) == expected


def test_code_capacity_has_observables_in_both_halves(halves):
    for model in capacity(), shuffled(capacity(), 1):
        assert halves(model.text()) == true_halves(model, "with")


def test_independent_blocks_each_turn_their_observables_to_half_0(halves):
    model = shuffled(side_by_side(surface(), surface(rounds=2)), 1)
    assert halves(model.text()) == true_halves(model)
    shots, _ = model.sample(50)
    results = everything(model.decoder(), shots)
    assert results["converged"].mean() > 0.9
    assert_valid(model, shots, results)


def repetition():
    circuit = stim.Circuit.generated(
        "repetition_code:memory",
        distance=5,
        rounds=4,
        after_clifford_depolarization=0.06,
        before_measure_flip_probability=0.06,
    )
    model = matrices(circuit.detector_error_model())
    return Model(*model, np.zeros(len(model[0]), int))


@pytest.mark.parametrize("make", [repetition, lambda: bicycle("basis")], ids=["repetition", "bb72"])
def test_one_basis_gets_adaptive_relay(halves, make):
    model = make()
    assert halves(model.text()) == ONE_BASIS
    shots, _ = model.sample(100)
    for options in OPTIONS, STARVED, STARVED | {"osd_method": "osd_0"}:
        expected = everything(adaptive_relay(model, options, backend="cpu"), shots)
        assert_same_bits(everything(model.decoder(options), shots), expected)


@pytest.mark.parametrize(
    ("num_sets", "max_passes", "later_legs"), [(3, 9, 12), (0, 9, 0), (400, 9, 1500)]
)
def test_the_legs_of_one_basis(num_sets, max_passes, later_legs):
    options = OPTIONS | {"num_sets": num_sets, "max_passes": max_passes}
    decoder = qbaton.from_dem("error(0.1) D0 D1 L0", "correlated", "cpu", **options)
    assert decoder.decode_detailed([[1, 0]]).legs.tolist() == [1 + later_legs]


def five_qubit_code():
    checks = ["XZZX_", "_XZZX", "X_XZZ", "ZX_XZ", "ZZZZZ", "XXXXX"]
    names = ["D0", "D1", "D2", "D3", "L0", "L1"]
    lines = []
    for qubit, pauli in itertools.product(range(5), "XYZ"):
        seen = [n for n, c in zip(names, checks, strict=True) if c[qubit] not in ("_", pauli)]
        lines.append(f"error(0.01) {' '.join(seen)}")
    return "\n".join(lines)


def color_code():
    return stim.Circuit.generated(
        "color_code:memory_xyz", distance=5, rounds=5, after_clifford_depolarization=0.001
    ).detector_error_model()


@pytest.mark.parametrize("make", [five_qubit_code, color_code])
def test_a_model_that_is_not_css_is_refused(halves, make):
    with pytest.raises(ValueError, match=r"not split into two bases.*not CSS.*relay") as refusal:
        qbaton.from_dem(make(), "correlated", "cpu")
    assert halves(make()) == [f"halves: none, as {refusal.value}"]


@pytest.mark.parametrize("text", ["", "detector D2\nlogical_observable L0", "error(0.1) L0", REP3])
def test_empty_and_tiny_models_have_one_basis(halves, text):
    assert halves(text) == ONE_BASIS
    decoder = qbaton.from_dem(text, "correlated", "cpu")
    results = decoder.decode_detailed(np.zeros((2, decoder.num_detectors)), errors=True)
    assert results.converged.all()
    assert not results.errors.any()
