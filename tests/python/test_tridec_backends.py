"""Compares tridec's lower-level classes with the one that the installed tridec runs in NumPy."""

import numpy as np
import pytest
from tridec.backends import BpBaseline as Original
from tridec.tanner import tanner_adjacency as original_adjacency

from qbaton.tridec.backends import BpBaseline
from qbaton.tridec.backends.bp_torch import BpGpu
from qbaton.tridec.backends.bp_triton import BpTriton
from qbaton.tridec.backends.megakernel import BpMegaTriton, RelayBpMegaTriton
from qbaton.tridec.backends.relay_triton import RelayBpTriton
from qbaton.tridec.tanner import tanner_adjacency
from support import bb72, matrices, sample


def model_without_ties():
    checks, priors, _ = matrices(bb72())
    return checks, priors * np.random.default_rng(0).uniform(0.8, 1.2, len(priors))


def test_the_tanner_graph_is_tridecs():
    checks = np.random.default_rng(0).integers(0, 3, (7, 12))
    ours, theirs = tanner_adjacency(checks), original_adjacency(checks)
    assert ours.keys() == theirs.keys()
    for name, value in theirs.items():
        np.testing.assert_array_equal(ours[name], value, strict=True)


@pytest.mark.parametrize("iterations", [0, 1, 4])
@pytest.mark.parametrize("kind", [BpBaseline, BpGpu, BpTriton, BpMegaTriton])
def test_messages_and_posteriors_are_tridecs(kind, iterations):
    model, shot = model_without_ties(), sample(bb72(), 1)[0][0].astype(int)
    expected = Original(*model).run_iterations(shot, iterations, return_messages=True)
    place = {} if kind is BpBaseline else {"device": "cpu"}
    traced = kind(*model).run_iterations(shot, iterations, return_messages=True, **place)
    for name in "bit_to_check", "check_to_bit":
        assert traced[name] == pytest.approx(expected[name])
    for result in traced, kind(*model).run_iterations(shot, iterations, **place):
        np.testing.assert_allclose(result["posterior"], expected["posterior"], atol=1e-4)
        np.testing.assert_array_equal(result["hard"], expected["hard"], strict=True)


def test_the_baseline_decodes_as_tridecs_does():
    model, shots = model_without_ties(), sample(bb72(), 5)[0]
    for shot in shots:
        np.testing.assert_array_equal(
            BpBaseline(*model).decode(shot, 6), Original(*model).decode(shot, 6)
        )
    assert BpBaseline.from_dem(bb72()).decode_batch(shots).shape == (5, 12)
    with pytest.raises(ValueError, match="schedule"):
        BpBaseline(*model, schedule="serial")


def test_both_relay_classes_give_the_same_flips():
    shots, flips = sample(bb72(), 50)
    first, second = (
        kind.from_dem(bb72(), num_sets=9).decode_batch(shots, "cpu")
        for kind in (RelayBpTriton, RelayBpMegaTriton)
    )
    np.testing.assert_array_equal(first, second)
    assert (first != flips).any(axis=1).sum() < 5
