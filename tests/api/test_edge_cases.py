"""Small inputs of the kinds that break decoders, on every back end and in every precision."""

import functools

import numpy as np
import pytest
import scipy.sparse

import qbaton
from support import REP3, assert_same_bits, everything


@pytest.fixture
def from_dem(backend, precision):
    return functools.partial(qbaton.from_dem, backend=backend, precision=precision)


@pytest.fixture
def from_rows(backend, precision):
    def make(*rows, **options):
        checks = [[int(digit) for digit in row] for row in rows]
        return qbaton.from_matrices(checks, 0.1, backend=backend, precision=precision, **options)

    return make


@pytest.mark.parametrize("order", [1, -1])
def test_equal_detectors_with_different_observables_stay_apart(from_dem, order):
    dem = "\n".join(["error(0.02) D0 D1 L0", "error(0.2) D0 D1"][::order])
    assert from_dem(dem).decode([1, 1]).tolist() == [0]


def test_targets_cancel_across_separators(from_dem):
    decoder = from_dem("error(0.1) D0 D1 L0 ^ D1 D2 L0 L1")
    assert decoder.decode_batch([[1, 0, 1]], bit_packed_predictions=True).tolist() == [[0x02]]


def test_hyperedge(from_dem):
    assert from_dem("error(0.1) D0 D1 D2 L0").decode([1, 1, 1]).tolist() == [1]


def test_estimates_use_the_users_error_indices(from_dem):
    decoder = from_dem("error(0) D0\nerror(0.1) D1\nerror(0.1) D1\nerror(0.1) D0")
    results = decoder.decode_detailed([[1, 0], [0, 1]], errors=True, posteriors=True)
    assert results.errors.tolist() == [[0, 0, 0, 1], [0, 1, 0, 0]]
    np.testing.assert_array_equal(results.posteriors <= 0, results.errors)
    np.testing.assert_allclose(results.weight, np.log([0.9 / 0.1, 0.82 / 0.18]), atol=1e-6)


def test_certain_error(from_dem):
    results = from_dem("error(1) D0 L0\nerror(0.1) D0").decode_detailed([[1], [0]], errors=True)
    assert results.observables.tolist() == [[1], [1]]
    assert results.errors.tolist() == [[1, 0], [1, 1]]


def test_likely_errors_explain_an_empty_shot(from_dem):
    decoder = from_dem("error(0.9) D0 L0\nerror(0.8) D0")
    results = decoder.decode_detailed([[0], [1]], errors=True, posteriors=True)
    assert results.errors.tolist() == [[1, 1], [1, 0]]
    assert results.observables.tolist() == [[1], [1]]
    np.testing.assert_array_equal(results.posteriors[0] < 0, [True, True])


def test_undetectable_errors_are_predicted_only_if_likely(from_dem):
    dem = "error(0.4) L0\nerror(0.6) L1\nerror(0.6) L2\nerror(0.6) L2\nerror(0.5) L3\nerror(0.1) D0"
    assert from_dem(dem).decode([0]).tolist() == [0, 1, 0, 0]


def test_errors_of_probability_one_half(from_dem):
    decoder = from_dem("error(0.5) D0 D1 L0\nerror(0.1) D0\nerror(0.1) D1")
    assert decoder.decode_batch([[0, 0], [1, 1]]).tolist() == [[0], [1]]


@pytest.mark.parametrize("p", [5e-324, 1e-30, 1e-9, 0.49])
def test_extreme_priors(from_dem, p):
    results = from_dem(REP3.replace("0.1", str(p))).decode_detailed([[1, 0], [1, 1], [0, 1]])
    assert results.observables.tolist() == [[1], [0], [0]]
    assert results.converged.all()


def test_check_of_degree_one(from_rows):
    decoder = from_rows("100", "110", "011")
    results = decoder.decode_detailed([[1, 0, 0]], errors=True, posteriors=True)
    assert results.errors.tolist() == [[1, 1, 1]]
    assert np.isfinite(results.posteriors).all()


def test_no_errors_at_all(from_dem):
    results = from_dem("detector D1\nlogical_observable L0").decode_detailed([[0, 0], [0, 1]])
    assert results.observables.tolist() == [[0], [0]]
    assert results.converged.tolist() == [True, False]


def test_empty_model(from_dem):
    results = from_dem("").decode_detailed(np.zeros((3, 0)), errors=True, posteriors=True)
    assert results.observables.shape == results.errors.shape == results.posteriors.shape == (3, 0)
    assert results.converged.all()


def test_twin_columns(from_rows):
    assert from_rows("111", "111", "011").decode([1, 1, 0]).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("rows", "shot"), [(("110", "011"), [1, 0]), (("111", "111", "011"), [1, 1, 0])]
)
@pytest.mark.parametrize("precision", ["fixed"])
def test_osd_order_above_the_free_columns(from_rows, rows, shot):
    # With one iteration and strongly scaled-down messages BP flips nothing, so OSD gets the shot.
    decoder = from_rows(*rows, algorithm="bposd", osd_order=10, max_iter=1, alpha=0.1)
    results = decoder.decode_detailed([shot], errors=True)
    assert (results.solutions.tolist(), results.converged.tolist()) == ([0], [True])
    assert results.errors.tolist() == [[1, 0, 0]]


