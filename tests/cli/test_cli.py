"""The qbaton program. Shot files are written and read by stim."""

import os
import pty
import re
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
import stim

import qbaton
from support import PROGRAM, REP3, bb72, run_program, sample

FORMATS = ["01", "b8", "r8", "ptb64", "hits", "dets"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rep3.dem").write_text(REP3)
    return tmp_path


def succeed(*arguments, **more):
    result = run_program(*arguments, **more)
    assert result.returncode == 0, result.stderr
    return result


def refuse(*arguments, code=1, **more):
    result = run_program(*arguments, **more)
    assert result.returncode == code, result.stderr
    return result.stderr.decode()


def predict(*arguments, dem="rep3.dem", stdin=b""):
    return succeed("predict", "--dem", dem, *arguments, stdin=stdin).stdout


def copying_model(folder, width):
    """Writes a model whose predictions equal the detection events, so the program copies shots."""
    (folder / "copy.dem").write_text("".join(f"error(0.1) D{k} L{k}\n" for k in range(width)))
    return "copy.dem"


@pytest.mark.parametrize("appended", [False, True])
@pytest.mark.parametrize("width", [1, 8, 13, 255, 600])
@pytest.mark.parametrize("form", FORMATS)
def test_every_format_in_and_out(folder, form, width, appended):
    rng = np.random.default_rng(width)
    events = rng.random((1152, width)) < rng.choice([0, 0.002, 0.5, 1], (1152, 1))
    stim.write_shot_data_file(
        data=np.hstack([events, ~events]) if appended else events,
        path="in",
        format=form,
        num_detectors=width,
        num_observables=width * appended,
    )
    stim.write_shot_data_file(data=events, path="expected", format=form, num_observables=width)
    flags = ["--in_includes_appended_observables"] * appended + ["--algorithm", "bp"]
    flags += ["--in", "in", "--in_format", form, "--out", "out", "--out_format", form]
    predict(*flags, "--backend", "reference", dem=copying_model(folder, width))
    assert (folder / "out").read_bytes() == (folder / "expected").read_bytes()


@pytest.mark.parametrize("form", FORMATS)
def test_count_mistakes_agrees_with_python(folder, form):
    events, actual = sample(bb72(0.005), 128)
    bb72(0.005).to_file("bb72.dem")
    wrong = (qbaton.from_dem(bb72(0.005), num_sets=4, seed=3).decode_batch(events) != actual).any(1)
    assert wrong.any()
    write = stim.write_shot_data_file
    write(data=events, path="events", format=form, num_detectors=252)
    write(data=actual, path="actual", format=form, num_observables=12)
    write(
        data=np.hstack([events, actual]),
        path="both",
        format=form,
        num_detectors=252,
        num_observables=12,
    )
    command = ["count_mistakes", "--dem=bb72.dem", "--in_format", form, "--num-sets", 4, "--seed=3"]
    for files in (
        ["--in", "events", "--obs_in", "actual", "--obs_in_format", form],
        ["--in", "both", "--in_includes_appended_observables"],
    ):
        assert succeed(*command, *files).stdout.decode() == f"{wrong.sum()} / 128\n"


def test_binary_shots_that_look_like_text(folder, backend):
    shots = b"\x0d\x0a\x1a"
    (folder / "in").write_bytes(shots)
    flags = ["--in_format", "b8", "--out_format", "b8", "--backend", backend]
    assert predict(*flags, dem=copying_model(folder, 8), stdin=shots) == shots
    assert predict(*flags, "--in", "in", dem="copy.dem") == shots


def test_dirty_padding():
    assert predict("--in_format", "b8", "--out_format", "b8", stdin=b"\x01\xfd") == b"\x01\x01"


@pytest.mark.parametrize(
    ("form", "saved"),
    [
        ("01", b"10\r\n00\r\n11\r\n"),
        ("01", b"\xef\xbb\xbf10 \n\n\t00\n11"),
        ("01", b"1 0\r0 0\r1 1\r\r"),
        ("hits", b"\xef\xbb\xbf0\r\n\r\n1,0\r\n"),
        ("HITS", b" 0 \n \n0 , 1"),
        ("hits", b"0\r\r0,1\r"),
        ("hits", b"0\r\r\n\r\r\n0,1\r\r\n"),
        ("dets", b"shot L0 D0\r\n\r\n  shot\r\nshot D1 D0"),
        ("dets", b"SHOT\td0 \nShot \nshot  D0   d1 l0\n\n"),
    ],
)
def test_shot_files_as_people_save_them(form, saved):
    assert predict("--in_format", form, stdin=saved) == b"1\n0\n0\n"


@pytest.mark.parametrize(
    ("form", "shots", "cause"),
    [
        ("01", b"10\n101\n", "line 2: the shot has 3 bits, but 2 are expected"),
        ("01", b"101\n", "--in_includes_appended_observables is not given"),
        ("01", b"10\n\n1", "line 3: the shot has 1 bits"),
        ("01", b"1\x02\n", "line 1: '\\x02' is not 0 or 1"),
        ("r8", b"\x02\x03", "shot 2: a run reaches bit 3"),
        ("r8", b"\x00", "shot 1: the file ends after 1 of a shot's 2 bits: it is cut off"),
        ("ptb64", bytes(17), "shot 65: the file ends after 1 of the 16 bytes"),
        ("hits", b"2\n", "line 1: index 2 is out of range"),
        ("hits", b"1,1\n", "1 is listed twice"),
        ("hits", b"0,\n", "expected an index"),
        ("hits", b"0 1\n", "expected a comma"),
        ("hits", b"0" * 99, "expected an index"),
        ("dets", b"D0\n", "expected 'shot'"),
        ("dets", b"shot D2\n", "D2 is out of range: a shot has 2 detectors"),
        ("dets", b"shot L1\n", "L1 is out of range: a shot has 1 observables"),
        ("dets", b"shot M0\n", "'M0' is not an item"),
        ("dets", b"shot D0,D1\n", "not commas"),
        ("dets", b"shot D0 D0\n", "D0 is listed twice"),
        ("dets", b"shot D0 # note\n", "'#' is not an item"),
        ("01", "\ufeff10\n".encode("utf-16-le"), "line 1: the text must be UTF-8, not UTF-16"),
        ("hits", "\ufeff0\n".encode("utf-16-be"), "line 1: the text must be UTF-8, not UTF-16"),
    ],
)
def test_bad_shots(form, shots, cause):
    message = refuse("predict", "--dem", "rep3.dem", "--in_format", form, stdin=shots)
    assert "standard input: " in message
    assert cause in message


@pytest.mark.parametrize(
    ("form", "shots"), [("01", b"10\n1"), ("hits", b"0\n0,"), ("dets", b"shot\nshot D")]
)
def test_cut_off_text(form, shots):
    command = ["predict", "--dem", "rep3.dem", "--in_format", form]
    assert re.search("line 2: .*cut off", refuse(*command, stdin=shots))
    assert "cut off" not in refuse(*command, stdin=shots + b"\n")


def test_cut_off_b8(folder):
    flags = ["--dem", copying_model(folder, 9), "--in_format", "b8"]
    assert "shot 2: the file ends after 1 of the 2 bytes" in refuse(
        "predict", *flags, stdin=bytes(3)
    )


def test_shots_of_no_bits(folder):
    (folder / "empty.dem").write_text("error(0.9) L0")
    assert predict(dem="empty.dem", stdin=b"\n\n") == b"1\n1\n"
    assert predict("--in_format", "r8", dem="empty.dem", stdin=b"\0") == b"1\n"
    assert predict("--in_format", "hits", dem="empty.dem", stdin=b"\n") == b"1\n"
    assert "cannot be counted" in refuse("predict", "--dem", "empty.dem", "--in_format", "b8")


def test_no_shots():
    assert predict() == b""


def test_ptb64_output_needs_whole_groups():
    message = refuse("predict", "--dem", "rep3.dem", "--out_format", "ptb64", stdin=b"10\n")
    assert "whole groups of 64" in message


@pytest.mark.parametrize(
    ("truths", "shorter"), [("1\n", "truths"), ("1\n0\n0\n", "standard input")]
)
def test_files_of_different_lengths(folder, truths, shorter):
    (folder / "truths").write_text(truths)
    message = refuse("count_mistakes", "--dem", "rep3.dem", "--obs_in", "truths", stdin=b"10\n00\n")
    assert f"{shorter} ends after" in message


def test_unsolvable_shots_are_flagged(folder, backend):
    (folder / "pair.dem").write_text("error(0.1) D0 D1 L0")
    flags = ["--dem", "pair.dem", "--converged_out", "flags", "--backend", backend, "--num_sets", 3]
    result = succeed("predict", *flags, stdin=b"10\n11\n")
    assert b"1 of 2 shots did not converge" in result.stderr
    assert (folder / "flags").read_text() == "0\n1\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "expected predict, count_mistakes, collect, estimate, fit, info, selftest or tune"),
        ("decode", "unknown command 'decode'"),
        ("predict", "predict needs --dem"),
        ("predict --dem", "--dem needs a value"),
        ("predict rep3.dem", "expected a flag"),
        ("predict --dem a --dem b", "--dem is given twice"),
        ("predict --dem a --colour red", "unknown flag --colour"),
        ("predict --dem a --obs_in b", "predict does not take --obs_in"),
        ("predict --dem a --in_format csv", "must be 01, b8, r8, ptb64, hits or dets"),
        ("predict --dem a --gamma0 7", "gamma0 must be a number from -1 to 1"),
        ("predict --dem a --converged_out -", "only --in and --out take -"),
        ("count_mistakes --dem a", "needs the true observables"),
    ],
)
def test_bad_usage(arguments, cause):
    assert cause in refuse(*arguments.split(), code=2)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + REP3.replace("\n", "\r\n"),
        REP3.replace(" ", "\t").replace("\n", " \n\n").swapcase().strip(),
    ],
)
def test_models_as_people_save_them(folder, saved):
    (folder / "saved.dem").write_bytes(saved.encode())
    shots = b"00\n01\n10\n11\n"
    assert predict(dem="saved.dem", stdin=shots) == predict(stdin=shots) == b"0\n0\n1\n0\n"


