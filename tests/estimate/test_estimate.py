"""`estimate` as users meet it: its tasks, its results, its file, its limits and its command."""

import dataclasses
import json
import math
import time

import numpy as np
import pytest
import sinter
import stim
from matplotlib.figure import Figure

import qbaton
from exact_rates import BPOSD, chain, exact_rate
from qbaton._estimate import command
from support import REP3, bb72, interrupted_after, matrices, run_program

QUICK = {"seed": 1, "walkers": 128, **BPOSD}
CHAIN = chain([1e-4] * 5)


def timeless(result):
    return dataclasses.replace(result, seconds=0)


def test_the_levels_are_the_rates_of_noisier_models_with_the_same_decoder():
    result = qbaton.estimate(CHAIN, relative_error=0.15, **QUICK)
    assert result.high / result.rate <= 1.15
    assert result.walkers > 128
    assert [level.noise for level in result.levels] == sorted(
        (level.noise for level in result.spectrum), reverse=True
    )
    assert result.levels[-1].noise == result.noise == 1
    for level in result.levels + result.samples + result.spectrum:
        p = (1 - (1 - 2e-4) ** level.noise) / 2
        truth = sum(math.comb(5, k) * p**k * (1 - p) ** (5 - k) for k in (3, 4, 5))
        assert level.low / 1.2 < truth < level.high * 1.2
    assert result.samples[-1].noise < result.levels[0].noise


def test_an_extrapolated_spectrum_says_so():
    uneven = qbaton.estimate(chain(np.geomspace(1e-4, 0.02, 9)), **QUICK | {"walkers": 256})
    assert (uneven.spectrum[0].method, uneven.spectrum[-1].method) == ("spectrum", "extrapolation")
    assert "by extrapolation" in str(uneven)


@pytest.mark.parametrize("model", ["error(1e-9) L0", "error(0.5) L0\nerror(0.1) D0"])
def test_a_spectrum_that_is_too_jagged_to_interpolate_is_left_out(model):
    assert qbaton.estimate(model, **QUICK).spectrum == []


def test_the_lightest_sets_fail_in_the_user_s_numbering():
    """The first columns are impossible, undetectable or repeated, so they shift all numbers."""
    checks, priors, observables = matrices(CHAIN)
    checks = np.hstack([checks[:, :1], 0 * checks[:, :1], checks[:, 4:], checks])
    observables = np.hstack([[[1, 0, 0]], observables])
    task = checks, np.array([0, 0.1, 1e-6, *priors]), observables
    result = qbaton.estimate(task, **QUICK)
    decoder = qbaton.from_matrices(*task, **BPOSD)
    assert {len(errors) for errors in result.lightest} == {3}
    assert len(set(result.lightest)) == len(result.lightest) == 10
    for errors in map(list, result.lightest):
        assert min(errors) >= 3
        flips = decoder.decode(checks[:, errors].sum(axis=1) % 2)
        assert flips != observables[:, errors].sum(axis=1) % 2


def test_a_rate_that_is_high_is_simply_sampled():
    result = qbaton.estimate(REP3, relative_error=0.1, **QUICK)
    assert (result.method, result.levels) == ("sampling", [])
    assert result.low < 0.028 < result.high < 1.1 * result.rate


def test_it_starts_from_the_noise_that_is_given():
    result = qbaton.estimate(CHAIN, start_noise=3000, **QUICK)
    assert result.levels[0].noise == 3000
    assert result.low < 1e-11 < result.high


def test_errors_that_are_likelier_than_not():
    dem = chain([1e-4, 1 - 1e-4, 1e-4, 1, 1e-4, 1e-4])
    result = qbaton.estimate(chain([1e-4, 1 - 1e-4, 1e-4]), **QUICK)
    assert result.rate == pytest.approx(3e-8, rel=0.3)
    with pytest.warns(qbaton.DoubtWarning, match="no shot failed at any noise"):
        never = qbaton.estimate(dem, **QUICK)
    assert never.rate == never.low == exact_rate(dem, BPOSD) == 0 < never.high < 1e-3


