"""How a model's rounds are found, given and refused, and when preset auto takes windows."""

import pickle

import numpy as np
import pytest
import stim
from long_models import COLOR, REPETITION, SURFACE, bicycle, generated, ladder, without_coordinates

import qbaton
from qbaton import circuits, codes
from support import run_program


def rounds_found(dem, **options):
    return qbaton.from_dem(dem, window=4, algorithm="bp", **options).detector_rounds()


def ranked_coordinate(dem, axis):
    times = [point[axis] for point in dem.get_detector_coordinates().values()]
    return np.unique(times, return_inverse=True)[1]


@pytest.mark.parametrize(
    ("dem", "axis"),
    [
        (generated(SURFACE, 9), 2),
        (generated(SURFACE, 1, distance=9), 2),
        (generated("surface_code:unrotated_memory_x", 9), 2),
        (generated(REPETITION, 3, distance=25), 1),
        (generated(COLOR, 9), 2),
        (bicycle(7), 2),
        (bicycle(7, "all"), 2),
    ],
    ids=range(7),
)
def test_rounds_follow_the_coordinate_that_is_time(dem, axis):
    np.testing.assert_array_equal(rounds_found(dem), ranked_coordinate(dem, axis))


@pytest.mark.parametrize(
    "dem", [bicycle(7), bicycle(7, "all"), generated(REPETITION, 9)], ids=range(3)
)
def test_rounds_follow_the_structure_if_coordinates_are_missing_or_useless(dem):
    expected = rounds_found(dem)
    bare = without_coordinates(dem)
    numbered = "\n".join(f"detector({3 * k}) D{k}" for k in range(dem.num_detectors))
    np.testing.assert_array_equal(rounds_found(bare), expected)
    if dem.num_detectors > 100:
        indexed = bare + stim.DetectorErrorModel(numbered)
        np.testing.assert_array_equal(rounds_found(indexed), expected)


def test_a_circuit_without_coordinates_has_its_rounds():
    dem = circuits.tridec_circuit(0.001, rounds=9).detector_error_model()
    np.testing.assert_array_equal(rounds_found(dem), np.arange(360) // 36)


def test_the_user_can_give_rounds_in_any_order_of_detectors():
    checks, priors, observables = ladder(12)
    order = np.concatenate([np.arange(0, 24, 2), np.arange(1, 24, 2)])
    plain = qbaton.from_matrices(checks, priors, observables, window=4, round_size=2)
    given = {"window": 4, "detector_rounds": 10 * (order // 2) + 5}
    shuffled = qbaton.from_matrices(checks[order], priors, observables, **given)
    shuffled = pickle.loads(pickle.dumps(shuffled))
    np.testing.assert_array_equal(shuffled.detector_rounds(), order // 2)
    shots, _ = plain.sample(200, seed=1)
    np.testing.assert_array_equal(
        shuffled.decode_detailed(shots[:, order], errors=True).errors,
        plain.decode_detailed(shots, errors=True).errors,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"commit": 2}, "commit needs the option window"),
        ({"commit": 2, "preset": "auto"}, "commit needs the option window"),
        ({"round_size": 2}, "round_size needs the option window"),
        ({"window": 1}, r"window \(1\) must be more than commit \(1\)"),
        ({"window": 4, "commit": 4}, r"window \(4\) must be more than commit \(4\)"),
        ({"window": 4, "commit": 3, "round_size": 1}, "reaches 2 rounds past its first"),
        ({"window": 4, "detector_rounds": [0, 1]}, "has 2 numbers, but the model has 24 detectors"),
        ({"window": 4, "detector_rounds": [-1] * 24}, "column 0 is -1"),
        ({"window": 4, "detector_rounds": [0] * 24, "round_size": 2}, "give one of them"),
        ({"window": 4, "explicit_gammas": np.zeros((1, 58))}, "use gamma_dist_interval"),
    ],
)
def test_bad_windows_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        qbaton.from_matrices(*ladder(12), **options)


def test_the_program_takes_windows_and_rounds(tmp_path):
    dem = without_coordinates(generated(SURFACE, 12))
    rounds = ranked_coordinate(generated(SURFACE, 12), 2)
    dem.to_file(tmp_path / "model.dem")
    (tmp_path / "rounds.txt").write_text("\r\n".join(map(str, rounds)))
    decoder = qbaton.from_dem(dem, window=5, commit=2, detector_rounds=rounds)
    shots, _ = decoder.sample(100, seed=1, bit_packed=True)
    flags = ["--dem", tmp_path / "model.dem", "--window", 5, "--commit", 2]
    flags += ["--detector_rounds", tmp_path / "rounds.txt"]
    formats = ["--in_format", "b8", "--out_format", "b8"]
    predicted = run_program("predict", *flags, *formats, stdin=shots.tobytes())
    assert predicted.stdout == decoder.decode_batch(shots, True, True).tobytes(), predicted.stderr
    assert b"rounds: 13, in windows of 5 that commit 2" in run_program("info", *flags).stdout


def auto_window(dem, **options):
    return qbaton.from_dem(dem, preset="auto", backend="cpu", **options).window


def test_auto_takes_windows_for_long_memories():
    decoder = qbaton.from_dem(generated(SURFACE, 40), preset="auto")
    assert (decoder.window, decoder.commit) == (12, 8)
    assert decoder.recipe.endswith("in windows of 12 rounds that commit 8")
    assert auto_window(bicycle(24)) == 12
    assert auto_window(bicycle(23)) is None
    assert auto_window(bicycle(24), window=0) is None
    assert auto_window(bicycle(12), window=6) == 6


def test_auto_widens_its_windows_with_the_distance():
    assert auto_window(generated(REPETITION, 200, distance=21)) == 60
    assert auto_window(generated(REPETITION, 100, distance=21)) is None


def test_auto_takes_no_windows_where_the_distance_lies_along_them():
    chain = np.eye(200, 201) + np.eye(200, 201, 1)
    for observable in np.eye(1, 201), np.ones((1, 201)):
        assert qbaton.from_matrices(chain, 0.3, observable, preset="auto").window is None
    checks, priors, _ = ladder(60)
    crossing = [checks[:60].any(axis=0) & checks[60:].any(axis=0)]
    assert qbaton.from_matrices(checks, priors, crossing, preset="auto").window is None
    toric = codes.hypergraph_product(np.eye(30) + np.roll(np.eye(30), 1, axis=1))
    assert auto_window(toric.code_capacity(0.05)) is None
