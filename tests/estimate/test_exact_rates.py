"""A quick part of bench/exact_rates.py, and the checks that must catch a wrong estimate."""

import copy

import numpy as np
import pytest

import qbaton
from exact_rates import BPOSD, CASES, chain, exact_rate, measure
from qbaton._estimate import lightest
from qbaton._estimate.conclusion import Conclusion
from qbaton._estimate.evidence import EvidenceFile, LightSetBound
from qbaton._estimate.trials import Tally, Trials
from qbaton._postselection import Postselection


def test_the_exact_rate_is_that_of_the_textbook():
    assert exact_rate(chain([1e-6] * 3), BPOSD) == pytest.approx(3e-12 - 2e-18, rel=1e-9)


@pytest.mark.parametrize("name", ["toric, 4 by 4", "Golay", "repetition circuit, d = 5"])
def test_the_interval_covers_the_exact_rate(name):
    run = measure(name, range(12), {"walkers": 128})
    assert run["covered"] >= 10
    assert run["doubted"] <= 1
    assert run["mean_over_exact"] == pytest.approx(1, abs=0.1)
    assert run["median_high_over_low"] < 2.25


@pytest.mark.filterwarnings("ignore::qbaton.ConvergenceWarning")
def test_walkers_start_lower_where_failures_are_slow_to_decode():
    dem, options = CASES["toric, 4 by 4, plain BP"]()
    slow, quick = (
        qbaton.estimate(dem, seed=1, walkers=128, **options | {"max_iter": iterations})
        for iterations in (options["max_iter"], 10)
    )
    assert slow.levels[0].rate < quick.levels[0].rate / 10
    assert slow.low < exact_rate(dem, options) < slow.high
    assert not slow.doubts


def test_a_rare_fault_that_high_noise_hides_is_found_and_reported():
    dem, options = CASES["two chains, one hidden"]()
    with pytest.warns(qbaton.DoubtWarning, match="missed sets of 2 errors"):
        result = qbaton.estimate(dem, seed=1, walkers=256, **options)
    truth = exact_rate(dem, options)
    assert result.levels[-1].high < truth / 5
    assert result.low < truth < result.high
    assert result.rate == pytest.approx(truth, rel=0.5)
    assert set(result.lightest[0]) < {11, 12, 13}
    assert "DOUBTFUL" in str(result)


def test_hidden_sets_that_add_only_a_part_of_the_rate_are_reported():
    dem, options = CASES["two chains, close rivals"]()
    with pytest.warns(qbaton.DoubtWarning, match="missed sets of 3 errors"):
        result = qbaton.estimate(dem, seed=1, walkers=256, **options)
    assert result.levels[-1].high < exact_rate(dem, options) < result.high < 10 * result.low


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """The evidence of a sound run, which each test damages in its own way."""
    path = tmp_path_factory.mktemp("estimate") / "saved.json"
    result = qbaton.estimate(chain([1e-4] * 5), seed=1, walkers=512, save=path, **BPOSD)
    assert not result.doubts
    (key,) = (key for key in EvidenceFile(path, "", {})._read_all() if key.startswith("task"))
    return EvidenceFile(path, key, {}).read()


def conclude(evidence):
    return Conclusion(evidence, 5e-4).estimate("decoder", None)


def test_walkers_that_fall_too_steeply_are_caught_by_both_other_methods(sound):
    evidence = copy.deepcopy(sound)
    for level, logs in enumerate(evidence.descents[0].log_ratios):
        logs[:] = [each - 0.5 * level for each in logs]
    result = conclude(evidence)
    assert [word in " ".join(result.doubts) for word in ("sampling gives", "spectrum gives")] == [
        1,
        1,
    ]
    assert result.rate < 1e-12
    assert result.high > 1e-11


def test_a_group_that_carries_the_estimate_is_caught(sound):
    evidence = copy.deepcopy(sound)
    evidence.descents[0].log_ratios[-1][0] += np.log(30)
    assert "have not mixed" in " ".join(conclude(evidence).doubts)


def test_overlooked_sets_count_per_kept_shot(sound):
    evidence = copy.deepcopy(sound)
    evidence.samples[-1], evidence.overlooked = Tally(10**4, 0, 9000), {(0,): 1e-9}
    assert "add 1e-08 to the rate" in " ".join(conclude(evidence).doubts)


def test_the_interval_reaches_up_where_a_few_walkers_would_decide_the_rate(sound):
    plain, evidence = conclude(sound), copy.deepcopy(sound)
    top, walkers = plain.levels[0], plain.walkers
    assert sound.light_sets.ratio == pytest.approx(plain.rate / top.rate, rel=0.7)
    # One walker that starts with such a set would double the rate.
    evidence.light_sets = LightSetBound(walkers * plain.rate / top.rate, ceiling=1)
    assert conclude(evidence).high == pytest.approx(plain.high + 3 * plain.rate, rel=0.01)
    evidence.overlooked = {(0, 1): plain.rate / 1000}
    assert "missed sets of 2 errors" in " ".join(conclude(evidence).doubts)
    # An allowance that raises no doubt is part of the interval by which the run ends.
    evidence.light_sets = evidence.light_sets._replace(ceiling=plain.rate / 2)
    assert not conclude(evidence).doubts
    assert Conclusion(evidence, 5e-4).best.high == conclude(evidence).high > 1.4 * plain.high


@pytest.mark.parametrize("p", [0.001, 0.999])
def test_a_failing_set_leads_to_lighter_ones_that_no_cluster_is_as_large_as(p):
    trials = Trials(qbaton.from_dem(chain([p] * 21), **BPOSD), Postselection())
    assert lightest.lighter_than(trials, 13, [], 512) == []
    found = lightest.lighter_than(trials, 13, [tuple(range(13))], 512)
    assert set(map(len, found)) == {11}


def test_a_level_that_should_have_failed_and_never_did_is_caught(sound):
    evidence = copy.deepcopy(sound)
    evidence.samples[1] = Tally(10**6, 0)
    assert "sampling gives" in " ".join(conclude(evidence).doubts)
