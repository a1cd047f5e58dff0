"""The scripts' handling of a failed installation, with stand-ins for all that they would run."""

import os
import shutil
import subprocess

import pytest

from support import ROOT


def run_without(package, command, folder):
    """Runs a command in a copy of the scripts, where pip fails to install `package`."""
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    shutil.copytree(ROOT / ".ci", folder / ".ci")
    tools = folder / ".venv" / "bin"
    tools.mkdir(parents=True)
    stand_ins = {tools / name: "" for name in ("apt-get", "sudo", "localedef")}
    stand_ins[tools / "pip"] = f'[[ "$*" != *{package}* ]]'
    stand_ins |= {folder / "scripts" / name: f"echo {name}" for name in ("lint", "test")}
    for path, text in stand_ins.items():
        path.write_text(f"#!/usr/bin/env bash\n{text}\n")
        path.chmod(0o755)
    environment = {"PATH": f"{tools}:{os.environ['PATH']}"}
    return subprocess.run(
        ["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("missing", "outcome"),
    [("nothing", (0, "lint\ntest\n")), ("ldpc", (1, "")), ("tesseract-decoder", (1, ""))],
)
def test_ci_needs_every_peer(tmp_path, missing, outcome):
    result = run_without(missing, ".ci/run", tmp_path)
    assert (result.returncode, result.stdout) == outcome, result.stderr


def test_other_scripts_go_on_without_a_peer(tmp_path):
    result = run_without("ldpc", ". scripts/common.sh; install_for_tests", tmp_path)
    assert result.returncode == 0
    assert "Could not install ldpc" in result.stderr
