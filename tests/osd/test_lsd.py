"""Localized statistics decoding, against a plain definition."""

import itertools

import numpy as np
import pytest
import scipy.sparse

import qbaton
from qbaton import circuits
from support import (
    PRECISIONS,
    REP3,
    assert_same_bits,
    bb72,
    everything,
    interrupted_after,
    matrices,
    sample,
    surface_code,
)

METHODS = ["lsd_0", "lsd_cs"]


class Basis:
    """Independent variables. A vector over the detectors is an integer's bits."""

    def __init__(self):
        self.pivots, self.variables = {}, set()

    def reduce(self, vector):
        """Returns what the basis cannot explain, and the variables that explain the rest."""
        used = set()
        while vector.bit_length() in self.pivots:
            column, variables = self.pivots[vector.bit_length()]
            vector, used = vector ^ column, used ^ variables
        return vector, used

    def offer(self, variable, column):
        rest, used = self.reduce(column)
        if rest:
            self.pivots[rest.bit_length()] = rest, used | {variable}
            self.variables.add(variable)


def as_integer(bits):
    return sum(1 << int(k) for k in np.flatnonzero(bits))


def sweep(solution, cycles, weights, order):
    pairs = itertools.combinations(range(len(cycles[:order])), 2)
    moves = {(k, k): cycle for k, cycle in enumerate(cycles)}
    moves |= {(i, j): cycles[i] ^ cycles[j] for i, j in pairs}

    def change(move):
        return sum(-weights[v] if v in solution else weights[v] for v in moves[move])

    while lighter := sorted((change(move), move) for move in moves if change(move) < 0):
        for _, move in lighter:
            if change(move) < 0:
                solution = solution ^ moves[move]
    return solution


def try_all(solution, cycles, weights, order):
    candidates = [solution]
    for cycle in cycles[:order]:
        candidates += [each ^ cycle for each in candidates]
    return min(candidates, key=lambda each: sum(weights[v] for v in each))


def plain_lsd(checks, priors, posteriors, shot, order, sweep=sweep):
    """Returns the solution's variables, or None if there is none. An order of 0 means lsd_0."""
    ranking = np.argsort(posteriors.clip(-3e38, 3e38).astype(np.float32), kind="stable")
    columns = {int(v): as_integer(checks[:, v]) for v in ranking if priors[v]}
    syndrome, basis, untaken = as_integer(shot), Basis(), list(columns)
    clusters = [1 << int(detector) for detector in np.flatnonzero(shot)]
    while invalid := sum(each for each in clusters if basis.reduce(syndrome & each)[0]):
        variable = next((v for v in untaken if columns[v] & invalid), None)
        if variable is None:
            return None
        untaken.remove(variable)
        column = columns[variable]
        basis.offer(variable, column)
        met = sum(each for each in clusters if each & column)
        clusters = [each for each in clusters if not each & column] + [met | column]
    solution = basis.reduce(syndrome)[1]
    weights = {v: round(np.log((1 - priors[v]) / priors[v]) * 2**20) for v in columns}
    for cluster in clusters if order else []:
        inside = [v for v in columns if not columns[v] & ~cluster]
        for v in inside:
            basis.offer(v, columns[v])
        cycles = [basis.reduce(columns[v])[1] | {v} for v in inside if v not in basis.variables]
        solution = sweep(solution, cycles, weights, order)
    return solution