def test_bad_models(folder):
    (folder / "circuit.stim").write_text("\nH 0\n")
    assert "circuit.stim: line 2: 'H' is not" in refuse("predict", "--dem", "circuit.stim")
    (folder / "nan.dem").write_text(REP3 + "error(nan) D0\n")
    assert "nan.dem: line 4: 'nan' is not a finite" in refuse("predict", "--dem", "nan.dem")
    assert "missing.dem: could not open" in refuse("info", "--dem", "missing.dem")
    assert ".: could not read" in refuse("info", "--dem", ".")
    assert "binary" in refuse("info", "--dem", "/dev/zero")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--gamma_dist_interval -0.5 0.9", {"gamma_dist_interval": (-0.5, 0.9)}),
        ("--gamma_dist_interval=-0.5,0.9", {"gamma_dist_interval": (-0.5, 0.9)}),
        ("--algorithm bp --max_iter 2 --early_exit false", {"algorithm": "bp", "max_iter": 2}),
        ("--precision float32 --gamma0 -0.3", {"precision": "float32", "gamma0": -0.3}),
        ("--explicit_gammas gammas.csv", {}),
    ],
)
def test_options_reach_the_decoder(folder, flags, options):
    events, _ = sample(bb72(0.008), 30)
    bb72(0.008).to_file("bb72.dem")
    stim.write_shot_data_file(data=events, path="in", format="01", num_detectors=252)
    if not options:
        options = {"explicit_gammas": np.random.default_rng(0).uniform(-0.3, 0.7, (3, 1584))}
        np.savetxt(
            "gammas.csv", options["explicit_gammas"], delimiter=", ", newline="\r\n", header="x"
        )
    predict("--in", "in", "--out", "out", *flags.split(), dem="bb72.dem")
    predicted = stim.read_shot_data_file(path="out", format="01", num_observables=12)
    np.testing.assert_array_equal(
        predicted, qbaton.from_dem(bb72(0.008), **options).decode_batch(events)
    )
    assert (predicted != qbaton.from_dem(bb72(0.008)).decode_batch(events)).any()


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_ragged_gammas(folder, line_end):
    (folder / "gammas").write_text("0 0 0\n\n0 0\n", newline=line_end)
    message = refuse("predict", "--dem", "rep3.dem", "--explicit_gammas", "gammas")
    assert "gammas: line 3: the row has 2 numbers" in message