def test_dirty_padding(from_dem):
    shots = np.array([[0x01], [0xFD]], np.uint8)
    assert from_dem(REP3).decode_batch(shots, True, True).tolist() == [[0x01], [0x01]]


def test_array_layout_does_not_matter(from_dem):
    decoder = from_dem("repeat 20 {\nerror(0.1) D0 D1 L0\nshift_detectors 1\n}\nerror(0.1) D0")
    shots = np.random.default_rng(0).integers(0, 2, (12, 21), np.uint8)
    expected = decoder.decode_batch(shots)
    assert 0 < expected.sum() < len(shots)
    layouts = [np.asfortranarray, lambda a: np.repeat(a, 2, axis=1)[:, ::2], scipy.sparse.csr_array]
    for layout in [*layouts, lambda a: a[::-1].copy()[::-1]]:
        np.testing.assert_array_equal(decoder.decode_batch(layout(shots)), expected)
        packed = layout(np.packbits(shots, axis=1, bitorder="little"))
        np.testing.assert_array_equal(decoder.decode_batch(packed, True), expected)


def test_matrix_layout_does_not_matter(backend):
    def results(checks, priors, observables):
        decoder = qbaton.from_matrices(checks, priors, observables, backend=backend)
        return everything(decoder, [[0, 1], [1, 0], [1, 1]])

    given = np.array([[1, 1, 0], [0, 1, 1]]), np.array([0.1, 0.02, 0.3]), np.array([[1, 0, 0]])
    expected = results(*given)
    for layout in np.asfortranarray, lambda a: np.repeat(a[..., ::-1], 2, axis=-1)[..., ::-2]:
        assert_same_bits(results(*map(layout, given)), expected)


def test_unsolvable_shot_is_flagged(from_dem):
    results = from_dem("error(0.1) D0 D1 L0", num_sets=7).decode_detailed([[1, 0], [1, 1]])
    assert results.converged.tolist() == [False, True]
    assert (results.legs[0], results.iterations[0]) == (8, 80 + 7 * 60)


def test_empty_batch(from_dem, monkeypatch, capfd):
    decoder = from_dem(REP3)
    monkeypatch.setenv("SIMULATOR_LOG_LAUNCHES", "1")
    assert decoder.decode_batch(np.zeros((0, 1), np.uint8), True, True).shape == (0, 1)
    assert "launch" not in capfd.readouterr().err
    decoder.decode([1, 0])
    assert ("launch" in capfd.readouterr().err) == ("Simulated" in decoder.device_name)


def test_ties_have_one_answer(from_dem, backend, precision):
    dem = "error(0.1) D0 L0\nerror(0.1) D0"
    alone = qbaton.from_dem(dem, backend="reference", precision=precision).decode([1])
    for threads in (1, 3) if backend == "cpu" else (0,):
        decoder = from_dem(dem, threads=threads)
        for size in (2, 7, 64):
            assert (decoder.decode_batch(np.ones((size, 1))) == alone).all()


def test_many_observables(from_dem):
    decoder = from_dem("".join(f"error(0.1) D{k} L{k} L200\n" for k in range(130)))
    shots = np.random.default_rng(0).integers(0, 2, (9, 130))
    predictions = decoder.decode_batch(shots)
    np.testing.assert_array_equal(predictions[:, :130], shots)
    np.testing.assert_array_equal(predictions[:, 200], shots.sum(axis=1) % 2)


@pytest.mark.real_gpu
def test_detectors_times_errors_above_two_to_the_31(from_dem):
    dem = "error(0.01) D0 L0\nrepeat 69999 {\nerror(0.01) D0 D1\nshift_detectors 1\n}"
    shots = np.zeros((2, 70_000), np.uint8)
    shots[0, 0] = shots[1, -2:] = 1
    results = from_dem(dem).decode_detailed(shots, errors=True)
    assert results.observables.tolist() == [[1], [0]]
    assert np.argwhere(results.errors).tolist() == [[0, 0], [1, 69_999]]


def test_many_coin_flips_leave_the_other_priors_distinct(from_dem):
    dem = REP3.replace("0.1", "1e-9", 1) + "".join(f"error(0.5) D{k}\n" for k in range(2, 9))
    assert from_dem(dem).decode([1] + [0] * 8).tolist() == [0]


def test_many_impossible_errors_leave_the_other_priors_distinct(from_dem):
    dem = "error(0.05) D0 L0\nerror(0.1) D0\nerror(0.1) D1 L0\nerror(0.05) D1\n"
    dem += "".join(f"error(1e-200) D{k}\n" for k in range(2, 9))
    results = from_dem(dem, stop_nconv=1).decode_detailed(np.eye(2, 9))
    assert (results.observables.tolist(), results.legs.tolist()) == ([[0], [1]], [1, 1])
