"""What preset auto answers: the likeliest class where that is known, and always a valid pattern."""

import itertools

import numpy as np
import pytest
import stim
from auto_models import (
    HAMMING,
    LIGHT_SETS,
    MODELS,
    auto,
    chain,
    class_odds,
    color_circuit,
    index_of,
    large_whole,
    light_set,
    toric,
)

import qbaton
from qbaton import adapters, codes
from same_bits import random_case, small_matrices
from support import everything, matrices, sample, surface_code


@pytest.mark.parametrize(
    "model",
    [
        lambda: (HAMMING, np.full(7, 0.05), np.ones((1, 7), int)),
        lambda: matrices(color_circuit(3, 0.001)),
        lambda: matrices(surface_code(3, 0.001, rounds=2)),
    ],
    ids=["Steane", "color", "surface"],
)
def test_each_single_fault_gets_the_likeliest_class(model):
    checks, priors, observables = model()
    odds = class_odds(checks, priors, observables)[index_of(checks.T)]
    results = auto((checks, priors, observables)).decode_detailed(checks.T)
    chosen = odds[np.arange(len(odds)), index_of(results.observables)]
    assert (chosen >= 0.999 * odds.max(axis=1)).all()
    assert not results.iterations.any()
    exact_gaps = np.log(odds.max(axis=1) / odds.min(axis=1))
    close = exact_gaps < 2
    np.testing.assert_allclose(results.gap[close], exact_gaps[close], atol=0.3)


def test_a_distance_three_product_corrects_every_single_fault():
    checks, priors, observables = matrices(codes.hypergraph_product(HAMMING).code_capacity(0.05))
    predicted = auto((checks, priors, observables)).decode_batch(checks.T)
    np.testing.assert_array_equal(predicted, observables.T)


@pytest.mark.parametrize(
    ("lines", "flip"),
    [
        (["error(0.47) D0 L0", "error(0.44) D0", "error(1e-9) D1"], 1),
        (["error(0.12) D0 L0", *(f"error(0.25) {d}" for d in ("D0 D1", "D1", "D0 D2", "D2"))], 0),
    ],
    ids=["priors closer than a step", "two paths outweigh the lightest error"],
)
def test_the_order_of_lines_does_not_decide(lines, flip):
    for order in itertools.permutations(lines):
        decoder = auto("\n".join(order))
        assert decoder.decode(np.arange(decoder.num_detectors) == 0).tolist() == [flip]


def test_a_chain_is_corrected_up_to_half_its_length():
    checks, priors, observables = chain(51, 0.001)
    runs = [
        (start, start + length) for length in range(1, 26) for start in range(0, 52 - length, 5)
    ]
    errors = np.array([[start <= k < end for k in range(51)] for start, end in runs], int)
    predicted = auto((checks, priors, observables)).decode_batch(errors @ checks.T % 2)
    np.testing.assert_array_equal(predicted, errors @ observables.T)


@pytest.mark.parametrize(
    "model", [lambda: toric(4, 0.08), lambda: color_circuit(3, 0.01)], ids=["toric", "color"]
)
def test_the_failure_rate_is_near_that_of_maximum_likelihood(model):
    """On the toric code, a contest that did not vote on ties would fail 1.09 times as often."""
    checks, priors, observables = matrices(model())
    events, _ = sample(model(), 4000)
    odds = class_odds(checks, priors, observables)[index_of(events)]
    chances = odds / odds.sum(axis=1, keepdims=True)
    ours = chances[np.arange(len(odds)), index_of(auto(model()).decode_batch(events))]
    assert (1 - ours).sum() <= 1.06 * (1 - chances.max(axis=1)).sum()


@pytest.mark.parametrize("size", [12, 18])
def test_the_toric_code_is_decoded_as_well_as_by_matching(size):
    pytest.importorskip("pymatching")
    dem = toric(size, 0.08)
    events, actual = sample(dem, 600)
    ours, theirs = (
        (decoder.decode_batch(events) != actual).any(axis=1).sum()
        for decoder in (auto(dem), adapters.make_pymatching(dem, dem))
    )
    assert 10 < ours <= 1.1 * theirs


