"""`qbaton selftest`: what it covers, and what it says of a device that misbehaves."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from qbaton._selftest import checks, command, trial
from support import PROGRAM, ROOT, run_program

QUICK = ["--shots=4", "--seconds=0"]


@pytest.mark.gpu
def test_the_checks_compile_every_kernel_and_pass(simulator_environment):
    names = [name for name in checks.CHECKS if not name.startswith("gross")]  # Slow to simulate.
    line = [PROGRAM, "selftest", *QUICK, "--checks", *names]
    done = subprocess.run(line, env=simulator_environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{len(names)} ok, 0 failed, 0 skipped" in done.stdout
    assert "backend cuda, device 0: Simulated" in done.stdout
    scratch = Path(simulator_environment["SIMULATOR_SCRATCH"])
    compiled = "".join(path.read_text() for path in scratch.glob("kernel-*/*.[ch]*"))
    operations = [
        path.name.removesuffix("_operation.h") for path in ROOT.glob("src/*/*_operation.h")
    ]
    assert len(operations) > 20
    assert [name for name in operations if f"qb_{name}_item" not in compiled] == ["results"]
    assert {"tiled=0", "tiled=1"} <= {word[:7] for word in done.stdout.split()}


def test_a_processor_has_no_tiled_kernel_to_check():
    done = run_program("selftest", "--backend=CPU", "--checks", "fixed", "fixed-tiled")
    assert (done.returncode, done.stderr) == (0, b"")
    assert re.search(rb"\nfixed +ok +[\d.]+ +[\d,]+\n", done.stdout)
    assert done.stdout.endswith(b"1 ok, 0 failed, 1 skipped\n")


class Crash:
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_crash_is_reported_and_the_checks_go_on(monkeypatch, capsys):
    monkeypatch.setattr(trial, "run", Crash())
    monkeypatch.setattr("sys.argv", ["selftest", "--backend=cpu", "--checks", "fixed", "auto"])
    assert command.main() == 1
    assert capsys.readouterr().out.count("FAILED  its process crashed") == 2


@pytest.mark.filterwarnings("ignore::qbaton.ConvergenceWarning")
def test_a_result_that_differs_is_named_and_not_timed(monkeypatch, tmp_path):
    def work(decoder, shots):
        return lambda _: {"same": [shots], "backend": decoder.backend}

    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setitem(
        checks.CHECKS, "odd", checks.Check(checks.CHECKS["fixed"].circuit, {}, work)
    )
    outcome = trial.run("odd", trial.Plan("cpu", 0, 4, 1, str(tmp_path)))
    assert (outcome.differing, outcome.shots_per_second) == (["backend"], None)


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--backend=metal"], 1, b"not 'metal'"),
        (["--backend=cpu", "--device=1"], 1, b"has no device 1"),
        (["--checks", "nosuch"], 2, b"nosuch"),
        (["--shots=0"], 2, b"--shots must be from 1"),
        (["--seconds=nan"], 2, b"--seconds must be from 0"),
    ],
)
def test_refusals(flags, code, message):
    done = run_program("selftest", *flags)
    assert (done.returncode, done.stdout) == (code, b"")
    assert message in done.stderr