def random_model(seed):
    """Returns a banded check matrix with distinct columns, priors, and shots from light to heavy.
    The last two shots are random and may be unsolvable. Odd seeds have priors that tie."""
    rng = np.random.default_rng(seed)
    rows, reach = [(6, 6), (64, 8), (90, 90), (150, 12)][seed // 2 % 4]
    checks = np.zeros((rows, int(rows * [3, 0.9, 2][seed % 3])), np.uint8)
    for column in checks.T:
        column[rng.integers(rows - reach + 1) + rng.choice(reach, rng.integers(2, 5), False)] = 1
    checks = rng.permutation(np.unique(checks, axis=1), axis=1)
    priors = rng.choice([0.05, 0.1] if seed % 2 else rng.uniform(0.01, 0.2, 999), checks.shape[1])
    errors = rng.random((10, len(priors))) < np.linspace(0.03, 0.3, 10)[:, None]
    shots = errors @ checks.T.astype(int) % 2
    shots[-2:] = rng.integers(0, 2, shots[-2:].shape)
    return checks, priors, shots.astype(np.uint8)


@pytest.mark.parametrize("own_priors", [False, True])
@pytest.mark.parametrize("order", [0, 1, 12])
@pytest.mark.parametrize("seed", range(12))
def test_against_the_definition(seed, order, own_priors):
    checks, priors, shots = random_model(seed)
    options = {"osd_method": METHODS[order > 0], "osd_order": order, "max_iter": 2, "threads": 1}
    precision = PRECISIONS[seed // 4]
    decoder = qbaton.from_matrices(checks, priors, None, "bposd", "cpu", precision, **options)
    rows = np.tile(priors, (len(shots), 1))
    if own_priors:
        rows *= np.random.default_rng(seed).choice([0, 0.5, 2], rows.shape, p=[0.06, 0.47, 0.47])
    results = everything(decoder, shots, rows if own_priors else None)
    unsolved = np.flatnonzero(results["solutions"] == 0)
    assert len(unsolved)
    for k in unsolved:
        expected = plain_lsd(checks, rows[k], results["posteriors"][k], shots[k], order)
        assert results["converged"][k] == (expected is not None)
        if expected is not None:
            assert set(np.flatnonzero(results["errors"][k])) == expected
            np.testing.assert_array_equal(checks @ results["errors"][k] % 2, shots[k])
            weight = np.log(1 / rows[k][list(expected)] - 1).sum()
            assert results["weight"][k] == pytest.approx(weight, abs=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_the_exhaustive_sweep_against_its_definition(seed):
    checks, priors, shots = random_model(seed)
    options = {"algorithm": "bposd", "max_iter": 2, "osd_method": "lsd_e", "osd_order": 6}
    results = everything(qbaton.from_matrices(checks, priors, backend="cpu", **options), shots)
    unsolved = np.flatnonzero(results["solutions"] == 0)
    assert len(unsolved)
    for k in unsolved:
        expected = plain_lsd(checks, priors, results["posteriors"][k], shots[k], 6, try_all)
        assert results["converged"][k] == (expected is not None)
        assert expected is None or set(np.flatnonzero(results["errors"][k])) == expected


def test_the_sweep_only_lightens_and_every_observable_is_predicted():
    checks, priors, _ = matrices(bb72(0.006))
    observables = np.random.default_rng(0).integers(0, 2, (70, len(priors)), np.uint8)
    events, _ = sample(bb72(0.006), 100)
    weights = []
    for method in METHODS:
        options = {"osd_method": method, "max_iter": 3}
        decoder = qbaton.from_matrices(checks, priors, observables, "bposd", "cpu", **options)
        results = everything(decoder, events)
        errors = results["errors"].astype(np.uint8)
        assert results["converged"].all()
        np.testing.assert_array_equal(errors @ checks.T % 2, events)
        np.testing.assert_array_equal(errors @ observables.T % 2, results["observables"])
        weights.append(results["weight"])
    assert (weights[1] <= weights[0]).all()
    assert (weights[1] < weights[0]).sum() > 10


@pytest.mark.parametrize("method", METHODS)
def test_an_unsolvable_shot_keeps_the_guess_and_is_flagged(method):
    dem = "error(0.1) D0 D1 L0\nerror(0.9) D1 D2\ndetector D3"
    shots = list(itertools.product([0, 1], repeat=4))
    plain = everything(qbaton.from_dem(dem, "bp", "cpu", max_iter=1), shots)
    results = everything(qbaton.from_dem(dem, "bposd", "cpu", max_iter=1, osd_method=method), shots)
    solved = results["converged"]
    assert solved.tolist() == [sum(shot) % 2 + shot[3] == 0 for shot in shots]
    assert_same_bits(*({k: v[~solved] for k, v in each.items()} for each in (results, plain)))


@pytest.mark.parametrize("method", METHODS)
def test_clusters_as_long_as_a_large_ring(method):
    count = 200_000
    ring = sum(scipy.sparse.eye(count, count, offset) for offset in (0, 1, 1 - count))
    shots = np.zeros((3, count), np.uint8)
    shots[0, 5] = shots[1, [1000, 1040, 150_000, 150_030]] = shots[2, [7, 60_007]] = 1
    options = {"osd_method": method, "max_iter": 2, "threads": 1}
    decoder = qbaton.from_matrices(ring, 0.01, None, "bposd", "cpu", **options)
    results = decoder.decode_detailed(shots, errors=True)
    assert results.converged.tolist() == [False, True, True]
    assert results.errors[1:].sum(axis=1).tolist() == [70, 60_000]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "bposd", "max_iter": 2},
        {"algorithm": "relay", "num_sets": 1, "pre_iter": 2, "set_max_iter": 1},
        {"algorithm": "correlated", "num_sets": 1, "pre_iter": 1, "set_max_iter": 1},
    ],
    ids=lambda options: options["algorithm"],
)
def test_each_algorithm_solves_every_shot_with_the_references_bits(options, method):
    dem = surface_code(5, 0.02, rounds=3)
    events, _ = sample(dem, 20)
    ours, reference = (
        everything(qbaton.from_dem(dem, osd_method=method, **options, **more), events)
        for more in ({"backend": "cpu", "threads": 3}, {"backend": "reference"})
    )
    assert_same_bits(ours, reference)
    assert ours["converged"].all()
    np.testing.assert_array_equal(ours["errors"] @ matrices(dem)[0].T % 2, events)
    without = options | {"algorithm": options["algorithm"].removesuffix("osd")}
    assert (
        not qbaton.from_dem(dem, backend="cpu", **without).decode_detailed(events).converged.all()
    )