def assert_valid(results, shots, checks, observables):
    assert results["converged"].all()
    np.testing.assert_array_equal(results["errors"] @ checks.T.astype(int) % 2, shots)
    np.testing.assert_array_equal(
        results["errors"] @ observables.T.astype(int) % 2, results["observables"]
    )


@pytest.mark.parametrize("confidence", ["quick", "thorough"])
@pytest.mark.parametrize("name", MODELS)
def test_all_results_describe_one_valid_pattern(name, confidence):
    model = MODELS[name]()
    checks, priors, observables = model if isinstance(model, tuple) else matrices(model)
    decoder = auto(model, confidence=confidence)
    shots, _ = decoder.sample(200, seed=1)
    results = everything(decoder, shots)
    assert_valid(results, shots, checks, observables)
    weights = results["errors"] @ np.log(1 / priors - 1)
    np.testing.assert_allclose(results["weight"], weights, atol=1e-3)
    assert (results["posteriors"][results["errors"] == 1] <= 0).all()
    assert (results["posteriors"][results["errors"] == 0] >= 0).all()
    assert np.isfinite(results["gap"]).all()
    np.testing.assert_array_equal(decoder.decode_batch(shots), results["observables"])
    without_errors = decoder.decode_detailed(shots, posteriors=True)
    np.testing.assert_array_equal(without_errors.posteriors, results["posteriors"])
    np.testing.assert_array_equal(decoder.decode_detailed(shots).gap, results["gap"])


def test_a_large_model_sends_close_calls_and_unsolved_shots_to_the_contest():
    dem = large_whole()
    checks, _, observables = matrices(dem)
    shots, _ = sample(dem, 120)
    shots[0] = checks[:, ::23].sum(axis=1) % 2  # Relay-BP cannot solve so heavy a shot.
    ours = everything(auto(dem, threads=2), shots)
    theirs = qbaton.from_dem(dem, preset="balanced", backend="cpu").decode_detailed(shots)
    assert_valid(ours, shots, checks, observables)
    assert not theirs.converged[0]
    easy = theirs.legs == 1
    assert easy.sum() > 40
    np.testing.assert_array_equal(ours["iterations"][easy], theirs.iterations[easy])
    # Screening stops at 10 solutions, so more show that a shot was contested.
    contested = ours["solutions"] > 10
    assert contested.any()
    assert not contested[theirs.legs < 3].any()


@pytest.mark.parametrize("name", LIGHT_SETS)
def test_light_sets_that_defeat_relay_bp_are_corrected(name):
    dem, shot, size = light_set(name)
    results = auto(dem).decode_detailed(shot, errors=True)
    assert results.converged[0]
    assert results.errors.sum() == size


def test_a_quiet_model_gives_only_its_heavy_shots_a_second_look():
    decoder = auto(large_whole(0.0002))
    results = decoder.decode_detailed(decoder.sample(4000, seed=1)[0], errors=True)
    faults, looked_again = results.errors.sum(axis=1), results.solutions > 1
    assert looked_again[faults > 7].all()
    assert 10 < looked_again.sum() < 120


@pytest.mark.parametrize("seed", range(0, 36, 3))
def test_just_the_shots_that_errors_can_cause_converge(seed):
    make, shots = random_case(seed, with_options=False)
    solvable = make(algorithm="bposd", osd_method="osd_0").decode_detailed(shots).converged
    results = make(preset="auto", backend="cpu").decode_detailed(shots)
    np.testing.assert_array_equal(results.converged, solvable)
    assert not results.gap[~solvable].any()


def test_certain_errors_and_idle_detectors_are_allowed_for():
    checks, priors, observables, shots = small_matrices()
    shots = np.delete(shots, np.s_[::8], axis=0)
    assert_valid(everything(auto((checks, priors, observables)), shots), shots, checks, observables)
    sparse = auto("error(1) D0 L0\nerror(0.1) D0 D5000\nerror(0.1) D5000 L0")
    shots = np.zeros((3, 5001), bool)
    shots[0, 0] = shots[1, [0, 5000]] = shots[2, [0, 7]] = True
    results = sparse.decode_detailed(shots)
    assert results.observables[:2].tolist() == [[1], [0]]
    assert results.converged.tolist() == [True, True, False]


