"""The program answers the shots that have arrived while its input is still open."""

import contextlib
import os
import select
import signal
import subprocess

import numpy as np
import pytest
import stim

from support import PROGRAM, REP3, run_program

FORMATS = ["01", "b8", "r8", "ptb64", "hits", "dets"]
WIDTH = 11


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rep3.dem").write_text(REP3)
    # This model's predictions equal its detection events.
    (tmp_path / "copy.dem").write_text("".join(f"error(0.1) D{k} L{k}\n" for k in range(WIDTH)))
    return tmp_path


@contextlib.contextmanager
def running(arguments):
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [PROGRAM, *arguments.split(), "--backend=cpu"]
    with subprocess.Popen(command, bufsize=0, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def expect(stream, expected):
    """Reads as many bytes as are expected. The timeout only keeps a failure from hanging."""
    received = b""
    while len(received) < len(expected) and select.select([stream], [], [], 20)[0]:
        if not (part := stream.read(len(expected) - len(received))):
            break
        received += part
    assert received == expected


def finish(process, last_input=b""):
    output, errors = process.communicate(last_input)
    assert process.returncode == 0, errors
    return output


@pytest.fixture
def written(folder):
    def write(rows, form, kind):
        stim.write_shot_data_file(data=rows, path="written", format=form, **{kind: WIDTH})
        return (folder / "written").read_bytes()

    return write


@pytest.mark.parametrize("lead", [0, 1], ids=["whole shots", "and a byte of the next"])
@pytest.mark.parametrize("form", FORMATS)
def test_each_request_is_answered(written, form, lead):
    step = 64 if form == "ptb64" else 1
    rng = np.random.default_rng(0)
    requests = [rng.random((step * count, WIDTH)) < 0.5 for count in (1, 1, 3, 20, 1)]
    parts = [written(rows, form, "num_detectors") for rows in requests]
    with running(f"predict --dem=copy.dem --in_format={form} --out_format={form}") as process:
        process.stdin.write(parts[0][:lead])
        for rows, part, following in zip(requests, parts, parts[1:], strict=False):
            process.stdin.write(part[lead:] + following[:lead])
            expect(process.stdout, written(rows, form, "num_observables"))
        assert finish(process, parts[-1][lead:]) == written(requests[-1], form, "num_observables")


@pytest.mark.parametrize(
    ("form", "first", "second"),
    [
        ("01", b"10\r", b"00\r"),
        ("01", b"\xef\xbb\xbf10\r\n\r\n ", b"00 \n\n"),
        ("hits", b"0\n", b"\n"),
        ("hits", b"0\r", b"\n\r\n"),
        ("hits", b"0\r\r", b"\n\r\r\n"),
        ("dets", b"shot D0\r\n\n", b"shot\r"),
    ],
)
def test_no_line_end_delays_an_answer(form, first, second):
    with running(f"predict --dem=rep3.dem --in_format={form}") as process:
        for request, answer in (first, b"1\n"), (second, b"0\n"):
            process.stdin.write(request)
            expect(process.stdout, answer)
        assert finish(process) == b""


@pytest.mark.parametrize("shots", [1024, 5120, 5121, 20_000])
def test_a_large_request_is_answered_whole(shots):
    with running("predict --dem=rep3.dem") as process:
        process.stdin.write(b"10\n" * shots)
        expect(process.stdout, b"1\n" * shots)
        assert finish(process, b"00\n") == b"0\n"


def test_ptb64_output_comes_as_each_group_is_complete():
    with running("predict --dem=rep3.dem --out_format=ptb64") as process:
        process.stdin.write(b"10\n" * 72)
        expect(process.stdout, b"\xff" * 8)
        process.stdin.write(b"00\n" * 56)
        expect(process.stdout, b"\xff" + bytes(7))
        assert finish(process) == b""


@pytest.mark.parametrize(
    ("command", "result"),
    [("predict", "1\n1\n"), ("count_mistakes --obs_in=truths", "1 / 2\n")],
)
@pytest.mark.parametrize(("flag", "answer"), [("converged_out", b"1\n"), ("gap_out", b"inf\n")])
def test_the_other_outputs_are_answered_too(folder, command, result, flag, answer):
    (folder / "truths").write_text("1\n0\n")
    os.mkfifo("fifo")
    with (
        os.fdopen(os.open("fifo", os.O_RDWR), "rb", buffering=0) as fifo,
        running(f"{command} --dem=rep3.dem --out=out --{flag}=fifo") as process,
    ):
        for _ in range(2):
            process.stdin.write(b"10\n")
            expect(fifo, answer)
        finish(process)
    assert (folder / "out").read_text() == result


def test_outputs_are_opened_before_the_first_shot_arrives():
    """A caller that opens a named pipe for the answers before it sends a shot depends on this."""
    with running("predict --dem=rep3.dem --out=missing/out") as process:
        expect(process.stderr, b"qbaton: error: missing/out: could not find its folder")


def test_a_failed_answer_ends_the_run_and_is_not_blamed_on_the_input():
    with running("predict --dem=rep3.dem --out=/dev/full") as process:
        process.stdin.write(b"10\n1")
        expect(process.stderr, b"qbaton: error: /dev/full: could not write")
        assert process.wait() == 1


def test_a_bad_shot_after_an_answer_is_reported_with_its_line():
    with running("predict --dem=rep3.dem") as process:
        process.stdin.write(b"10\r\n")
        expect(process.stdout, b"1\n")
        process.stdin.write(b"1x")
        expect(process.stderr, b"qbaton: error: standard input: line 2: 'x' is not 0 or 1")


def test_text_read_as_binary_draws_a_warning_however_slowly_it_comes():
    flags = ["--dem=rep3.dem", "--in_format=b8"]
    answer = run_program("predict", *flags, stdin=b"10\n").stdout
    with running(f"predict {' '.join(flags)}") as process:
        for _ in range(20):
            process.stdin.write(b"10\n")
            expect(process.stdout, answer)
        assert process.communicate()[1].count(b"looks like the 01 format") == 1


def test_ctrl_c_ends_a_run_that_waits_for_input(folder):
    with running("predict --dem=rep3.dem --gap_out=gaps") as process:
        process.stdin.write(b"10\n")
        expect(process.stdout, b"1\n")
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT
    assert not list(folder.glob("gaps*"))


@pytest.fixture
def priors():
    """The writing end of a pipe called priors. Writes never block, so that no failure hangs."""
    os.mkfifo("priors")
    with os.fdopen(os.open("priors", os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as fifo:
        yield fifo


# For the shot 10 of REP3, the first row of each pair predicts 1, and the second 0.
PRIORS_ROWS = [
    ("text", b"shot\r", b"\nshot 0:0\n"),
    ("text", b"0.1 0.1 0.1\n", b"0 0.1 0.1\r\n"),
    ("f32", np.float32([0.1, 0.1, 0.1]).tobytes(), np.float32([0, 0.1, 0.1]).tobytes()),
]


@pytest.mark.parametrize("shots_ahead", [False, True])
@pytest.mark.parametrize(("form", "one", "zero"), PRIORS_ROWS, ids=["pairs", "numbers", "f32"])
def test_a_shot_is_answered_once_its_priors_have_come(priors, form, one, zero, shots_ahead):
    with running(f"predict --dem=rep3.dem --priors=priors --priors_format={form}") as process:
        process.stdin.write(b"10\n" * 3 * shots_ahead)
        for part, answer in (one + zero[:3], b"1\n"), (zero[3:], b"0\n"), (one, b"1\n"):
            process.stdin.write(b"" if shots_ahead else b"10\n")
            priors.write(part)
            expect(process.stdout, answer)
        priors.close()
        assert finish(process) == b""


@pytest.mark.parametrize("more", ["--out=out", "--out=out --converged_out=/dev/null"])
def test_one_writer_may_send_priors_that_overfill_their_pipe(folder, priors, more):
    with running(f"predict --dem=rep3.dem --priors=priors {more}") as process:
        for _ in range(3):
            process.stdin.write(b"10\n")
            row = b"shot" + b" " * 200_000 + b"0:0\n"
            while row:
                assert select.select([], [priors], [], 20)[1]
                row = row[priors.write(row) :]
        priors.close()
        finish(process)
    assert (folder / "out").read_text() == "0\n" * 3


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("", b"shot 9:0\n", b"priors: line 1: error 9 is out of range"),
        ("--out=/dev/full", b"shot\nsh", b"/dev/full: could not write"),
    ],
)
def test_a_failure_while_priors_are_awaited_names_its_own_file(priors, flag, text, message):
    with running(f"predict --dem=rep3.dem --priors=priors {flag}") as process:
        priors.write(text)
        process.stdin.write(b"10\n10\n")
        expect(process.stderr, b"qbaton: error: " + message)
        assert process.wait() == 1
