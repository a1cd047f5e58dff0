"""`fit` and `collect` take the matrices that `from_matrices` takes."""

import numpy as np
import pytest
import scipy.sparse

import qbaton
from support import REP3, matrices, surface_code

H, OBSERVABLES = [[1, 1, 0], [0, 1, 1]], [[1, 0, 0]]
RUN = {"max_shots": 500, "seed": 1, "backend": "cpu"}


def test_collect_counts_what_the_matrices_own_decoder_does():
    given = matrices(surface_code(3, 0.02, rounds=2))
    (stats,) = qbaton.collect(given, **RUN)
    counts = qbaton.from_matrices(*given, backend="cpu").count_failures(500, seed=1)
    assert stats.errors == counts.failures > 0


@pytest.mark.parametrize(
    "task",
    [
        (H, 0.1, OBSERVABLES),
        (scipy.sparse.csr_array(H), np.full((3, 1), 0.1), np.array(OBSERVABLES, bool)),
        (((1, 1, 0), (0, 3, 1)), (0.1, 0.1, 0.1), ((1, 0, 0),)),
    ],
)
def test_matrices_have_the_id_of_a_fixed_text(task):
    (expected,) = qbaton.collect(REP3 + "detector D1\nlogical_observable L0", **RUN)
    assert [stats.strong_id for stats in qbaton.collect(task, **RUN)] == [expected.strong_id]


def test_tuples_of_three_tasks_are_not_matrices():
    plain = tuple((H, p, OBSERVABLES) for p in (0, 0.1, 0.3))
    paired = tuple((task, {"p": task[1]}) for task in plain)
    texts = tuple(REP3.replace("0.1", p) for p in ("0", "0.1", "0.3"))
    errors = [[s.errors for s in qbaton.collect(tasks, **RUN)] for tasks in (plain, paired, texts)]
    assert errors[0] == errors[1] == errors[2] == sorted(set(errors[0]))
    assert qbaton.collect(paired[1], **RUN)[0].json_metadata == {"p": 0.1}


def test_fit_finds_the_same_as_for_the_model():
    model, settings = surface_code(3, 0.02, rounds=1), {"shots": 200, "backend": "cpu"}
    assert qbaton.fit(matrices(model), **settings) == qbaton.fit(model, **settings)


@pytest.mark.parametrize("run", [qbaton.fit, lambda task: qbaton.collect(task, **RUN)])
@pytest.mark.parametrize(
    ("task", "message"),
    [
        ((H, 0.1), "no observables"),
        ((H, 0.1, None), "no observables"),
        ((H, [0.1, 0.1], OBSERVABLES), "priors has shape"),
        ((H, [0.1, 2, 0.1], OBSERVABLES), r"prior.*1"),
        ((H, 0.1, [[1, 0]]), "columns"),
        (np.array(H), r"one tuple, \(H, priors, observables\)"),
        ([H, 0.1, OBSERVABLES], r"one tuple, \(H, priors, observables\)"),
    ],
)
def test_refusals(run, task, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(task)