@pytest.mark.parametrize("text", ["", "detector D1", "error(0.1) L0", "error(0.5) D0 L0"])
def test_a_model_with_nothing_to_decide(text):
    decoder = auto(text)
    results = decoder.decode_detailed(np.zeros((2, decoder.num_detectors), bool), errors=True)
    assert results.converged.all()
    assert np.isfinite(results.gap).all()
    assert not results.errors.any()


@pytest.mark.parametrize("name", ["toric", "halves", "color"])
def test_a_shots_own_priors_are_heeded(name):
    checks, priors, observables = matrices(MODELS[name]())
    errors = np.random.default_rng(0).random((60, len(priors))) < priors
    shots = errors @ checks.T.astype(int) % 2
    results = everything(auto(MODELS[name]()), shots, np.where(errors, 0.4, 0))
    assert_valid(results, shots, checks, observables)
    assert not results["errors"][~errors].any()
    assert np.isfinite(results["gap"]).all()


def test_the_gap_falls_as_a_chain_of_errors_grows():
    checks, priors, observables = chain(15, 0.01)
    errors = np.tri(8, 15, -1, dtype=int)
    gaps = auto((checks, priors, observables)).decode_detailed(errors @ checks.T % 2).gap
    assert (np.diff(gaps) < 0).all()


def test_the_gap_ranks_shots_even_where_all_passes_agree():
    dem = surface_code(5, 0.006, rounds=5)
    events, actual = sample(dem, 12_000)
    quick, thorough = (
        auto(dem, confidence=word, threads=2).decode_detailed(events)
        for word in ("quick", "thorough")
    )

    def share_left(results, among, discarded):
        failed = (results.observables != actual).any(axis=1)[among]
        ranked = failed[np.argsort(results.gap[among], kind="stable")]
        return ranked[round(discarded * len(ranked)) :].sum() / failed.sum()

    assert share_left(quick, quick.solutions <= 12, 0.25) < 0.35
    assert share_left(thorough, slice(None), 0.02) < share_left(quick, slice(None), 0.02) < 0.7


def test_a_single_fault_is_found_under_a_shots_own_priors():
    checks, priors, observables = matrices(color_circuit(3, 0.001))
    loopy = np.array([[1, 1, 0, 1], [1, 1, 1, 1], [1, 1, 1, 0], [1, 1, 0, 1]])
    for model in (checks, priors, observables), (loopy, np.array([1, 1, 50, 1]) / 1e3, loopy[2:3]):
        shots = model[0].T
        results = everything(auto(model), shots, np.tile(model[1], (len(shots), 1)))
        assert_valid(results, shots, model[0], model[2])
        assert (results["weight"] < np.log(1 / model[1] - 1) + 1e-3).all()
        assert (results["posteriors"][results["errors"] == 1] <= 0).all()


def test_the_likeliest_class_is_kept_among_many():
    lines = ["error(0.011) D0", *(f"error(0.001) D0 L{k}" for k in range(15))]
    lines += ["error(0.01) D0 L20", "error(0.1) D0 D1 L20", "error(0.1) D1"]
    assert np.flatnonzero(auto("\n".join(lines)).decode([1, 0])).tolist() == [20]


def test_erasures_do_not_make_a_coin_flip_look_sure():
    circuit = stim.Circuit(
        "HERALDED_ERASE(0.2) 0 1\nDETECTOR rec[-1]\nDETECTOR rec[-2]\nM 0 1\n"
        "DETECTOR rec[-1] rec[-2]\nOBSERVABLE_INCLUDE(0) rec[-1]"
    )
    decoder = qbaton.from_circuit(circuit, preset="auto", backend="cpu")
    assert decoder.decode_detailed([[1, 1, 0]]).gap[0] <= 3


def test_a_narrow_repetition_code_is_not_taken_for_two_bases():
    """Its middle error is the outer two side by side, but for the observable."""
    pymatching = pytest.importorskip("pymatching")
    dem = stim.Circuit.generated(
        "repetition_code:memory",
        distance=3,
        rounds=20,
        before_measure_flip_probability=0.05,
        before_round_data_depolarization=0.0006,
    ).detector_error_model()
    decoder = qbaton.from_dem(dem, preset="auto")
    events, flips = decoder.sample(20_000, seed=1)
    matched = (pymatching.Matching(dem).decode_batch(events) != flips).sum()
    assert (decoder.decode_batch(events) != flips).sum() < 1.1 * matched