def test_a_failed_run_leaves_the_old_output(folder):
    (folder / "out").write_text("precious")
    refuse("predict", "--dem", "rep3.dem", "--out", "out", stdin=b"10\n" * 5000 + b"x")
    assert (folder / "out").read_text() == "precious"
    assert sorted(path.name for path in folder.iterdir()) == ["out", "rep3.dem"]


def test_an_interrupted_run_leaves_nothing(folder):
    command = [PROGRAM, "predict", "--dem", "rep3.dem", "--out", "out", "--backend", "reference"]
    command += ["--converged_out", "converged", "--gap_out", "gaps"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"10\n" * 100_000)
        process.stdin.flush()
        while not any(path.stat().st_size for path in folder.glob("out*")):
            time.sleep(0.01)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert [path.name for path in folder.iterdir()] == ["rep3.dem"]


def test_output_through_a_link_keeps_the_link_and_the_mode(folder):
    (folder / "real").touch(0o640)
    (folder / "link").symlink_to("real")
    predict("--out", "link", stdin=b"10\n")
    assert (folder / "link").is_symlink()
    assert ((folder / "real").read_text(), (folder / "real").stat().st_mode & 0o777) == (
        "1\n",
        0o640,
    )


def test_a_failed_write_is_an_error():
    message = refuse("predict", "--dem", "rep3.dem", "--out", "/dev/full", stdin=b"10\n")
    assert "/dev/full: could not write" in message


