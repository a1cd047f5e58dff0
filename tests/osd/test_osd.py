"""Ordered-statistics decoding, against a dense implementation and against ldpc."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

import qbaton
from qbaton import circuits
from support import REP3, assert_same_bits, bb72, everything, interrupted_after, matrices, sample


def dense_osd(checks, weights, posteriors, shot, order, exhaustive=False):
    """OSD by dense Gaussian elimination. Returns the weight of the lightest candidate, or None if
    the shot has no solution. An order of None means OSD-0, and a number OSD-CS or OSD-E."""
    ranking = np.argsort(posteriors.clip(-3e38, 3e38).astype(np.float32), kind="stable")
    rows, weights, pivots = np.column_stack([checks[:, ranking], shot]), weights[ranking], []
    for column in range(len(ranking)):
        found = np.flatnonzero(rows[len(pivots) :, column]) + len(pivots)
        if len(found):
            rows[[len(pivots), found[0]]] = rows[[found[0], len(pivots)]]
            others = np.flatnonzero(rows[:, column])
            rows[others[others != len(pivots)]] ^= rows[len(pivots)]
            pivots.append(column)
    if rows[len(pivots) :, -1].any():
        return None
    rows, outside = rows[: len(pivots)], sorted(set(range(len(ranking))) - set(pivots))
    candidates = [[]]
    if exhaustive:
        first = outside[:order]
        candidates += [[*s] for k in range(order) for s in itertools.combinations(first, k + 1)]
    elif order is not None:
        candidates += [[k] for k in outside] + [
            *map(list, itertools.combinations(outside[:order], 2))
        ]
    return min(
        weights[flips].sum() + weights[pivots] @ (rows[:, [*flips, -1]].sum(axis=1) % 2)
        for flips in candidates
    )


def random_model(seed):
    """Returns a check matrix with distinct columns, its priors and eight shots. The seed decides
    whether the matrix is banded and has full rank. Two shots are random and may be unsolvable."""
    rng = np.random.default_rng(seed)
    rows = [5, 64, 127, 200, 450][seed % 5]
    reach = rows if seed % 2 else min(rows, 40)
    checks = np.zeros((rows, int(rows * rng.choice([0.6, 1.2, 2.5]))), np.uint8)
    for column in checks.T:
        column[rng.integers(rows - reach + 1) + rng.choice(reach, rng.integers(2, 6), False)] = 1
    checks = rng.permutation(np.unique(checks, axis=1), axis=1)
    priors = rng.uniform(0.01, 0.2, checks.shape[1])
    shots = (rng.random((8, len(priors))) < 0.4) @ checks.T.astype(int) % 2
    shots[::4] = rng.integers(0, 2, shots[::4].shape)
    return checks, priors, shots.astype(np.uint8)


@pytest.mark.parametrize(
    ("method", "order"),
    [("osd_0", None), ("osd_cs", 1), ("osd_cs", 12), ("osd_e", 1), ("osd_e", 7)],
)
@pytest.mark.parametrize("seed", range(15))
def test_against_dense_elimination(seed, method, order):
    checks, priors, shots = random_model(seed)
    options = {"osd_method": method, "osd_order": order}
    precision = ["fixed", "float32", "float64"][seed % 3]
    decoder = qbaton.from_matrices(checks, priors, None, "bposd", "cpu", precision, **options)
    results = decoder.decode_detailed(shots, errors=True, posteriors=True)
    weights = np.log(1 / priors - 1)
    explained = (results.errors @ checks.T.astype(int) % 2 == shots).all(axis=1)
    np.testing.assert_array_equal(results.converged, explained)
    np.testing.assert_allclose(results.weight, results.errors @ weights, atol=1e-3)
    for k in np.flatnonzero(results.solutions == 0):
        expected = dense_osd(
            checks, weights, results.posteriors[k], shots[k], order, method == "osd_e"
        )
        assert results.converged[k] == (expected is not None)
        assert expected is None or results.weight[k] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("method", "order"), [("osd_0", 0), ("osd_cs", 0), ("osd_cs", 10), ("osd_e", 6)]
)
def test_against_ldpc(method, order):
    ldpc = pytest.importorskip("ldpc", reason="ldpc has no wheel for this Python")
    checks, priors, _ = matrices(bb72(0.005))
    # Unequal priors leave no ties, which ldpc's sort would break in its own way.
    priors = priors * np.random.default_rng(0).uniform(0.9, 1.1, len(priors))
    shots = sample(bb72(0.005), 200)[0].astype(np.uint8)
    options = {"max_iter": 30, "ms_scaling_factor": 0.625, "osd_method": method, "osd_order": order}
    peer = ldpc.BpOsdDecoder(
        scipy.sparse.csr_matrix(checks), error_channel=list(priors), bp_method="ms", **options
    )
    decoder = qbaton.from_matrices(checks, priors, None, "bposd", "cpu", "float64", **options)
    ours = decoder.decode_detailed(shots, errors=True)
    assert (ours.solutions == 0).sum() > 40
    # ldpc weighs an error by ln(1 / p), which now and then picks another candidate.
    differing = (ours.errors != [peer.decode(shot) for shot in shots]).any(axis=1)
    assert differing.sum() <= (2 if order else 0)


def test_as_a_fallback_it_changes_only_the_unsolved_shots(backend):
    checks, _, observables = matrices(bb72(0.006))
    events, _ = sample(bb72(0.006), 12)
    options = {"backend": backend, "num_sets": 2, "pre_iter": 5, "set_max_iter": 4}
    plain, rescued = (
        everything(qbaton.from_dem(bb72(0.006), osd_method=method, **options), events)
        for method in ("none", "osd_cs")
    )
    solved = plain["converged"]
    assert 0 < solved.sum() < len(events)
    assert_same_bits(*({k: v[solved] for k, v in each.items()} for each in (rescued, plain)))
    for name in "iterations", "legs", "solutions", "posteriors", "gap":
        np.testing.assert_array_equal(rescued[name], plain[name])
    assert rescued["converged"].all()
    np.testing.assert_array_equal(rescued["errors"] @ checks.T % 2, events)
    np.testing.assert_array_equal(rescued["errors"] @ observables.T % 2, rescued["observables"])


def test_more_unsolved_shots_than_one_pass_takes():
    shots = np.random.default_rng(0).integers(0, 2, (60_000, 4))
    chain = np.eye(4, 5) + np.eye(4, 5, 1)
    options = {"num_sets": 1, "pre_iter": 1, "set_max_iter": 1, "osd_method": "osd_0"}
    decoder = qbaton.from_matrices(chain, 0.1, backend="cpu", threads=3, **options)
    assert (decoder.decode_detailed(shots).solutions == 0).sum() > 1 << 14
    np.testing.assert_array_equal(decoder.decode_batch(shots) @ chain.T % 2, shots)


def test_an_unsolvable_shot_keeps_the_guess_and_is_flagged():
    dem = "error(0.1) D0 D1 L0\nerror(0.9) D1 D2\ndetector D3"
    shots = list(itertools.product([0, 1], repeat=4))
    plain, results = (everything(qbaton.from_dem(dem, name), shots) for name in ("bp", "bposd"))
    assert results["converged"].tolist() == [sum(shot) % 2 + shot[3] == 0 for shot in shots]
    assert_same_bits(results, plain)


def test_the_average_is_a_running_one():
    events, _ = sample(bb72(0.005), 20)
    options = {"precision": "float64", "early_exit": False, "backend": "reference"}
    expected = np.log(1 / matrices(bb72(0.005))[1] - 1)
    for iterations in range(1, 6):
        bp = qbaton.from_dem(bb72(0.005), "bp", max_iter=iterations, **options)
        expected = expected + (everything(bp, events)["posteriors"] - expected) / 8
    decoder = qbaton.from_dem(bb72(0.005), "bposd", max_iter=5, osd_ranking="average", **options)
    np.testing.assert_allclose(everything(decoder, events)["posteriors"], expected, atol=1e-9)


def test_ranking_by_the_average_finds_lighter_solutions():
    dem = circuits.memory_circuit("gross", 0.003, rounds=6).detector_error_model()
    events, _ = sample(dem, 400)
    last, average = (
        qbaton.from_dem(dem, "bposd", "cpu", osd_method="osd_0", osd_ranking=ranking)
        .decode_detailed(events)
        .weight
        for ranking in ("last", "average")
    )
    assert average.mean() < last.mean() - 1


LONG_MODEL = """
import resource, numpy as np, scipy.sparse as sparse, qbaton
count = 300_000
chain = sparse.eye(count, count + 1) + sparse.eye(count, count + 1, 1)
shot = np.zeros(count, np.uint8)
shot[[1000, 1040, 250_000, 250_030]] = 1
decoder = qbaton.from_matrices(chain, 0.01, None, "bposd", "reference", max_iter=2)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(decoder.decode(shot).sum(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the unit of ru_maxrss differs")
def test_memory_follows_the_band_and_not_the_square():
    flips, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", LONG_MODEL]).split())
    assert flips == 70
    assert kilobytes < 100_000  # A dense bit matrix of this size would take 11 GB.


def test_ctrl_c_ends_a_batch():
    events = np.tile(sample(bb72(0.02), 1000)[0], (300, 1))
    decoder = qbaton.from_dem(bb72(0.02), "bposd", "cpu", threads=2, osd_order=500)
    with interrupted_after(0.3):
        decoder.decode_batch(events)
    assert decoder.decode_detailed(events[:3]).converged.all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "bp", "osd_method": "osd_0"}, "correlated, but the algorithm is bp"),
        ({"algorithm": "bposd", "osd_method": "none"}, "needs osd_method osd_0 or osd_cs"),
        ({"algorithm": "bposd", "osd_method": "osd_0", "osd_order": 3}, "needs osd_method osd_cs"),
        ({"algorithm": "bposd", "osd_method": "osd_x"}, "osd_e or lsd_e, not 'osd_x'"),
        ({"osd_order": 3}, "osd_order 3 needs osd_method osd_cs, not none"),
        ({"osd_method": "osd_cs", "osd_ranking": "average"}, "option of algorithm bposd"),
    ],
)
def test_options_that_would_be_ignored_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        qbaton.from_dem(REP3, **options)


@pytest.mark.real_gpu
@pytest.mark.parametrize("options", [{"algorithm": "bposd"}, {"num_sets": 1, "pre_iter": 4}])
def test_many_chunks_on_many_threads(gpu_backend, options):
    events, _ = sample(bb72(), 100_000)
    ours, expected = (
        qbaton.from_dem(bb72(), backend=b, osd_method="osd_0", **options).decode_detailed(events)
        for b in (gpu_backend, "cpu")
    )
    assert_same_bits(vars(ours), {k: v for k, v in vars(expected).items() if v is not None})
