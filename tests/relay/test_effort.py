"""The gap, adaptive stopping, the presets and `fit`."""

import itertools

import numpy as np
import pytest

import qbaton
from qbaton import _fit, adapters
from support import (
    REP3,
    assert_same_bits,
    bb72,
    everything,
    run_program,
    sample,
    surface_code,
)


def details(dem, events, **options):
    return qbaton.from_dem(dem, backend="cpu", **options).decode_detailed(events)


def failed(results, actual):
    return (results.observables != actual).any(axis=1)


def test_the_gap_is_to_the_lightest_solution_of_another_class():
    """On a repetition code a shot has two solutions, so a finite gap can have but one value."""
    priors = np.random.default_rng(0).uniform(0.1, 0.4, 7)
    shots = list(itertools.product([0, 1], repeat=6))
    chain = np.eye(6, 7) + np.eye(6, 7, 1)
    options = {"gamma_dist_interval": (-1, 1), "stopping_criterion": "all"}
    wide = np.zeros((40, 7))
    wide[39, 0] = 1
    for observables in np.eye(1, 7), wide, None:
        results = qbaton.from_matrices(chain, priors, observables, **options).decode_detailed(shots)
        found = np.isfinite(results.gap)
        assert found.sum() > 10
        expected = np.log(1 / priors - 1).sum() - 2 * results.weight
        np.testing.assert_allclose(results.gap[found], expected[found], atol=1e-4)


def test_the_gap_follows_each_change_of_the_answer():
    events, _ = sample(bb72(0.006), 400)
    runs = [details(bb72(0.006), events, stop_nconv=n) for n in range(1, 8)]
    assert np.isinf(runs[0].gap[runs[0].converged]).all()
    seen = np.zeros(2, int)
    for before, after in itertools.pairwise(runs):
        gain = before.weight - after.weight
        switched = (before.observables != after.observables).any(axis=1)
        lighter = (gain > 0) & ~switched
        np.testing.assert_array_equal(after.gap[switched], gain[switched])
        np.testing.assert_array_equal(after.gap[lighter], (before.gap + gain)[lighter])
        assert (after.gap <= before.gap)[gain == 0].all()
        seen += switched.sum(), np.isfinite(after.gap[lighter]).sum()
    assert seen.all()


def test_a_shot_without_a_solution_has_no_confidence():
    results = details("error(0.1) D0 D1 L0", [[1, 0], [1, 1]])
    assert results.gap.tolist() == [0, np.inf]


def test_the_gap_ranks_failures():
    events, actual = sample(bb72(), 10_000)
    results = details(bb72(), events, preset="accurate")
    failures = failed(results, actual)
    least_confident = np.argsort(results.gap)[: len(events) // 20]
    assert failures[least_confident].sum() > 0.5 * failures.sum()


@pytest.mark.parametrize(("least", "price"), [(1, 10), (2, 1000), (3, 4)])
def test_adaptive_stopping_picks_one_of_the_plain_results(least, price):
    events, _ = sample(bb72(0.005), 300)
    most, common = 6, {"num_sets": 15}
    plain = [vars(details(bb72(0.005), events, stop_nconv=n + 1, **common)) for n in range(most)]
    quota = np.minimum(least + plain[0]["iterations"] // price, most)
    shots = np.arange(len(events))

    def at(name, counts):
        return np.stack([run[name] for run in plain])[counts - 1, shots]

    disputed = np.isfinite(at("gap", quota))
    assert least == 1 or (disputed & (quota < most)).any()
    expected = np.where(disputed, most, quota)
    adaptive = {"stopping_criterion": "adaptive", "min_nconv": least, "iter_per_nconv": price}
    actual = vars(details(bb72(0.005), events, stop_nconv=most, **adaptive, **common))
    assert_same_bits(actual, {k: at(k, expected) for k, v in actual.items() if v is not None})


def test_presets_trade_iterations_for_failures():
    events, actual = sample(bb72(0.005), 3000)
    fast, balanced, accurate = (
        details(bb72(0.005), events, preset=name) for name in ("fast", "balanced", "accurate")
    )
    assert fast.iterations.sum() < balanced.iterations.sum() < accurate.iterations.sum()
    assert failed(accurate, actual).sum() < failed(fast, actual).sum()


def test_a_preset_only_changes_defaults():
    events, _ = sample(bb72(0.005), 100)
    config = adapters.make_qbaton(bb72(0.005), preset="accurate", stop_nconv=7).config
    assert (config["stop_nconv"], config["stopping_criterion"]) == (7, "adaptive")
    names = ["stopping_criterion", "stop_nconv", "min_nconv", "iter_per_nconv", "num_sets"]
    names += ["pre_iter", "set_max_iter", "gamma0", "gamma_dist_interval"]
    spelt = qbaton.from_dem(bb72(0.005), **{name: config[name] for name in names})
    preset = qbaton.from_dem(bb72(0.005), stop_nconv=7, preset="Accurate")
    assert_same_bits(everything(preset, events), everything(spelt, events))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_nconv": 2}, "min_nconv needs stopping_criterion adaptive, not nconv"),
        ({"preset": "fast", "stopping_criterion": "all", "iter_per_nconv": 2}, "not all"),
        ({"preset": "fast", "algorithm": "bposd"}, "preset is an option of algorithm relay"),
        ({"preset": "best"}, "none, fast, balanced, accurate or auto, not 'best'"),
    ],
)
def test_refused_options(options, message):
    with pytest.raises(ValueError, match=message):
        qbaton.from_dem(REP3, **options)


