"""The decoder gives exactly the results of the plain definition in definition.py."""

import collections

import numpy as np
import pytest
from css_models import MODELS, OPTIONS, STARVED
from definition import Definition

EFFORTS = {
    "ample": OPTIONS,
    "one vote": OPTIONS | {"min_nconv": 1, "max_passes": 5, "seed": 2**64 - 1},
    "out of passes": OPTIONS | {"min_nconv": 3, "max_passes": 3, "jitter": 4},
    "starved": STARVED,
    "osd": STARVED | {"max_passes": 4, "osd_method": "osd_cs"},
}


def steps_taken(model, options, precision, count):
    """Compares every result, and counts the shots that each step answered."""
    shots, _ = model.sample(count)
    steps, expected = zip(*map(Definition(model, options, precision).decode, shots), strict=True)
    actual = vars(model.decoder(options, precision=precision).decode_detailed(shots, errors=True))
    for name in expected[0]:
        np.testing.assert_array_equal(actual[name], [each[name] for each in expected], name)
    return collections.Counter(steps)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("name", MODELS)
def test_fixed(name, effort):
    steps = steps_taken(MODELS[name](), EFFORTS[effort], "fixed", 60)
    assert steps["screening"]
    assert steps["contest"]


@pytest.mark.parametrize("name", MODELS)
def test_float32(name):
    steps = steps_taken(MODELS[name](), OPTIONS, "float32", 60)
    assert steps["screening"]
    assert steps["contest"]


def test_more_legs_for_the_helper_than_for_the_deciding_half():
    options = STARVED | {"num_sets": 1, "helper_sets": 6}
    assert steps_taken(MODELS["helper"](), options, "fixed", 40)["contest"]


def test_the_whole_model_takes_what_the_contest_leaves():
    assert steps_taken(MODELS["impure parts"](), STARVED, "fixed", 20)["whole model"]