def test_erasures():
    """The code fails half the time if all three bits are erased."""
    circuit = stim.Circuit("""
        HERALDED_ERASE(0.001) 0 1 2
        M 0 1 2
        DETECTOR rec[-6]
        DETECTOR rec[-5]
        DETECTOR rec[-4]
        DETECTOR rec[-3] rec[-2]
        DETECTOR rec[-2] rec[-1]
        OBSERVABLE_INCLUDE(0) rec[-1]
    """)
    result = qbaton.estimate(circuit, **QUICK)
    assert result.low < 0.5e-9 < result.high < 1e-9


def test_post_selection_gives_the_rate_among_kept_shots():
    """Only the shots in which all three bits flip go unseen."""
    circuit = stim.Circuit("""
        X_ERROR(0.01) 0 1 2
        X_ERROR(0.3) 3
        M 0 1 2 3
        DETECTOR rec[-4] rec[-3]
        DETECTOR rec[-3] rec[-2]
        DETECTOR rec[-1]
        OBSERVABLE_INCLUDE(0) rec[-2]
    """)
    task = sinter.Task(circuit=circuit, postselection_mask=np.array([7], np.uint8))
    result = qbaton.estimate(task, **QUICK)
    assert result.low < 1e-6 / 0.99**3 < result.high < 1.4e-6


def test_a_resumed_run_is_the_run_that_was_never_stopped(tmp_path):
    save = tmp_path / "saved.json"
    first = qbaton.estimate(CHAIN, relative_error=9, save=save, **QUICK)
    other = qbaton.estimate((REP3, {"p": 0.1}), save=save, **QUICK)
    resumed = qbaton.estimate(CHAIN, relative_error=0.15, save=save, **QUICK)
    assert first.walkers == 128 < resumed.walkers
    assert timeless(resumed) == timeless(qbaton.estimate(CHAIN, relative_error=0.15, **QUICK))
    save.write_bytes(b"\xef\xbb\xbf" + json.dumps(json.loads(save.read_text()), indent=2).encode())
    assert qbaton.estimate((REP3, {"p": 0.1}), save=save, **BPOSD) == other


def test_other_steps_do_not_resume_what_may_have_mixed_poorly(tmp_path):
    arguments = {"relative_error": 9, "steps": 40, **QUICK}
    qbaton.estimate(CHAIN, relative_error=9, save=(save := tmp_path / "saved.json"), **QUICK)
    again = qbaton.estimate(CHAIN, save=save, **arguments)
    assert timeless(again) == timeless(qbaton.estimate(CHAIN, **arguments))


def test_the_file_of_format_1_resumes(tmp_path, request):
    save = tmp_path / "saved.json"
    save.write_bytes((request.config.rootpath / "tests/data/estimate-format-1.json").read_bytes())
    result = qbaton.estimate(CHAIN, relative_error=9, save=save, **BPOSD)
    assert (result.walkers, result.doubts, len(result.lightest[0])) == (32, [], 3)
    assert result.low < 1e-11 < result.high
    assert qbaton.estimate(CHAIN, relative_error=0.15, save=save, **QUICK).walkers > 32


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("shots,errors\n", "not JSON"),
        ("[1]", "no qbaton_estimate_format"),
        ('{"qbaton_estimate_format": 2}', "a later qbaton"),
    ],
)
def test_another_file_is_refused_and_kept(tmp_path, content, message):
    (save := tmp_path / "other").write_text(content)
    with pytest.raises(ValueError, match=f"other is not a file that estimate can.*{message}"):
        qbaton.estimate(CHAIN, save=save, **QUICK)
    assert save.read_text() == content


def test_a_damaged_entry_is_refused(tmp_path):
    qbaton.estimate(REP3, save=(save := tmp_path / "saved.json"), **QUICK)
    save.write_text(save.read_text().replace('"noises": [', '"noises": [2, '))
    with pytest.raises(ValueError, match="is damaged"):
        qbaton.estimate(REP3, save=save, **QUICK)


@pytest.mark.parametrize("seconds", [1e-9, 1.5])
def test_a_run_that_has_no_time_gives_no_rate(seconds):
    start = time.monotonic()
    with pytest.warns(qbaton.DoubtWarning, match="before any walkers came down"):
        result = qbaton.estimate(bb72(1e-5), seed=1, walkers=1 << 16, max_seconds=seconds)
    assert time.monotonic() - start < 30
    assert math.isnan(result.rate)
    assert result.low == 0 < result.high


