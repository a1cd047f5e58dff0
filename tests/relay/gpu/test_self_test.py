"""A GPU that goes wrong on any of a kernel's paths is caught before it gives an answer."""

import subprocess
import sys

import pytest

from support import REP3, run_program


@pytest.mark.parametrize("tiled", [0, 1])
@pytest.mark.parametrize("where", ["second lane", "later shot", "resumed launch"])
def test_a_wrong_path_of_the_decoding_kernel(simulator_environment, tmp_path, tiled, where):
    (tmp_path / "rep3.dem").write_text(REP3)
    fault = {"SIMULATOR_GOES_WRONG": where, "QBATON_KERNEL_SHAPE": f"tiled={tiled}"}
    command = ["predict", "--dem", tmp_path / "rep3.dem", "--backend=cuda"]
    result = run_program(*command, stdin=b"10\n", env=simulator_environment | fault)
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"failed a known-answer test" in result.stderr
    assert not list((tmp_path / "cache").glob("*kernel*"))


@pytest.mark.parametrize(
    ("where", "step"), [("operation's output", "sample"), ("operation's counters", "judge")]
)
def test_a_wrong_operation(simulator_environment, where, step):
    """No shot of this model fails, so its own shots would not show that failures go uncounted."""
    script = "import qbaton; decoder = qbaton.from_dem('error(0.1) D0 L0', backend='cuda')\n"
    script += "decoder.count_failures(999, seed=1)"
    result = subprocess.run(
        [sys.executable, "-c", script],
        env=simulator_environment | {"SIMULATOR_GOES_WRONG": where},
        capture_output=True,
        text=True,
        check=False,
    )
    assert f"failed a known-answer test: its step `{step}` differs" in result.stderr
