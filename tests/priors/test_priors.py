"""Shots that bring their own priors."""

import itertools
import math

import numpy as np
import pytest
import scipy.sparse

import qbaton
from same_bits import small_matrices
from support import REP3, assert_same_bits, bb72, everything, matrices, sample

BRIEF = {"pre_iter": 4, "num_sets": 3, "set_max_iter": 3, "stop_nconv": 2}
OPTIONS = {
    "relay": BRIEF,
    "relay and osd": BRIEF | {"osd_method": "osd_cs"},
    "bp": {"algorithm": "bp", "max_iter": 4, "alpha": 0},
    "bposd": {"algorithm": "bposd", "max_iter": 2, "osd_ranking": "average"},
}
# Rare errors, likely ones and a mix of both each get another size of message step.
RANGES = [(1e-3, 0.2), (1e-9, 1e-5), (0.3, 0.499), (1e-40, 1e-30), (1e-6, 0.49)]


def unmerged_case(count):
    checks, _, flips, shots = small_matrices()
    rng = np.random.default_rng(2)
    ranges = np.log([RANGES[k % len(RANGES)] for k in range(count)])
    rows = np.exp(rng.uniform(ranges[:, :1], ranges[:, 1:], (count, checks.shape[1])))
    return checks, flips, np.resize(shots, (count, len(checks))), rows


def merged_case(count):
    """Errors merge, some flip no detector, and both the model and the shots use every extreme."""
    checks, _, flips, _ = small_matrices()
    rng = np.random.default_rng(3)
    columns = np.concatenate([np.arange(90), rng.integers(0, 12, 30)])
    checks, flips = checks[:, columns], flips[:, columns]
    checks[:, 60:63] = 0
    values = [0, 0.5, 1, 0.9, 0.02, 0.03, 0.01, 0.01, 0.004]
    usual = rng.choice(values, 120)
    rows = np.where(rng.random((count, 120)) < 0.3, rng.choice(values, (count, 120)), usual)
    happened = rng.random(rows.shape) < rows
    return (checks, usual, flips), happened @ checks.T.astype(int) % 2, rows


def sparse_changes(rows, usual):
    shots, errors = np.nonzero(rows != usual)
    return scipy.sparse.coo_array((rows[shots, errors], (shots, errors)), shape=rows.shape)


@pytest.mark.parametrize("name", OPTIONS)
def test_a_shot_gets_the_answer_of_a_decoder_built_with_its_priors(precision, name):
    checks, flips, shots, rows = unmerged_case(15)
    rows[5] = 1 / (1 + math.exp(8))  # This LLR lies on the boundary between two steps.
    options = {"backend": "reference", "precision": precision} | OPTIONS[name]
    # Errors that the model rules out, or takes for granted, are like any other to a shot.
    decoder = qbaton.from_matrices(checks, np.resize([0.1, 0, 1, 0.7], 90), flips, **options)
    results = everything(decoder, shots, rows)
    for k, row in enumerate(rows):
        expected = everything(qbaton.from_matrices(checks, row, flips, **options), shots[k : k + 1])
        assert_same_bits({field: array[k : k + 1] for field, array in results.items()}, expected)


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("instruction_set", ["portable", "sse4.1", "avx2", "auto"])
def test_the_cpu_equals_the_reference(precision, name, instruction_set):
    model, shots, rows = merged_case(150)
    options = {"precision": precision} | OPTIONS[name]
    expected = everything(qbaton.from_matrices(*model, backend="reference", **options), shots, rows)
    cpu = qbaton.from_matrices(*model, backend="cpu", instruction_set=instruction_set, **options)
    assert_same_bits(everything(cpu, shots, rows), expected)
    assert_same_bits(everything(cpu, shots, sparse_changes(rows, model[1])), expected)
    assert_same_bits(everything(cpu, shots[:1], rows[:1]), {k: v[:1] for k, v in expected.items()})


@pytest.mark.parametrize("shape", ["tiled=0", "tiled=1,launch_iterations=5"])
def test_a_gpu_equals_the_reference(gpu_backend, simulated, precision, shape, monkeypatch):
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", shape)
    count = 15 if simulated else 3000
    model, shots, rows = merged_case(count)
    rows[::3, :90] = unmerged_case(len(rows[::3]))[3]
    rows[4] = 1 / (1 + math.exp(8))
    for name in ["relay and osd"] if simulated else OPTIONS:
        options = {"precision": precision} | OPTIONS[name]
        gpu, reference = (
            qbaton.from_matrices(*model, backend=b, **options) for b in (gpu_backend, "reference")
        )
        expected = everything(reference, shots, rows)
        assert_same_bits(everything(gpu, shots, rows), expected)
        assert_same_bits(everything(gpu, shots, sparse_changes(rows, model[1])), expected)


