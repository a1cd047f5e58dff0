"""Decoding in windows, against a definition, against decoding whole, and across back ends."""

import itertools

import numpy as np
import pytest
import stim
from long_models import COLOR, SURFACE, bicycle, generated, ladder

import qbaton
from same_bits import assert_same_in_parts, compare_with_reference, maker
from support import assert_same_bits, everything, matrices, sample

BRIEF = {"pre_iter": 5, "set_max_iter": 4, "num_sets": 2}


def lightest(checks, priors, syndrome):
    """The likeliest errors that explain a syndrome, by trying all. Equal columns act as one."""
    columns, merged = np.unique(checks, axis=1, return_inverse=True)
    odds = np.bincount(merged.ravel(), priors / (1 - priors))
    patterns = np.array(list(itertools.product([0, 1], repeat=len(odds))))
    patterns = patterns[(patterns @ columns.T % 2 == syndrome).all(axis=1)]
    return patterns[np.argmax(patterns @ np.log(odds))][merged.ravel()]


def by_definition(checks, priors, shot):
    """Windows of 2 rounds of 2 detectors that commit 1, and a last window of 3."""
    first_rounds, errors = checks.argmax(axis=0) // 2, np.zeros(len(priors), int)
    last = len(checks) // 2 - 3
    for start in range(last + 1):
        end, committed = (start + 3, 3) if start == last else (start + 2, 1)
        inside = np.flatnonzero((first_rounds >= start) & (first_rounds < end))
        rows = slice(2 * start, 2 * end)
        found = lightest(checks[rows, inside], priors[inside], (shot + checks @ errors)[rows] % 2)
        errors[inside] ^= found * (first_rounds[inside] < start + committed)
    return errors


def test_windows_commit_their_lightest_solutions():
    checks, priors, _ = ladder(7)
    options = {"algorithm": "relay", "stopping_criterion": "all", "precision": "float64"}
    decoder = qbaton.from_matrices(checks, priors, window=2, commit=1, **options)
    shots, _ = decoder.sample(40, seed=1)
    expected = [by_definition(checks, priors, shot) for shot in shots]
    np.testing.assert_array_equal(decoder.decode_batch(shots), expected)
    whole = qbaton.from_matrices(checks, priors, **options).decode_batch(shots)
    assert (whole != expected).any()


DECODERS = [
    {"preset": "fast", **BRIEF},
    {"algorithm": "bp", "max_iter": 2},
    {"algorithm": "bposd", "osd_method": "lsd_cs", "max_iter": 3},
    {"algorithm": "correlated", "max_passes": 5, **BRIEF},
    {"chains": 2, "deadline": 8, "stop_nconv": 2, **BRIEF},
    {"preset": "auto"},
]


@pytest.mark.parametrize("options", DECODERS, ids=str)
@pytest.mark.parametrize(("window", "commit"), [(2, 1), (5, 3), (7, 6)])
def test_every_field_tells_of_the_same_errors(options, window, commit):
    dem = generated(SURFACE, 21).flattened()
    dem = stim.DetectorErrorModel("error(0.9) D30 D31 L0") + dem
    checks, priors, observables = matrices(dem)
    shots, _ = sample(dem, 150)
    decoder = qbaton.from_dem(dem, window=window, commit=commit, **options)
    results = decoder.decode_detailed(shots, errors=True, posteriors=True)
    errors = results.errors.astype(int)
    assert results.converged.all()
    np.testing.assert_array_equal(errors @ checks.T % 2, shots)
    np.testing.assert_array_equal(errors @ observables.T % 2, results.observables)
    np.testing.assert_array_equal(decoder.decode_batch(shots), results.observables)
    assert (results.posteriors[errors == 0] > 0).mean() > 0.98
    assert np.median(results.posteriors[errors == 1]) < np.median(results.posteriors)
    # Errors with one symptom act as one, so the weight is checked on a model without such.
    _, distinct = np.unique(np.vstack([checks, observables]), axis=1, return_index=True)
    model = checks[:, distinct], np.minimum(priors[distinct], 0.4), observables[:, distinct]
    rounds = {"detector_rounds": decoder.detector_rounds()}
    decoder = qbaton.from_matrices(*model, window=window, commit=commit, **rounds, **options)
    results = decoder.decode_detailed(shots, errors=True)
    llrs = np.log((1 - model[1]) / model[1])
    np.testing.assert_allclose(results.weight, results.errors @ llrs, atol=1e-3)


