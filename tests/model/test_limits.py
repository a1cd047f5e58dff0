"""The program's memory, on models past the limits and on long streams. Nothing here is timed."""

import re
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import qbaton
from support import PROGRAM, run_program

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")


def nested(depth, repetitions, body):
    return f"repeat {repetitions} {{\n" * depth + body + "\n}" * depth + "\n"


def predict_within_a_gigabyte(folder, text):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    (folder / "model.dem").write_text(text)
    flags = ["--dem", folder / "model.dem", "--backend=reference"]
    return run_program("predict", *flags, stdin=b"1\n", preexec_fn=cap)


@linux_only
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (nested(3, 1000, "error(0.1) D0 D1\nshift_detectors 1"), "1000000000 errors"),
        (nested(1000, 2, "error(0.1)"), "2^64 or more errors"),
        (nested(3, 1000, "detector D0\nshift_detectors 1"), "1000000000 detectors"),
        (nested(2, 8000, "error(0.1)" + " L0" * 9), "576000000 targets over all its errors"),
    ],
    ids=range(4),
)
def test_loops_past_a_limit_are_refused_before_memory_is_taken(tmp_path, text, cause):
    result = predict_within_a_gigabyte(tmp_path, text)
    assert result.returncode == 1
    assert f"model.dem: the model has {cause}, but the limit is" in result.stderr.decode()


@linux_only
@pytest.mark.parametrize("body", ["", "shift_detectors(1) 0", "shift_detectors 1"])
def test_endless_loops_that_yield_nothing_take_no_memory(tmp_path, body):
    result = predict_within_a_gigabyte(tmp_path, "error(0.1) D0 L0\n" + nested(9, 10**18, body))
    assert result.stdout == b"1\n", result.stderr


def test_an_error_with_too_many_detectors():
    column = scipy.sparse.csc_array(np.ones((2**22 + 1, 1), np.uint8))
    with pytest.raises(ValueError, match=f"flips {2**22 + 1} detectors, but the limit is {2**22}"):
        qbaton.from_matrices(column, 0.1)


@linux_only
def test_memory_stays_level_on_a_stream(tmp_path):
    """The model has one error, so that decoding is quick, and many detectors, so that the program
    reaches its largest batch before the first reading of its peak memory."""
    (tmp_path / "model.dem").write_text("error(0.1) D0 L0\ndetector D32767")
    command = [PROGRAM, "predict", "--dem=model.dem", "--in_format=b8", "--out=out"]
    command += ["--backend=cpu", "--threads=2", "--algorithm=bp"]
    megabyte, peaks = bytes(1 << 20), []
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path) as process:
        for _ in range(2):
            for _ in range(96):
                process.stdin.write(megabyte)
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks.append(int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) << 10)
    assert process.returncode == 0
    assert (tmp_path / "out").read_text() == "0\n" * (2 * 96 * 256)
    assert peaks[1] < min(peaks[0] + 4e6, 200e6)
