"""qbaton.validation and qbaton.adapters, compared with tridec's functions of the same names."""

import json
import pickle
import sys
import types

import numpy as np
import pytest
import stim
import tridec.adapters
import tridec.validation as theirs

from qbaton import adapters, validation
from qbaton.circuits import tridec_circuit
from support import REP3, bb72, sample, surface_code


def random_counts(rng):
    """Returns failures and shots for two runs, whose rates are often close and sometimes 0 or 1."""
    n1, n2 = map(int, 10 ** rng.uniform(0, 6, 2))
    rate = rng.choice([0, 1, rng.random(), rng.random() ** 4, rng.random() ** 4])
    other = min(1, rate * rng.choice([1, rng.uniform(0.8, 1.2)]))
    return int(rng.binomial(n1, rate)), n1, int(rng.binomial(n2, other)), n2


def assert_same(name, *arguments):
    ours, expected = getattr(validation, name)(*arguments), getattr(theirs, name)(*arguments)
    assert ours == pytest.approx(expected, rel=1e-9, abs=1e-15), (name, arguments)
    return ours


def test_all_of_tridecs_names_are_here():
    assert set(theirs.__all__) <= set(validation.__all__)
    assert theirs.APPROVED_TIE_BREAKS <= validation.APPROVED_TIE_BREAKS


def test_statistics_of_counts_equal_tridecs():
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(2000):
        counts = random_counts(rng)
        assert_same("wilson_ci", *counts[:2], rng.uniform(0.5, 6))
        assert_same("failures_to_shots", counts[1], counts[0] / counts[1])
        for name, more in [
            ("wilson_consistent", [rng.uniform(0.5, 3)]),
            ("tost_equivalent", [rng.uniform(0.01, 0.3), rng.uniform(0.01, 0.2)]),
            ("tie", [0.2]),
            ("beat", []),
        ]:
            verdicts.add((name, assert_same(name, *counts, *more)))
    assert len(verdicts) == 8
    assert_same("wilson_ci", 0, 0)


def test_multiple_comparisons_equal_tridecs():
    rng = np.random.default_rng(1)
    for size in [0, *rng.integers(1, 12, 400)]:
        pvals = (rng.random(size) ** 4).round(rng.choice([2, 3, 12])).tolist()
        assert validation.holm_bonferroni(pvals) == theirs.holm_bonferroni(pvals)
        assert validation.bh_fdr(pvals, 0.1) == theirs.bh_fdr(pvals, 0.1)
        keys = "fails_a", "n_a", "fails_b", "n_b"
        rows = [dict(zip(keys, random_counts(rng), strict=True), p=0.003) for _ in range(size)]
        grids = validation.multiplicity_grid(rows), theirs.multiplicity_grid(rows)
        for ours, expected in zip(*grids, strict=True):
            assert ours == pytest.approx(expected, rel=1e-6, abs=1e-15)


def test_paired_statistics_equal_tridecs():
    rng = np.random.default_rng(2)
    for seed in range(60):
        size = rng.integers(1, 400)
        anchor = rng.random(size) < rng.choice([0, 0.01, 0.3])
        decoder = anchor ^ (rng.random(size) < rng.choice([0, 0.05]))
        assert_same("gap_to_mle_bootstrap", decoder, anchor, 200, seed)
        assert validation.gate_a(decoder, anchor) == theirs.gate_a(decoder, anchor)
        for shape in (size,), (size, 3):
            pair = rng.random((2, *shape)) < 0.2
            assert (validation.per_shot_fails(*pair) == theirs.per_shot_fails(*pair)).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda: validation.wilson_ci(5, 4),
        lambda: validation.tost_equivalent(0, 0, 1, 2),
        lambda: validation.gap_to_mle_bootstrap([], []),
        lambda: validation.holm_bonferroni([float("nan")]),
        lambda: validation.gate_a([1], [1, 0]),
        lambda: validation.per_shot_fails([[1, 0]], [[1]]),
    ],
)
def test_meaningless_input_is_refused(call):
    with pytest.raises(ValueError, match=r"must|needs|shape"):
        call()


def test_run_matched_equals_tridecs():
    circuit = tridec_circuit(0.003)
    decoders = [adapters.make_qbaton(bb72(), algorithm=name) for name in ("relay", "bp")]
    ours, expected = (
        module.run_matched(circuit, decoders, 500, 6, 3, "cell", True)
        for module in (validation, theirs)
    )
    np.testing.assert_array_equal(ours.pop("obs"), expected.pop("obs"))
    for entry, other in zip(ours.pop("decoders"), expected.pop("decoders"), strict=True):
        np.testing.assert_array_equal(entry.pop("fail_mask"), other.pop("fail_mask"))
        assert entry.pop("config") == other.pop("config")
        assert entry.pop("ler_ci") == pytest.approx(other.pop("ler_ci"))
        assert entry == pytest.approx(other | {"decode_s": entry["decode_s"]})
    assert ours == expected | {"model_fingerprint": validation.model_fingerprint(bb72())}
    empty = json.loads(json.dumps(validation.run_matched(circuit, decoders, 0, 6)))
    assert (empty["decoders"][0]["ler"], empty["decoders"][0]["ler_ci"]) == (0, [0, 1])