def test_every_back_end_has_the_references_bits(backend):
    events, _ = sample(bb72(0.006), 8)
    options = {"algorithm": "bposd", "osd_method": "lsd_cs", "max_iter": 3}
    ours, reference = (
        everything(qbaton.from_dem(bb72(0.006), backend=name, **options), events)
        for name in (backend, "reference")
    )
    assert (ours["solutions"] == 0).any()
    assert_same_bits(ours, reference)


def test_a_sweep_of_order_0_is_no_sweep():
    events, _ = sample(bb72(0.006), 50)
    plain, swept = (
        qbaton.from_dem(bb72(0.006), "bposd", "cpu", max_iter=2, osd_method=method, osd_order=0)
        for method in METHODS
    )
    assert_same_bits(everything(swept, events), everything(plain, events))


def test_an_order_needs_a_sweep():
    with pytest.raises(ValueError, match="osd_order 3 needs osd_method lsd_cs, not lsd_0"):
        qbaton.from_dem(REP3, osd_method="lsd_0", osd_order=3)


def test_ctrl_c_ends_a_batch_and_leaves_no_trace():
    dem = circuits.memory_circuit("bb72", 0.02, rounds=40).detector_error_model()
    events, _ = sample(dem, 2000)
    options = {"osd_method": "lsd_cs", "osd_order": 200, "max_iter": 1, "threads": 1}
    decoder = qbaton.from_dem(dem, "bposd", "cpu", **options)
    before = everything(decoder, events[:2])
    with interrupted_after(0.3):
        decoder.decode_batch(events)
    assert_same_bits(everything(decoder, events[:2]), before)
