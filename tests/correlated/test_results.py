"""What the results promise, on ordinary models and on awkward ones."""

import pickle

import numpy as np
import pytest
from css_models import (
    MODELS,
    OPTIONS,
    STARVED,
    Model,
    assert_valid,
    capacity,
    surface,
    with_impure_parts,
)

import qbaton
from same_bits import assert_same_in_parts
from support import assert_same_bits, everything


def with_many_observables():
    """The observables that matter come after 40 that never flip."""
    model = capacity()
    return model._replace(observables=np.pad(model.observables, ((40, 0), (0, 0))))


def with_extreme_priors():
    """Among the X, the Z and the Y are errors that are likely, certain and impossible."""
    model = capacity(5, 6)
    priors = model.priors.copy().reshape(3, -1)
    for pauli in range(3):
        priors[pauli, [pauli, 10 + pauli, 20 + pauli]] = 0.97, 1, 0
    return model._replace(priors=priors.ravel())


ALL_MODELS = MODELS | {"many observables": with_many_observables, "extreme": with_extreme_priors}


@pytest.fixture(params=ALL_MODELS)
def model(request):
    return ALL_MODELS[request.param]()


each_effort = pytest.mark.parametrize("options", [OPTIONS, STARVED], ids=["ample", "starved"])


def test_a_converged_shots_errors_explain_it(model, precision):
    shots, _ = model.sample(200)
    results = everything(model.decoder(precision=precision), shots)
    assert results["converged"].mean() > 0.9
    assert_valid(model, shots, results)


@pytest.mark.parametrize("osd_method", ["osd_0", "osd_cs"])
def test_osd_solves_every_possible_shot(model, osd_method):
    shots, _ = model.sample(200)
    options = STARVED | {"pre_iter": 1, "set_max_iter": 1, "helper_iter": 1, "max_passes": 3}
    assert not model.decoder(options).decode_detailed(shots).converged.all()
    results = everything(model.decoder(options, osd_method=osd_method), shots)
    assert results["converged"].all()
    assert_valid(model, shots, results)


@pytest.mark.parametrize("osd_method", ["none", "osd_0"])
def test_half_1_may_change_the_prediction_before_half_0_has_a_solution(osd_method):
    model = capacity(p=0.2)
    shots, _ = model.sample(1500)
    decoder = model.decoder(STARVED, osd_method=osd_method, jitter=2)
    assert_valid(model, shots, vars(decoder.decode_detailed(shots, errors=True)))


@each_effort
def test_results_depend_neither_on_the_fields_nor_on_the_batch(model, options):
    shots, _ = model.sample(150)
    decoder = model.decoder(options)
    expected = everything(decoder, shots)
    prediction = expected["observables" if decoder.num_observables else "errors"]
    np.testing.assert_array_equal(decoder.decode_batch(shots), prediction)
    for fields in {}, {"errors": True}, {"posteriors": True}:
        brief = vars(decoder.decode_detailed(shots, **fields))
        assert_same_bits(brief, {k: v for k, v in expected.items() if brief[k] is not None})
    assert_same_in_parts(decoder, shots, [0, 1, 2, 35], expected)


@each_effort
@pytest.mark.parametrize("name", ["helper", "both decide", "impure parts", "extreme"])
def test_counts_are_those_of_decoding(name, options):
    decoder = ALL_MODELS[name]().decoder(options)
    shots, actual = decoder.sample(300, seed=3)
    results = decoder.decode_detailed(shots)
    failed = (results.observables != actual).any(axis=1)
    counts = decoder.count_failures(300, seed=3, max_failing_shots=300)
    assert counts.failing_shots == np.flatnonzero(failed).tolist() != []
    assert counts.unconverged == (~results.converged).sum()
    assert counts.unconverged_failures == (failed & ~results.converged).sum()


def test_posteriors_have_the_signs_of_the_errors(model, precision):
    results = everything(model.decoder(precision=precision), model.sample(100)[0])
    errors, posteriors = (results[k][results["converged"]] for k in ("errors", "posteriors"))
    assert (posteriors[errors == 1] <= 0).all()
    assert (posteriors[(errors == 0) & (model.priors < 0.5)] > 0).all()
    assert (posteriors[errors == 0] >= 0).all()