def test_the_program_writes_the_same_gaps(tmp_path):
    events, _ = sample(bb72(0.005), 200)
    bb72(0.005).to_file(tmp_path / "dem")
    lines = "".join("".join(map(str, row)) + "\n" for row in events.astype(int)).encode()
    flags = ["predict", "--dem", tmp_path / "dem", "--gap_out", tmp_path / "gaps"]
    assert run_program(*flags, stdin=lines).returncode == 0
    expected = details(bb72(0.005), events).gap
    assert 0 < np.isinf(expected).sum() < len(events)
    np.testing.assert_allclose(np.loadtxt(tmp_path / "gaps"), expected, atol=1e-7, rtol=0)
    clash = run_program(*flags, "--converged_out", tmp_path / "gaps", stdin=lines)
    assert b"--converged_out and --gap_out are the same file" in clash.stderr


def test_fit_finds_its_way_from_bad_strengths(monkeypatch):
    bad = _fit._Candidate(0.9, 0.6, 0.95)
    improve, starts = _fit._Search.improve, [bad]

    def improve_from_bad(search, best, _, step):
        return improve(search, starts.pop() if starts else best, (), step)

    monkeypatch.setattr(_fit._Search, "improve", improve_from_bad)
    dem = surface_code(5, 0.004, rounds=2)
    fitted = qbaton.fit(dem, shots=10_000, preset="fast", backend="cpu")
    assert sorted(fitted) == ["backend", "gamma0", "gamma_dist_interval", "preset"]
    events, actual = sample(dem, 50_000)
    before = details(dem, events, preset="fast", **bad.options())
    after = qbaton.from_dem(dem, **fitted).decode_detailed(events)
    assert failed(after, actual).sum() < 0.7 * failed(before, actual).sum()


def test_fit_does_not_depend_on_the_back_end_or_need_failures():
    for dem in surface_code(3, 1e-5, rounds=1), "error(0.1) D0 L0", "logical_observable L0":
        first, second = (qbaton.fit(dem, shots=300, backend=b) for b in ("cpu", "reference"))
        assert first | {"backend": "reference"} == second


@pytest.mark.parametrize(
    ("dem", "options", "error", "message"),
    [
        ("error(0.1) D0", {}, ValueError, "no observables"),
        (REP3, {"gamma0": 0.2}, TypeError, "does not take gamma0"),
        (REP3, {"algorithm": "bp"}, ValueError, "only algorithm relay"),
        (REP3, {"seed": 1}, TypeError, "does not take seed"),
        (REP3, {"shots": 0}, ValueError, "at least 1"),
    ],
)
def test_fit_refuses(dem, options, error, message):
    with pytest.raises(error, match=message):
        qbaton.fit(dem, **options)
