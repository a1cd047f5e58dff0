"""Racing chains and deadlines, against a definition that decodes each chain on its own."""

import numpy as np
import pytest

import qbaton
from same_bits import assert_same_in_parts, compare_with_reference, small_case, small_matrices
from support import assert_same_bits, bb72, everything, matrices, sample

BRIEF = {"pre_iter": 4, "set_max_iter": 5}


def legs_of_chain(model, shot, gammas):
    """Lists the depth and the results at the end of each leg of plain Relay-BP with these gammas.
    A later leg k takes row k of explicit_gammas, so row 0 is a filler."""
    table = np.vstack([gammas[:1], gammas])
    return [
        everything(
            qbaton.from_matrices(
                *model,
                backend="cpu",
                explicit_gammas=table,
                num_sets=legs,
                stopping_criterion="all",
                **BRIEF,
            ),
            [shot],
        )
        for legs in range(len(gammas) + 1)
    ]


def race_by_definition(model, shot, gammas, chains, wanted):
    """Returns the depth, the number of solutions and the weight of the lightest, for a race in
    which each chain ends at its first solution."""
    runs = [legs_of_chain(model, shot, gammas[1 + chain :: chains]) for chain in range(chains)]
    first = runs[0][0]
    ends = []  # For each chain, its depth and whether it has found a solution.
    for chain, run in enumerate(runs):
        known = first["solutions"][0] if chain else 0
        found = [leg for leg in run if leg["solutions"][0] > known]
        ends.append(((found or run[-1:])[0], bool(found)))
    depths = sorted(leg["iterations"][0] for leg, found in ends if found)
    deepest = max(leg["iterations"][0] for leg, _ in ends)
    depth = depths[wanted - 1] if len(depths) >= wanted else deepest
    counted = [leg for leg, found in ends if found and leg["iterations"][0] <= depth]
    return depth, len(counted), min(leg["weight"][0] for leg in counted or [first])


def test_a_race_counts_the_shallowest_solutions():
    model = matrices(bb72(0.005))
    gammas = np.random.default_rng(1).uniform(-0.24, 0.66, (13, len(model[1])))
    shots, _ = sample(bb72(0.005), 12)
    options = {"explicit_gammas": gammas, "num_sets": 12, "stop_nconv": 2, "chains": 4, **BRIEF}
    results = qbaton.from_matrices(*model, **options).decode_detailed(shots)
    expected = [race_by_definition(model, shot, gammas, 4, 2) for shot in shots]
    assert list(zip(results.iterations, results.solutions, results.weight, strict=True)) == expected
    assert {0, 2} <= set(results.solutions)


RACES = [
    {"chains": 4, "num_sets": 22, "stop_nconv": 2},
    {"chains": 2, "num_sets": 9, "stop_nconv": 5, "deadline": 17},
    {"chains": 7, "num_sets": 30, "preset": "fast", "iter_per_nconv": 3, "osd_method": "osd_0"},
    {"chains": 3, "num_sets": 7, "stopping_criterion": "all"},
    {"num_sets": 9, "deadline": 11},
]


@pytest.mark.parametrize("options", RACES, ids=str)
def test_every_back_end_gives_the_same_bits_however_shots_are_batched(backend, options):
    make, shots = small_case()
    decoder, expected = compare_with_reference(
        make, shots, [{"backend": backend}], **BRIEF, **options
    )
    assert_same_in_parts(decoder, shots[:5], [1, 3], {k: v[:5] for k, v in expected.items()})


def test_chains_share_their_shot_s_priors(backend):
    checks, priors, observables, shots = small_matrices()
    rows = np.clip(priors * np.random.default_rng(2).uniform(0.3, 2, (6, len(priors))), 0, 0.4)
    options = {"chains": 3, "num_sets": 9, "stop_nconv": 2, **BRIEF}
    decoder = qbaton.from_matrices(checks, priors, observables[:5], backend=backend, **options)
    actual = everything(decoder, shots[:6], rows)
    for k, row in enumerate(rows):
        own = qbaton.from_matrices(checks, row, observables[:5], backend="reference", **options)
        expected = everything(own, shots[k : k + 1])
        assert_same_bits({name: array[k : k + 1] for name, array in actual.items()}, expected)


def test_threads_that_share_a_race_agree_with_the_reference(precision):
    shots, _ = sample(bb72(0.005), 60)
    compare_with_reference(
        lambda **options: qbaton.from_dem(bb72(0.005), **options),
        shots,
        [{"backend": "cpu", "threads": threads} for threads in (1, 5)],
        precision=precision,
        chains=9,
        num_sets=27,
        set_max_iter=12,
    )


def test_without_observables_the_gap_is_to_any_other_solution():
    checks, priors, _ = matrices(bb72(0.005))
    shots, _ = sample(bb72(0.005), 200)
    options = {"chains": 8, "num_sets": 40}
    plain = qbaton.from_matrices(checks, priors, **options).decode_detailed(shots)
    each_error = np.eye(len(priors), dtype=np.uint8)
    spelled = qbaton.from_matrices(checks, priors, each_error, **options).decode_detailed(shots)
    assert np.isfinite(plain.gap).sum() > 20
    np.testing.assert_array_equal(plain.gap, spelled.gap)


@pytest.mark.parametrize("chains", [1, 8])
def test_a_deadline_changes_only_the_shots_that_pass_it(chains):
    shots, _ = sample(bb72(0.005), 300)
    free = everything(qbaton.from_dem(bb72(0.005), backend="cpu", chains=chains), shots)
    timed = everything(
        qbaton.from_dem(bb72(0.005), backend="cpu", chains=chains, deadline=30), shots
    )
    np.testing.assert_array_equal(timed["iterations"], np.minimum(free["iterations"], 30))
    early = free["iterations"] < 30
    assert 30 < early.sum() < 270
    for name in "observables", "errors", "weight", "gap", "solutions":
        np.testing.assert_array_equal(timed[name][early], free[name][early])


def test_chains_shorten_the_tail_and_fail_no_more_often():
    shots, truth = sample(bb72(0.005), 3000)
    serial = qbaton.from_dem(bb72(0.005), backend="cpu").decode_detailed(shots)
    raced = qbaton.from_dem(bb72(0.005), backend="cpu", chains=16).decode_detailed(shots)
    assert np.percentile(raced.iterations, 99) < np.percentile(serial.iterations, 99) / 3
    failures = [(r.observables != truth).any(axis=1).sum() for r in (serial, raced)]
    assert failures[1] < 1.1 * failures[0]
