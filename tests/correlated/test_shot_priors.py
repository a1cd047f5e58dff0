"""Correlated decoding with priors for each shot, and with heralded erasures."""

import numpy as np
import pytest
import scipy.sparse
from css_models import MODELS, OPTIONS, STARVED, assert_valid, capacity, surface_circuit

import qbaton
from erasure import with_erasures, without_heralds
from support import assert_same_bits, everything


@pytest.mark.parametrize("name", MODELS)
def test_a_shot_gets_the_results_of_a_decoder_built_with_its_priors(name, precision):
    model, rng = MODELS[name](), np.random.default_rng(0)
    changed = rng.random((3, len(model.priors))) < 0.3
    rows = np.where(changed, model.priors * rng.uniform(0.3, 3, changed.shape), model.priors)
    shots, _ = model.sample(90)
    parts = [
        everything(model._replace(priors=row).decoder(precision=precision), part)
        for row, part in zip(rows, np.split(shots, 3), strict=True)
    ]
    expected = {k: np.concatenate([part[k] for part in parts]) for k in parts[0]}
    decoder, dense = model.decoder(precision=precision), np.repeat(rows, 30, axis=0)
    sparse = scipy.sparse.csr_matrix(dense * np.repeat(changed, 30, axis=0))
    for priors in dense, sparse:
        assert_same_bits(everything(decoder, shots, priors), expected)
    prediction = expected["observables" if decoder.num_observables else "errors"]
    np.testing.assert_array_equal(decoder.decode_batch(shots, priors=dense), prediction)


@pytest.mark.parametrize("name", MODELS)
def test_no_answer_has_an_error_that_its_priors_rule_out(name):
    model = MODELS[name]()
    factors = np.random.default_rng(0).choice([0, 1, 2], (200, len(model.priors)))
    priors = model.priors * factors
    priors[::2, 5], priors[::3, -5] = 0.9, 1
    shots, _ = model.sample(200, priors)
    for options, share in (OPTIONS, 0.7), (STARVED | {"osd_method": "osd_0"}, 1):
        results = everything(model.decoder(options), shots, priors)
        assert results["converged"].mean() >= share
        assert_valid(model, shots, results, priors)


def test_a_shot_that_only_its_priors_make_impossible_is_flagged():
    model = capacity()
    priors = np.zeros((2, len(model.priors)))
    priors[:, -1] = 0.1
    shots = model.checks.T[[-1, len(model.priors) // 3 - 1]]  # A Y, and its part in half 0.
    results = model.decoder(osd_method="osd_0").decode_detailed(shots, priors=priors, errors=True)
    assert results.converged.tolist() == [True, False]
    np.testing.assert_array_equal(results.errors[0], priors[0] > 0)


def test_heralds_prevent_most_failures():
    circuit = with_erasures(surface_circuit(3, 0.002, 3), 0.02)
    options = OPTIONS | {"algorithm": "correlated", "backend": "cpu", "threads": 1}
    decoder = qbaton.from_circuit(circuit, **options)
    shots, actual = circuit.compile_detector_sampler(seed=1).sample(500, separate_observables=True)
    results = decoder.decode_detailed(shots)
    assert results.converged.mean() > 0.98
    blind = qbaton.from_circuit(without_heralds(circuit), **options).count_failures(500, seed=1)
    assert 2 * (results.observables != actual).sum() < blind.failures