def test_a_small_gap_marks_the_shots_that_fail():
    shots, actual = surface().sample(2000)
    results = surface().decoder().decode_detailed(shots)
    failed = (results.observables != actual).any(axis=1)
    assert (results.gap >= 0).all()
    assert failed[results.gap < 1].mean() > 3 * failed[np.isinf(results.gap)].mean()


def test_the_gap_is_0_without_a_solution():
    results = capacity().decoder(STARVED).decode_detailed(capacity().sample(100)[0])
    assert set(results.gap[~results.converged]) == {0}


def test_a_shot_without_events_settles_at_the_fewest_votes():
    decoder = surface().decoder(min_nconv=3)
    results = decoder.decode_detailed(np.zeros((1, decoder.num_detectors)))
    assert (results.solutions[0], results.legs[0], results.iterations[0]) == (3, 5, 5)
    assert (results.weight[0], results.gap[0]) == (0, np.inf)


def test_a_lone_error_is_found_as_itself_and_not_as_its_parts():
    model = with_impure_parts()
    results = model.decoder().decode_detailed(model.checks.T, errors=True)
    assert results.converged.all()
    np.testing.assert_array_equal(results.observables, model.observables.T)
    np.testing.assert_array_equal(results.errors, np.eye(len(model.priors)))


def test_observables_past_the_32nd_change_nothing_else():
    shots, _ = capacity().sample(200)
    expected = everything(capacity().decoder(), shots)
    expected["observables"] = np.pad(expected["observables"], ((0, 0), (40, 0)))
    assert_same_bits(everything(with_many_observables().decoder(), shots), expected)


def test_idle_detectors_change_nothing():
    model = surface()
    places = 200 * np.arange(len(model.checks)) + 7
    checks = np.zeros((5000, len(model.priors)), np.uint8)
    checks[places] = model.checks
    shots, _ = model.sample(100)
    spread = np.zeros((100, 5000), np.uint8)
    spread[:, places] = shots
    decoder = model._replace(checks=checks).decoder()
    assert_same_bits(everything(decoder, spread), everything(model.decoder(), shots))
    spread[:, 0] = 1
    assert not decoder.decode_detailed(spread).converged.any()


@pytest.mark.parametrize("osd_method", ["none", "osd_0"])
@pytest.mark.parametrize("side", [0, 1])
def test_an_impossible_shot_is_flagged(side, osd_method):
    """One detector stands twice, and in every other shot its copies disagree."""
    twice = np.flatnonzero(surface().sides == side)[3]
    model = surface().with_detectors([*range(len(surface().checks)), twice])
    shots, _ = model.sample(40)
    shots[::2, -1] ^= 1
    results = model.decoder(osd_method=osd_method).decode_detailed(shots)
    assert not results.converged[::2].any()
    assert not results.gap[::2].any()
    assert results.converged[1::2].all()


def test_osd_uses_an_error_however_unlikely_it_is():
    text = "error(0.1) D0 L0\nerror(1e-300) D1"
    decoder = qbaton.from_dem(text, "correlated", "cpu", osd_method="osd_0")
    assert decoder.decode_detailed([[0, 1]]).converged.all()


def test_a_pickle_keeps_the_algorithm_and_its_options():
    decoder, (shots, _) = surface().decoder(), surface().sample(100)
    copy = pickle.loads(pickle.dumps(decoder))
    assert_same_bits(everything(copy, shots), everything(decoder, shots))


def test_it_fails_less_often_than_relay_on_one_half():
    whole = capacity(7, 7, 0.09)
    model = Model(whole.checks, whole.priors, whole.observables[:1], whole.sides)
    shots, actual = model.sample(3000)
    ours = model.decoder().decode_batch(shots)
    half = model.with_detectors(model.sides == 0)
    relay = qbaton.from_matrices(*half[:3], backend="cpu", threads=1, num_sets=30)
    theirs = relay.decode_batch(shots[:, model.sides == 0])
    assert (ours != actual).sum() < 0.6 * (theirs != actual).sum()