def test_our_adapter_records_every_setting_and_pickles():
    adapter = pickle.loads(pickle.dumps(adapters.make_qbaton(bb72(), num_sets=np.int64(7))))
    assert {
        "num_sets": 7,
        "stop_nconv": 5,
        "gamma_dist_interval": [-0.24, 0.66],
        "precision": "fixed",
    }.items() <= adapter.config.items()
    assert "max_iter" not in adapter.config
    assert not adapter.decode_batch(np.zeros((2, 252))).any()


def test_gates():
    def run(rounds=6, **changes):
        honest = adapters.make_qbaton(bb72(), backend="cpu")
        other = types.SimpleNamespace(**vars(honest) | changes)
        validation.run_matched(tridec_circuit(0.003), [honest, other], 10, rounds)

    for changes, cause in [
        ({"dem": bb72(0.005)}, "G1"),
        ({"dem": None}, "G1"),
        ({"dem": bb72().copy(), "name": "Tesseract"}, "G1"),
        ({"tie_break": "random"}, "G2"),
        ({"rounds": 0}, "0 rounds"),
    ]:
        with pytest.raises(ValueError, match=cause):
            run(**changes)


def fingerprint(text):
    return validation.model_fingerprint(stim.DetectorErrorModel(text))


def test_fingerprint_follows_the_meaning():
    same = "repeat 2 {\nerror(0.1) D0 D1 ^ D1\n}\nerror(0) D1\ndetector(4, 2) D1\nerror(1) L0"
    assert fingerprint(same) == fingerprint(
        "error(1) L0\nerror(0.18000000000000005) D0\ndetector D1"
    )
    others = [REP3.replace("0.1", "0.10001", 1), REP3.replace(" L0", ""), REP3 + "detector D2"]
    assert len({fingerprint(text) for text in [REP3, *others]}) == 4
    assert validation.model_fingerprint(surface_code(3, decompose=True)) == (
        validation.model_fingerprint(surface_code(3))
    )


@pytest.mark.parametrize(
    ("name", "package"),
    [(name, "ldpc") for name in ("make_bp", "make_bposd0", "make_bposd10", "make_bplsd")],
)
def test_ldpc_adapters_equal_tridecs(name, package):
    pytest.importorskip(package, reason="it has no wheel for this Python")
    ours, expected = getattr(adapters, name)(bb72()), getattr(tridec.adapters, name)(bb72())
    for attribute in "name", "config", "tie_break", "dem":
        assert getattr(ours, attribute) == getattr(expected, attribute)
    events, _ = sample(bb72(), 150)
    differing = (ours.decode_batch(events) != expected.decode_batch(events)).any(axis=1)
    assert differing.sum() <= (name == "make_bplsd")  # LSD's answers vary between runs.


@pytest.mark.parametrize(
    ("make", "package"),
    [
        (adapters.make_qbaton, "qbaton"),
        (adapters.make_bp, "ldpc"),
        (adapters.make_bposd0, "ldpc"),
        (adapters.make_relay_bp, "relay_bp"),
        (adapters.make_pymatching, "pymatching"),
        (adapters.make_tesseract, "tesseract_decoder"),
    ],
)
def test_the_surface_of_every_adapter(make, package, monkeypatch):
    pytest.importorskip(package, reason="it has no wheel for this Python")
    dem = stim.DetectorErrorModel(REP3.replace("D1\n", "D1 L1 L1\n", 1))
    adapter = make(dem)
    flips = adapter.decode_batch(np.array([[1, 0], [1, 1], [0, 0]], bool))
    assert (flips.dtype, flips.tolist()) == (bool, [[1, 0], [0, 0], [0, 0]])
    assert adapter.decode_batch(np.zeros((0, 2), bool)).shape == (0, 2)
    assert adapter.dem is dem
    assert adapter.tie_break in validation.APPROVED_TIE_BREAKS
    assert json.dumps(adapter.config)
    with pytest.raises(ValueError, match=r"shape \(shots, 2\)"):
        adapter.decode_batch([[1, 0, 0]])
    for value in -1, 2, 0.5, np.nan:
        with pytest.raises(ValueError, match=rf"shots\[1, 0\] is {value}"):
            adapter.decode_batch([[1, 0], [value, 1]])
    if package != "qbaton":
        monkeypatch.setitem(sys.modules, package, None)
        with pytest.raises(ImportError, match=r"install qbaton with its `.*` extra"):
            make(dem)


def test_pymatching_needs_the_same_model_decomposed():
    pytest.importorskip("pymatching", reason="it has no wheel for this Python")
    dem = surface_code(3)
    with pytest.raises(ValueError, match="decompose_errors=True"):
        adapters.make_pymatching(dem)
    with pytest.raises(ValueError, match="not the same model"):
        adapters.make_pymatching(dem, surface_code(3, 0.001, decompose=True))
    events, actual = sample(dem, 2000)
    adapter = adapters.make_pymatching(dem, surface_code(3, decompose=True))
    assert (adapter.decode_batch(events) != actual).sum() < actual.sum() / 4


def test_correlated_matching_fails_less_often():
    pytest.importorskip("pymatching", reason="it has no wheel for this Python")
    dem = surface_code(5, 0.005, decompose=True)
    events, actual = sample(dem, 20_000)
    plain, correlated = (
        (adapters.make_pymatching(dem, enable_correlations=on).decode_batch(events) != actual).sum()
        for on in (False, True)
    )
    assert correlated < 0.95 * plain