@pytest.mark.parametrize("flag", ["--out", "--converged_out", "--gap_out"])
def test_a_write_that_fails_part_way_leaves_the_old_output(folder, flag):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (folder / "out").write_text("precious")
    command = ["predict", "--dem=rep3.dem", "--backend=cpu", flag, "out"]
    assert "out: could not write" in refuse(*command, stdin=b"10\n" * 99, preexec_fn=fill_the_disk)
    assert (folder / "out").read_text() == "precious"
    assert sorted(path.name for path in folder.iterdir()) == ["out", "rep3.dem"]


def test_progress_shows_on_a_terminal_only(folder):
    (folder / "pair.dem").write_text("error(0.1) D0 D1 L0")
    (folder / "in").write_text("10\n")
    terminal, other_end = pty.openpty()
    command = [PROGRAM, "predict", "--dem=pair.dem", "--in=in", "--backend=reference"]
    with subprocess.Popen([*command, "--num_sets=10000000"], stderr=other_end) as process:
        os.close(other_end)
        assert b"shots/s" in os.read(terminal, 100)
        process.terminate()
    assert succeed("predict", "--dem", "rep3.dem", stdin=b"10\n").stderr == b""


def test_info_and_time(folder):
    (folder / "twins.dem").write_text(REP3 * 2)
    info = succeed("info", "--dem", "twins.dem").stdout.decode()
    assert f"qbaton {qbaton.__version__}\nbackend cuda" in info
    sizes = "detectors: 2\nobservables: 1\nerrors: 6\nvariables: 3\nedges: 4\n"
    assert info.endswith(f"{sizes}halves: none, as the model has one basis\n")
    assert b"decoded 1 shots" in succeed("predict", "--dem=rep3.dem", "--time", stdin=b"10").stderr


@pytest.mark.parametrize(
    "flags",
    [
        "--out in",
        "--out ./rep3.dem",
        "--out link",
        "--converged_out truths",
        "--out new --converged_out ./new",
    ],
)
def test_an_output_may_not_replace_another_file_of_the_run(folder, flags):
    (folder / "in").write_text("10\n")
    (folder / "truths").write_text("1\n")
    (folder / "link").symlink_to("in")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    files = ["--dem=rep3.dem", "--in=in", "--obs_in=truths"]
    assert "the same file" in refuse("count_mistakes", *files, *flags.split())
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_output_may_not_replace_standard_input(folder):
    (folder / "in").write_text("10\n")
    with (folder / "in").open() as stdin:
        subprocess.run([PROGRAM, "predict", "--dem=rep3.dem", "--out=in"], stdin=stdin)
    assert (folder / "in").read_text() == "10\n"


def test_output_through_a_dangling_link(folder):
    (folder / "link").symlink_to("real")
    predict("--out", "link", stdin=b"10\n")
    assert (folder / "real").read_text() == "1\n"


def test_mistakes_need_observables(folder):
    (folder / "bare.dem").write_text("error(0.1) D0")
    flags = ["--dem=bare.dem", "--in_includes_appended_observables"]
    assert "has no observables" in refuse("count_mistakes", *flags, stdin=b"1\n")


def test_text_read_as_binary_draws_a_warning():
    result = succeed("predict", "--dem=rep3.dem", "--in_format=b8", stdin=b"10\n" * 20)
    assert b"looks like the 01 format" in result.stderr


def test_runs_that_look_like_mistakes_get_a_warning(folder):
    counting = ["count_mistakes", "--dem", "rep3.dem", "--in_includes_appended_observables"]
    empty = succeed(*counting)
    assert (empty.stdout, empty.stderr) == (
        b"0 / 0\n",
        b"qbaton: warning: standard input has no shots\n",
    )
    without_truths = succeed(*counting, "--in_format=dets", stdin=b"shot D0\n" * 20)
    assert b"standard input never flips an observable" in without_truths.stderr
    assert not succeed(*counting, "--in_format=dets", stdin=b"shot D0\n" * 20 + b"shot L0").stderr
    (folder / "bare.dem").write_text("error(0.1) D0")
    assert b"bare.dem has no observables" in succeed("predict", "--dem=bare.dem", stdin=b"1").stderr


def test_options_that_conflict_are_a_usage_error():
    flags = ["--dem=rep3.dem", "--algorithm=bp", "--num_sets=3"]
    assert "num_sets is an option of algorithm relay" in refuse("predict", *flags, code=2)


def test_help_lists_a_commands_own_flags():
    pages = {name: succeed(name, "--help").stdout for name in ("predict", "count_mistakes", "tune")}
    pages["all"] = succeed("--help").stdout
    assert all(b"--num_sets" in page for page in pages.values())
    assert [name for name, page in pages.items() if b"--obs_in " in page] == [
        "count_mistakes",
        "all",
    ]
    assert b"--out " not in pages["tune"]