@pytest.mark.real_gpu
@pytest.mark.parametrize(("precision", "shape"), [("fixed", "tiled=0"), ("float32", "tiled=1")])
def test_a_gpus_logarithms_round_as_the_hosts_do(gpu_backend, precision, shape, monkeypatch):
    """Among 5e7 priors some lie too near a boundary for the GPU to round, and a few shots have so
    many on a boundary that the host weighs their batch."""
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", shape)
    usual = matrices(bb72())[1]
    shots, _ = sample(bb72(), 30_000)
    rows = usual * np.random.default_rng(0).uniform(0.2, 3, (len(shots), len(usual)))
    rows[1000:1020] = 1 / (1 + math.exp(4))
    gpu, cpu = (
        qbaton.from_dem(bb72(), backend=b, precision=precision, num_sets=3)
        for b in (gpu_backend, "cpu")
    )
    actual, expected = (vars(d.decode_detailed(shots, priors=rows)) for d in (gpu, cpu))
    assert_same_bits(*({k: v for k, v in r.items() if v is not None} for r in (actual, expected)))


@pytest.mark.gpu
@pytest.mark.cuda
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_priors_on_the_gpu(library, precision, dtype):
    to_gpu, to_host = library
    model, shots, rows = merged_case(7)
    rows = rows.astype(dtype)
    decoder = qbaton.from_matrices(*model, backend="cuda", precision=precision, **BRIEF)
    expected = everything(decoder, shots, rows)
    for priors in to_gpu(rows), rows, sparse_changes(rows, model[1]):
        results = {k: to_host(v) for k, v in everything(decoder, to_gpu(shots), priors).items()}
        assert_same_bits({k: v.view(expected[k].dtype) for k, v in results.items()}, expected)
    rows[5, 77] = rows[6, 3] = np.nan
    with pytest.raises(ValueError, match="shot 5 gives error 77 the value nan"):
        decoder.decode_batch(to_gpu(shots), priors=to_gpu(rows))
    with pytest.raises(ValueError, match="priors are on a GPU but the shots are not"):
        decoder.decode_batch(shots, priors=to_gpu(rows))


@pytest.mark.gpu
@pytest.mark.cuda
def test_whole_llrs_which_a_gpu_cannot_round(library):
    """All 17,000 priors lie on a rounding boundary, which is more than the GPU can list."""
    to_gpu, to_host = library
    checks = scipy.sparse.eye_array(1700, dtype=int)
    rows = 1 / (1 + np.exp(np.random.default_rng(0).integers(1, 9, (10, 1700))))
    shots = np.eye(10, 1700, dtype=np.uint8)
    gpu, cpu = (
        qbaton.from_matrices(checks, 0.1, algorithm="bp", backend=b) for b in ("cuda", "cpu")
    )
    expected = everything(cpu, shots, rows)
    assert_same_bits(everything(gpu, shots, rows), expected)
    results = gpu.decode_detailed(to_gpu(shots), priors=to_gpu(rows))
    np.testing.assert_array_equal(to_host(results.weight), expected["weight"])


def test_the_estimate_is_a_possible_pattern_with_the_weight_given(precision):
    (checks, usual, flips), shots, rows = merged_case(60)
    decoder = qbaton.from_matrices(checks, usual, flips, "bposd", "cpu", precision)
    results = decoder.decode_detailed(shots, priors=rows, errors=True, posteriors=True)
    errors = results.errors.astype(int)
    assert results.converged.all()
    np.testing.assert_array_equal(errors @ checks.T % 2, shots)
    np.testing.assert_array_equal(errors @ flips.T % 2, results.observables)
    assert not errors[rows == 0].any()
    assert errors[rows == 1].all()
    symptoms = np.unique(np.vstack([checks, flips]), axis=1, return_inverse=True)[1].ravel()
    for k, row in enumerate(rows):
        changed = np.flatnonzero(errors[k] != (row > 0.5))
        biases = [np.prod(np.abs(1 - 2 * row[symptoms == symptoms[e]])) for e in changed]
        assert results.weight[k] == pytest.approx(2 * np.arctanh(biases).sum(), abs=1e-4)
    undetectable = rows[:, 60:63]
    with np.errstate(divide="ignore"):
        llrs = np.log(1 - undetectable) - np.log(undetectable)
    np.testing.assert_allclose(results.posteriors[:, 60:63], llrs, atol=1e-12)


def test_every_erasure_pattern_of_a_repetition_code():
    decoder = qbaton.from_matrices([[1, 1, 0], [0, 1, 1]], 0, backend="cpu")
    for erased in itertools.combinations(range(3), 2):
        priors = np.zeros(3)
        priors[list(erased)] = 0.5
        for happened in [(1, 0), (0, 1), (1, 1)]:
            errors = np.zeros(3, int)
            errors[list(erased)] = happened
            shot = errors[:2] ^ errors[1:]
            np.testing.assert_array_equal(decoder.decode(shot, priors=priors), errors)


