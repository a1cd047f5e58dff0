"""The Python interface: the inputs it accepts, its messages for bad ones, and the examples."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import stim

import qbaton
from qbaton import tridec
from qbaton.circuits import CODES
from support import REP3, ROOT, bb72, interrupted_after, matrices, sample

CHECKS = np.array([[1, 1, 0], [0, 1, 1]])


def test_a_stim_model_its_text_and_its_matrices_agree():
    events, _ = sample(bb72(), 30)
    checks, priors, observables = matrices(bb72())
    expected = qbaton.from_dem(bb72(), backend="reference").decode_batch(events)
    assert (expected.shape, expected.dtype) == ((30, 12), np.uint8)
    for decoder in (
        qbaton.from_dem(str(bb72())),
        qbaton.from_matrices(checks, priors, observables),
        qbaton.from_matrices(
            scipy.sparse.csr_matrix(checks), list(priors), observables.astype(bool)
        ),
        qbaton.from_matrices(checks.astype(float), priors, scipy.sparse.coo_array(observables)),
    ):
        np.testing.assert_array_equal(decoder.decode_batch(events), expected)
        np.testing.assert_array_equal(decoder.decode(events[3]), expected[3])


def test_without_observables_estimates_come_back():
    decoder = qbaton.from_matrices(CHECKS, 0.1)
    assert decoder.decode_batch([[1, 1], [0, 1]]).tolist() == [[0, 1, 0], [0, 0, 1]]
    assert decoder.decode_batch([[1, 1]], bit_packed_predictions=True).tolist() == [[0b010]]


@pytest.mark.filterwarnings("error")
def test_matrices_are_taken_modulo_two():
    repeated = scipy.sparse.coo_array(
        ([1, 1, 1, 3, -1, 0, 1], ([0, 0, 0, 0, 1, 1, 1], [0, 2, 2, 1, 1, 0, 2]))
    )
    for checks in repeated, repeated.toarray():
        decoder = qbaton.from_matrices(checks, 0.1)
        assert decoder.num_edges == 4
        assert decoder.decode([0, 1]).tolist() == [0, 0, 1]


@pytest.mark.parametrize("make", [qbaton.from_matrices, tridec.from_matrices])
@pytest.mark.parametrize(
    "lists",
    [CODES["bb72"].checks("Z"), [[0, 1], [1, 2]], [[2, 0, 1]], [[0, 1, 4], [3, -1, -1]]],
    ids=["a code's checks", "small", "every column", "padded"],
)
def test_lists_of_indices_in_place_of_a_matrix_draw_a_warning(make, lists):
    priors = [0.1] * len(lists[0])
    with pytest.warns(UserWarning, match="H looks like lists of indices"):
        make(lists, priors)
    with pytest.warns(UserWarning, match="observables looks like lists of indices"):
        make(np.eye(len(priors)), priors, lists)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "checks", [[[0, 1], [1, 0]], [[1]], 3 * CHECKS, CHECKS.T @ CHECKS @ CHECKS.T @ CHECKS]
)
def test_true_matrices_draw_no_warning(checks):
    assert qbaton.from_matrices(checks, 0.1).num_errors == len(checks[0])


def test_large_results_come_only_on_request():
    decoder = qbaton.from_dem(REP3)
    results = decoder.decode_detailed([[1, 0]])
    assert results.errors is results.posteriors is None
    packed = decoder.decode_detailed(
        [[3]], errors=True, bit_packed_shots=True, bit_packed_predictions=True
    )
    assert (packed.observables.tolist(), packed.errors.tolist()) == ([[0]], [[0b010]])


def test_backends():
    available = qbaton.available_backends()
    assert available[-1] == "reference"
    assert available[-2] == "cpu"
    if "cuda" not in available:
        with pytest.raises(qbaton.BackendError, match="backend cuda: "):
            qbaton.from_dem(REP3, backend="cuda")


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"gama0": 1}, TypeError, "unknown option 'gama0'; the options are algorithm, preset"),
        (
            {"algorithm": "osd"},
            ValueError,
            "algorithm must be relay, bp, bposd or correlated, not 'osd'",
        ),
        ({"backend": "tpu"}, ValueError, "backend must be auto, "),
        ({"precision": 32}, ValueError, "precision must be"),
        ({"num_sets": -1}, ValueError, "num_sets must be a whole number from 0"),
        ({"num_sets": 2.5}, ValueError, "not '2.5'"),
        ({"pre_iter": 0}, ValueError, "pre_iter must be"),
        ({"gamma0": float("nan")}, ValueError, "gamma0 must be a number from -1 to 1, not 'nan'"),
        ({"gamma_dist_interval": (0.5, 0.1)}, ValueError, "low <= high"),
        ({"gamma_dist_interval": 0.5}, ValueError, "low,high"),
        ({"seed": 2**64}, ValueError, "seed must be"),
        ({"max_iter": 10}, ValueError, "max_iter is an option of algorithm bp"),
        (
            {"algorithm": "bp", "num_sets": 1},
            ValueError,
            "num_sets is an option of algorithm relay",
        ),
        ({"alpha": 0.5, "ms_scaling_factor": 0.6}, ValueError, "name the same scale"),
        ({"num_sets": 10**8}, ValueError, "but the limit is 1000000000"),
        (
            {"explicit_gammas": np.zeros((2, 4))},
            ValueError,
            "4 columns, but the model has 3 errors",
        ),
        ({"explicit_gammas": [[0, 0, 2]]}, ValueError, "row 0, column 2 is 2"),
        ({"explicit_gammas": [0, 0, 0]}, ValueError, "must be a table"),
        ({"explicit_gammas": np.zeros((0, 3))}, ValueError, "cannot have 0 rows"),
        ({"alpha": [[1]]}, ValueError, "not a table"),
    ],
    ids=str,
)
def test_bad_options(options, error, cause):
    with pytest.raises(error, match=re.escape(cause)):
        qbaton.from_dem(REP3, **options)


def test_options_take_numpy_values_and_none():
    options = {"num_sets": np.int64(3), "gamma0": np.float32(0.1), "alpha": None, "seed": 2**64 - 1}
    decoder = qbaton.from_dem(
        REP3, stopping_criterion="ALL", gamma_dist_interval=[0, 0.5], **options
    )
    assert decoder.decode_detailed([[1, 0]]).legs.tolist() == [4]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((CHECKS, [0.1, np.nan, 0.1]), "priors[1] is nan"),
        ((CHECKS, [0.1, 0.1, 1.5]), "priors[2] is 1.5"),
        ((CHECKS, [0.1, 0.1]), "priors has shape (2,), but H has 3 columns"),
        ((CHECKS, 0.1, [[1, 0]]), "observables matrix has 2 columns, but the check matrix has 3"),
        ((CHECKS * 0.5, 0.1), "H[0, 0] is 0.5"),
        (([1, 0, 1], 0.1), "H must have 2 dimensions"),
    ],
)
def test_bad_matrices(arguments, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        qbaton.from_matrices(*arguments)


@pytest.mark.parametrize(
    ("shots", "packed", "cause"),
    [
        ([[1, 0, 0]], False, "shape (shots, 2) for a model of 2 detectors, not (1, 3)"),
        ([[1]], False, "try bit_packed_shots=True"),
        ([[1, 0]], True, "try bit_packed_shots=False"),
        ([1, 0], False, "for one shot, use decode"),
        ([[0, 0], [0, 256]], False, "shots[1, 1] is 256"),
        ([[0.5, 0]], False, "shots[0, 0] is 0.5"),
        ([[np.nan, 0]], False, "shots[0, 0] is nan"),
        ([[-1]], True, "packed shots are bytes"),
    ],
)
def test_bad_shots(shots, packed, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        qbaton.from_dem(REP3).decode_batch(shots, packed)


@pytest.mark.parametrize("model", [stim.Circuit("H 0"), Path("model.dem"), None])
def test_things_that_are_not_models(model):
    with pytest.raises(TypeError, match="circuit_model"):
        qbaton.from_dem(model)


@pytest.mark.parametrize("function", [qbaton.from_dem, qbaton.fit])
def test_a_decoder_is_not_a_model(function):
    with pytest.raises(TypeError, match="or its text, not Decoder"):
        function(qbaton.from_dem(REP3))


def test_a_signal_ends_a_long_batch_and_the_decoder_lives_on():
    decoder = qbaton.from_dem("error(0.1) D0 D1 L0", backend="reference", num_sets=10**7)
    with interrupted_after(0.2):
        decoder.decode_batch(np.tile([1, 0], (1000, 1)))
    assert decoder.decode([1, 1]).tolist() == [1]


def test_importing_needs_numpy_alone():
    code = "import sys, qbaton; sys.exit(bool({'stim', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_bundled_example():
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples/logical_error_rate.py"], text=True
    )
    assert float(re.search(r"logical error rate: (\S+)", output)[1]) < 0.05
    assert "shots/s" in output


@pytest.mark.parametrize("name", ["sinter_curve", "compare_decoders"])
def test_the_other_examples(name):
    command = [sys.executable, ROOT / f"examples/{name}.py"]
    assert "auto" in subprocess.check_output(command, text=True, env=os.environ, timeout=300)


def test_a_matrix_past_the_limit_is_refused_before_it_is_converted():
    with pytest.raises(ValueError, match=f"H has {2**40} columns, but the limit is {2**26}"):
        qbaton.from_matrices(scipy.sparse.coo_array((1, 2**40)), 0.1)


def test_a_misspelt_option_is_refused_even_if_none():
    with pytest.raises(TypeError, match="unknown option 'num_set'"):
        qbaton.from_dem(REP3, num_set=None)


@pytest.mark.parametrize(
    ("shots", "packed", "cause"),
    [
        (np.zeros((4, 9)), False, "end with the 1 observables"),
        (np.zeros((4, 2), np.uint8), True, "end with the 1 observables"),
        ((np.zeros((4, 8)), np.zeros((4, 1))), False, "shots must have rows of one length"),
    ],
)
def test_shots_that_bring_their_observables_are_named(shots, packed, cause):
    with pytest.raises(ValueError, match=cause):
        qbaton.from_dem("error(0.1) D7 L0").decode_batch(shots, bit_packed_shots=packed)
