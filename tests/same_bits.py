"""Models, shots and options on which every back end must match the reference bit for bit.

Each function named *_case returns a pair: a function that makes a decoder from options, and shots.
"""

import functools

import numpy as np
import scipy.sparse

import qbaton
from support import assert_same_bits, everything

VARIED_OPTIONS = [
    {"preset": "balanced", "num_sets": 20, "min_nconv": 2, "iter_per_nconv": 9},
    {"algorithm": "bposd", "osd_ranking": "average", "max_iter": 7},
    {"num_sets": 20},
    {"num_sets": 2, "pre_iter": 3, "set_max_iter": 3, "osd_method": "osd_0"},
    {"num_sets": 3, "stopping_criterion": "all", "alpha": 0.9, "pre_iter": 4, "seed": 5},
    {"num_sets": 4, "stopping_criterion": "pre_iter", "alpha": 0, "pre_iter": 3},
    {"algorithm": "bp"},
    {"algorithm": "bp", "early_exit": False},
]


def compare_with_reference(make, shots, variants, **options):
    """Asserts that each variant, a dict of further options, gives the reference's results. Returns
    the last variant's decoder and the reference's results."""
    expected = everything(make(backend="reference", **options), shots)
    for variant in variants:
        decoder = make(**variant, **options)
        assert decoder.backend == variant["backend"]
        assert_same_bits(everything(decoder, shots), expected)
        # A kernel may take another path when errors and posteriors are not requested.
        brief = vars(decoder.decode_detailed(shots))
        assert_same_bits(brief, {k: v for k, v in expected.items() if brief[k] is not None})
    return decoder, expected


def assert_same_in_parts(decoder, shots, cuts, expected):
    parts = [everything(decoder, part) for part in np.split(shots, cuts)]
    assert_same_bits({k: np.concatenate([p[k] for p in parts]) for k in expected}, expected)


def maker(dem):
    return lambda **options: qbaton.from_dem(dem, **options)


def high_degree_case(degree):
    """One error lies in `degree` checks, so it sums many saturated messages of either sign."""
    checks = np.hstack([np.ones((degree, 1)), np.eye(degree)])
    priors = np.where(np.arange(degree + 1) < degree // 2, 1e-30, 1e-3)
    priors[0] = 0.2
    shots = np.tril(np.ones((degree, degree)))[:: degree // 13]
    return lambda **more: qbaton.from_matrices(checks, priors, **more), np.vstack(
        [shots, 1 - shots]
    )


def long_check_case(degree):
    """One check holds all `degree` errors, and a chain of checks joins each error to the next."""
    rng = np.random.default_rng(degree)
    chain = scipy.sparse.eye(degree - 1, degree) + scipy.sparse.eye(degree - 1, degree, 1)
    checks = scipy.sparse.vstack([np.ones((1, degree)), chain]).tocsr()
    priors = rng.uniform(1e-4, 4e-3, degree)
    shots = (checks @ (rng.random((6, degree)) < priors).T).T % 2
    return lambda **more: qbaton.from_matrices(checks, priors, **more), shots


def small_matrices():
    """Returns checks, priors, observables and shots. The model's GPU kernel compiles quickly, yet
    it has a long check, an empty check, an error in many checks and an error with p > 1/2."""
    rng = np.random.default_rng(0)
    checks = np.zeros((24, 90), np.uint8)
    for column in checks.T:
        column[rng.choice(23, rng.integers(2, 4), replace=False)] = 1
    checks[:17, 0] = checks[0, ::3] = 1
    priors = rng.choice([0.01, 0.02, 0.06, 1e-20], 90)
    priors[5] = 0.97
    shots = (rng.random((50, 90)) < priors) @ checks.T.astype(int) % 2
    shots[::8] = rng.integers(0, 2, shots[::8].shape)
    return checks, priors, rng.random((33, 90)) < 0.2, shots


def small_case():
    *model, shots = small_matrices()
    return lambda **more: qbaton.from_matrices(*model, **more), shots


def random_case(seed, with_options=True):
    """A random model with random options. Its rows and columns may be empty, short or long, its
    priors range from 0 to 1, and some of its shots may have no solution."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(1, [300, 700]) if seed % 3 else rng.integers(1, [12, 40])
    appeal = rng.pareto(1.5, (rows, 1)) * (rng.random((rows, 1)) < 0.9)
    degrees = rng.choice([1, 2, 3, 6, 20], columns, p=[0.2, 0.3, 0.3, 0.18, 0.02])
    checks = rng.random((rows, columns)) < appeal / max(appeal.sum(), 1e-9) * degrees
    priors = rng.choice([0.02, 0.02, 0.02, 0.003, 0.1, 1e-20, 0, 0.5, 0.97, 1], columns)
    if seed % 2:
        priors = np.clip(priors * rng.uniform(0.5, 1.5, columns), 0, 1)
    observables = rng.random((rng.choice([0, 1, 32, 70]), columns)) < 0.2
    shots = (rng.random((40, columns)) < priors) @ checks.T.astype(int) % 2
    shots[::8] = rng.integers(0, 2, shots[::8].shape)
    if not with_options:
        return functools.partial(qbaton.from_matrices, checks, priors, observables), shots
    options = {"alpha": rng.choice([1, 1, 0.625, 0])}
    if seed % 4 == 3:
        options |= {"algorithm": "bp", "max_iter": rng.integers(1, 90), "early_exit": seed % 8 == 3}
    else:
        options |= {
            "gamma0": rng.uniform(-1, 1),
            "pre_iter": rng.integers(1, 20),
            "num_sets": rng.integers(0, 6),
            "set_max_iter": rng.integers(1, 20),
            "stop_nconv": rng.integers(1, 4),
            "gamma_dist_interval": np.sort(rng.uniform(-1, 1, 2)),
            "explicit_gammas": rng.uniform(-1, 1, (3, columns)) if seed % 5 == 0 else None,
        }
    if seed % 4 == 1:
        options |= {"stopping_criterion": "adaptive", "stop_nconv": 5, "num_sets": 12}
        options |= {"min_nconv": rng.integers(1, 3), "iter_per_nconv": rng.integers(1, 9)}
    if seed % 12 in (2, 7, 11):
        options |= {"osd_method": "osd_cs", "osd_order": rng.integers(0, 9)}
    if seed % 12 in (7, 11):
        options |= {"algorithm": "bposd", "osd_ranking": "average"}
    return lambda **more: qbaton.from_matrices(checks, priors, observables, **options | more), shots