def test_ctrl_c_ends_it_and_keeps_what_was_saved(tmp_path):
    save = tmp_path / "saved.json"
    first = qbaton.estimate(CHAIN, relative_error=9, save=save, **QUICK)
    with interrupted_after(0.5):
        qbaton.estimate(CHAIN, relative_error=1e-200, save=save, **QUICK)
    assert qbaton.estimate(CHAIN, relative_error=9, save=save, **QUICK).walkers >= first.walkers


def test_the_progress_bar(capsys):
    qbaton.estimate(CHAIN, progress=True, **QUICK)
    assert "pass 1, 128 walkers: 100%" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("task", "arguments", "error", "message"),
    [
        ("error(0.1) D0", {}, ValueError, "no observables"),
        ([REP3, REP3], {}, TypeError, "a task is a circuit"),
        (REP3, {"relative_error": 0}, ValueError, "relative_error must be more than 0"),
        (REP3, {"relative_error": "1"}, TypeError, "relative_error must be a number"),
        (REP3, {"max_seconds": math.nan}, ValueError, "max_seconds must be more than 0"),
        (REP3, {"walkers": 0}, ValueError, "walkers must be from 1"),
        (REP3, {"steps": 1.5}, TypeError, "steps must be a whole number"),
        (REP3, {"start_noise": 0.5}, ValueError, "must be 1 or more"),
        (REP3, {"start_noise": 1e9}, ValueError, "the limit is 8192"),
        (CHAIN, {"start_noise": 2}, ValueError, "none of 8192 shots failed"),
        (chain([1e-100] * 7), QUICK, ValueError, "too low for floating point"),
        (REP3, {"nosuch": 1}, TypeError, "nosuch"),
    ],
)
def test_refusals(task, arguments, error, message):
    with pytest.raises(error, match=message):
        qbaton.estimate(task, **arguments)


def test_the_plot_joins_collected_points():
    result = qbaton.estimate((CHAIN, {"p": 1e-4, "d": 5}), **QUICK)
    stats = qbaton.collect((chain([0.1] * 5), {"p": 0.1, "d": 5}), max_shots=9999, seed=1, **BPOSD)
    ax = qbaton.plot_estimates(result, stats, ax=Figure().add_subplot())
    walked, *_, sampled = ax.lines
    np.testing.assert_allclose(walked.get_xdata(), [1e-4 * each.noise for each in result.levels])
    assert sampled.get_xydata().tolist() == [[0.1, stats[0].errors / 9999]]
    assert walked.get_color() == sampled.get_color()
    with pytest.raises(ValueError, match="no strength 'q'"):
        qbaton.plot_estimates(result, stats, key="q")


def test_the_command(tmp_path):
    CHAIN.to_file(model := tmp_path / "p=0.0001.dem")
    (tmp_path / "p=0.1.dem").write_text(REP3)
    (stats,) = qbaton.collect((REP3, {"p": 0.1}), max_shots=999, save=tmp_path / "a.csv", **BPOSD)
    flags = ["--dems", model, "--algorithm=bposd", "--seed=1", "--walkers=128", "--json"]
    flags += ["--plot", tmp_path / "a.svg", "--collected", tmp_path / "a.csv"]
    done = run_program("estimate", *flags)
    assert (done.returncode, done.stderr) == (0, b"")
    expected = qbaton.estimate((CHAIN, {"p": 0.0001}), **QUICK)
    printed = json.loads(done.stdout)
    assert (printed["rate"], printed["metadata"]) == (expected.rate, {"p": 0.0001})
    assert f"{stats.decoder}: sampled" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        ([], 3, "DOUBTFUL: no shot failed"),
        (["--plot", "nowhere/a.png"], 1, "there is no folder nowhere"),
        (["--plot", "a.foo", "--save", "nowhere/a.json"], 1, "--plot: a.foo"),
        (["--save", "nowhere/a.json"], 1, "nowhere/a.json"),
        (["--relative-error=-1"], 1, "relative_error must be more than 0"),
    ],
)
def test_the_command_s_exit_codes(tmp_path, monkeypatch, capsys, flags, code, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.dem").write_text("error(0.1) D0 L0")
    monkeypatch.setattr("sys.argv", ["qbaton-estimate", "--dems", "a.dem", *flags])
    assert command.main() == code
    assert words in "".join(capsys.readouterr())