def test_a_variable_that_the_last_window_undoes_has_no_weight():
    checks, priors, observables = ladder(7, seed=3)
    decoder = qbaton.from_matrices(
        checks, priors, observables, window=5, commit=4, algorithm="bp", max_iter=1
    )
    shots = np.random.default_rng(0).integers(0, 2, (3000, 14))
    results = decoder.decode_detailed(shots, errors=True)
    llrs = np.log((1 - priors) / priors)
    np.testing.assert_allclose(results.weight, results.errors @ llrs, atol=1e-3)


def test_a_model_that_fits_in_a_window_is_decoded_whole():
    shots, _ = sample(bicycle(6), 50)
    whole = everything(qbaton.from_dem(bicycle(6), **BRIEF), shots)
    assert not whole["converged"].all()
    for window in 6, 100:
        assert_same_bits(
            everything(qbaton.from_dem(bicycle(6), window=window, **BRIEF), shots), whole
        )


def test_a_window_without_a_solution_is_flagged_and_spoils_no_other():
    checks, priors, observables = ladder(20)
    checks = np.insert(checks, 10, 0, axis=0)
    rounds = np.insert(np.arange(40) // 2, 10, 5)
    decoder = qbaton.from_matrices(checks, priors, observables, window=4, detector_rounds=rounds)
    shots, _ = decoder.sample(50, seed=1)
    clean = decoder.decode_detailed(shots, errors=True)
    shots[:, 10] = 1
    spoiled = decoder.decode_detailed(shots, errors=True)
    assert clean.converged.all()
    assert not spoiled.converged.any()
    assert not spoiled.gap.any()
    np.testing.assert_array_equal(spoiled.errors[:, 60:], clean.errors[:, 60:])


def test_a_window_that_needed_osd_is_not_passed_off_as_sure():
    shots, _ = sample(bicycle(20), 50)
    results = qbaton.from_dem(bicycle(20), window=6, num_sets=0, pre_iter=2).decode_detailed(shots)
    assert results.converged.all()
    assert (results.solutions == 0).sum() > 25
    np.testing.assert_array_equal(results.gap == 0, results.solutions == 0)


@pytest.mark.parametrize(
    ("dem", "options"),
    [
        (bicycle(24, p=0.004), {"preset": "fast", "osd_method": "osd_0", "num_sets": 20}),
        (generated(SURFACE, 60, 0.003), {"preset": "auto"}),
        (generated(COLOR, 60, 0.001), {"preset": "auto"}),
        (generated(SURFACE, 40, 0.004, 5), {"algorithm": "correlated", "preset": "fast"}),
    ],
    ids=range(4),
)
def test_windows_fail_about_as_often_as_decoding_whole(dem, options):
    shots, truth = sample(dem, 800)
    whole, windowed = (
        (qbaton.from_dem(dem, window=window, **options).decode_batch(shots) != truth).any(axis=1)
        for window in (0, 12)
    )
    assert windowed.sum() <= 1.1 * whole.sum() + 2 * np.sqrt((windowed != whole).sum())


@pytest.mark.parametrize("options", DECODERS, ids=str)
def test_every_back_end_gives_the_same_bits(backend, options):
    dem = generated(SURFACE, 8, 0.02)
    shots, _ = sample(dem, 12)
    decoder, expected = compare_with_reference(
        maker(dem), shots, [{"backend": backend}], window=3, commit=2, **options
    )
    assert_same_in_parts(decoder, shots[:3], [1], {k: v[:3] for k, v in expected.items()})


@pytest.mark.parametrize("options", [DECODERS[0], DECODERS[3]], ids=str)
def test_a_shot_s_own_priors_give_the_bits_of_a_model_with_them(backend, precision, options):
    dem = generated(SURFACE, 8, 0.02)
    checks, priors, observables = matrices(dem)
    shots, _ = sample(dem, 3)
    rows = priors * np.random.default_rng(1).uniform(0.3, 3, (3, len(priors)))
    rounds = qbaton.from_dem(dem, window=3).detector_rounds()
    options = options | {"window": 3, "commit": 2, "precision": precision}
    actual = everything(qbaton.from_dem(dem, backend=backend, **options), shots, rows)
    for k, row in enumerate(rows):
        own = qbaton.from_matrices(
            checks, row, observables, backend="reference", detector_rounds=rounds, **options
        )
        expected = everything(own, shots[k : k + 1])
        assert_same_bits({name: array[k : k + 1] for name, array in actual.items()}, expected)


def test_heralds_inform_each_window():
    dem = """repeat 20 {
        error(0.001) D0 L0
        error(0.001) D0 D1
        error(0.002) D1
        error(0.001) D0 D3
        error(0.001) D1 D4
        error[qbaton-herald=0.5](0.1) D2 D0 L0
        error[qbaton-herald=0.5](0.1) D2
        shift_detectors 3
    }"""
    whole, windowed = qbaton.from_dem(dem), qbaton.from_dem(dem, window=6)
    shots, truth = whole.sample(2000, seed=1)
    np.testing.assert_array_equal(windowed.detector_rounds()[:60], np.arange(60) // 3)
    assert (windowed.decode_batch(shots) != whole.decode_batch(shots)).sum() <= 2
    assert (windowed.decode_batch(shots) != truth).mean() < 0.03


def test_counting_failures_decodes_the_sampled_shots(backend):
    decoder = qbaton.from_dem(
        generated(SURFACE, 8, 0.02), backend=backend, window=3, commit=2, **DECODERS[0]
    )
    shots, truth = decoder.sample(30, seed=4)
    failing = np.flatnonzero((decoder.decode_batch(shots) != truth).any(axis=1)).tolist()
    assert failing == decoder.count_failures(30, seed=4, max_failing_shots=30).failing_shots != []


@pytest.mark.gpu
@pytest.mark.cuda
def test_shots_on_the_gpu_give_the_same_answers(library):
    to_gpu, to_host = library
    decoder = qbaton.from_dem(
        generated(SURFACE, 8, 0.02), backend="cuda", window=3, commit=2, **DECODERS[0]
    )
    shots, _ = decoder.sample(9, seed=4)
    decoder.prepare(to_gpu(shots))
    np.testing.assert_array_equal(
        to_host(decoder.decode_batch(to_gpu(shots))), decoder.decode_batch(shots)
    )


def test_collect_names_the_windows_and_uses_them():
    tasks = [generated(SURFACE, 30, 0.003)]
    (plain,), (windowed,) = (
        qbaton.collect(tasks, max_shots=500, preset="auto", window=w) for w in (None, 6)
    )
    assert "window=6" in windowed.decoder
    assert "window" not in plain.decoder
    assert plain.strong_id != windowed.strong_id


def test_auto_decodes_whole_if_a_shot_s_erasures_are_all_that_can_happen():
    """A window's open end would offer errors that the later rounds' heralds rule out."""
    lines = []
    for first in range(0, 5 * 40, 5):
        left, right, *heralds = range(first, first + 5)
        symptoms = [f"D{left} L0", f"D{left} D{right}", f"D{right}"]
        lines += [
            f"error[qbaton-herald=0.5](0.1) D{herald} {symptom}"
            for herald, symptom in zip(heralds, symptoms, strict=True)
        ]
        lines += [f"error(0.1) D{k} D{k + 5}" for k in (left, right) if first < 5 * 39]
    assert qbaton.from_dem("\n".join(lines), preset="auto", round_size=5).window is None
    plain = [f"error(0.001) {line.split(maxsplit=2)[2]}" for line in lines if "herald" in line]
    assert qbaton.from_dem("\n".join(lines + plain), preset="auto", round_size=5).window == 12


def test_the_warning_blames_windows_that_leave_later_ones_no_solution():
    chain = "error(0.3) D0 L0\nrepeat 30 {\n error(0.3) D0 D1\n shift_detectors 1\n}"
    with pytest.warns(qbaton.ConvergenceWarning, match="later one no solution.*window=0"):
        qbaton.from_dem(chain, window=3).count_failures(2000, seed=1)


def test_a_stream_says_why_likely_errors_fix_its_length():
    chain = "repeat 30 {\n error(0.7) D0 L0\n error(0.01) D0 D1\n shift_detectors 1\n}"
    with pytest.raises(ValueError, match="probability above 1/2, so a stream must have exactly"):
        qbaton.from_dem(chain, window=4).stream().finish([0])