@pytest.mark.parametrize("name", OPTIONS)
def test_an_impossible_error_explains_nothing(backend, name):
    decoder = qbaton.from_dem(REP3, backend=backend, **OPTIONS[name])
    results = decoder.decode_detailed([[1, 0]] * 2, priors=[[0, 0.1, 0], [0.1, 0, 0]])
    assert results.converged.tolist() == [False, True]
    assert results.solutions[0] == 0


def test_osd_solves_every_pure_erasure_with_erased_errors_alone():
    checks, _, flips = matrices(bb72())
    rng = np.random.default_rng(4)
    erased = rng.random((200, checks.shape[1])) < 0.11
    shots = (erased & (rng.random(erased.shape) < 0.5)) @ checks.T.astype(int) % 2
    decoder = qbaton.from_matrices(checks, 0, flips, backend="cpu", num_sets=2, osd_method="osd_cs")
    results = decoder.decode_detailed(shots, priors=erased / 2, errors=True)
    assert (results.solutions == 0).any()
    assert results.converged.all()
    assert not results.errors[~erased].any()


def test_the_gap_is_by_the_shots_priors():
    decoder = qbaton.from_dem(REP3, backend="cpu", stopping_criterion="all", num_sets=40)
    results = decoder.decode_detailed([[1, 0]], priors=[[0.1, 0.24, 0.24]])
    assert results.gap[0] == pytest.approx(2 * math.log(0.76 / 0.24) - math.log(9), abs=1e-5)


def test_priors_last_for_their_shot_alone(backend):
    decoder = qbaton.from_dem(REP3, backend=backend, num_sets=2)
    changes = scipy.sparse.csr_array(([0.0], ([1], [0])), shape=(3, 3))
    assert decoder.decode_batch([[1, 0]] * 3, priors=changes).tolist() == [[1], [0], [1]]
    assert decoder.decode([1, 0], priors=changes[[1]]).tolist() == [0]
    assert decoder.decode([1, 0]).tolist() == [1]
    assert decoder.decode([1, 0], priors=scipy.sparse.csr_array((1, 3))).tolist() == [1]
    assert decoder.decode_batch([], priors=[]).shape == (0, 1)


@pytest.mark.parametrize("form", [np.asarray, np.float32, scipy.sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, -0.25, 1.5, np.inf])
def test_a_value_that_is_no_probability_is_named(form, value):
    decoder = qbaton.from_dem(REP3, backend="cpu")
    priors = np.full((5, 3), 0.1)
    priors[3, 2] = value
    with pytest.raises(ValueError, match=f"shot 3 gives error 2 the value {value}, but a prob"):
        decoder.decode_batch(np.zeros((5, 2)), priors=form(priors))


@pytest.mark.parametrize(
    ("priors", "cause"),
    [
        ([0.1] * 3, r"shape \(2, 3\).* not \(3,\); to give all shots the same priors"),
        (0.1, r"shape \(2, 3\).* not \(\)"),
        (np.zeros((3, 2)), r"not \(3, 2\)"),
        (scipy.sparse.csr_array((2, 4)), r"not \(2, 4\)"),
        ([[0.1] * 3, [0.1]], "priors must have rows of one length"),
        (
            scipy.sparse.coo_array(([0.5, 0.5], ([1, 1], [2, 2])), shape=(2, 3)),
            "shot 1 has 2 entries for error 2",
        ),
    ],
    ids=range(6),
)
def test_a_wrong_shape_is_refused(priors, cause):
    with pytest.raises(ValueError, match=cause):
        qbaton.from_dem(REP3, backend="cpu").decode_batch(np.zeros((2, 2)), priors=priors)


def test_unsorted_sparse_rows_are_taken_and_left_as_they_were():
    priors = scipy.sparse.csr_array(([0.4, 0.001], [2, 0], [0, 2]), shape=(1, 3))
    assert qbaton.from_dem(REP3, backend="cpu").decode([1, 0], priors=priors).tolist() == [0]
    assert priors.indices.tolist() == [2, 0]


@pytest.mark.gpu
@pytest.mark.cuda
@pytest.mark.real_gpu
@pytest.mark.parametrize("shape", ["tiled=0", "tiled=1,launch_iterations=5"])
def test_sample_for_the_sanitizers_with_priors(shape, monkeypatch):
    """`scripts/test-gpu` runs this under compute-sanitizer. The self-test refills the lanes."""
    monkeypatch.setenv("QBATON_KERNEL_SHAPE", shape)
    model, shots, rows = merged_case(9)
    gpu, reference = (
        qbaton.from_matrices(*model, backend=name, **OPTIONS["relay and osd"])
        for name in ("cuda", "reference")
    )
    expected = everything(reference, shots, rows)
    assert_same_bits(everything(gpu, shots, rows), expected)
    assert_same_bits(everything(gpu, shots, sparse_changes(rows, model[1])), expected)
