"""Nothing is compiled once a decoder is prepared or a stream is open, on the simulated GPU."""

import subprocess
import sys

import pytest
from long_models import SURFACE, generated

PREAMBLE = """
import os, numpy as np, qbaton
from pathlib import Path
def decoder(rounds, **options):
    if options.get("preset") != "auto":
        options = {"num_sets": 2, "pre_iter": 2, "set_max_iter": 2} | options
    return qbaton.from_dem(Path(f"{rounds}.dem").read_text(), backend="cuda", **options)
def forbid_compiling():
    os.environ["SIMULATOR_SOURCE"] = "nowhere"
noise = np.random.default_rng(0)
"""


@pytest.fixture
def run(tmp_path, simulator_environment):
    for rounds in 2, 9, 60:
        generated(SURFACE, rounds).to_file(tmp_path / f"{rounds}.dem")

    def run(script):
        command = [sys.executable, "-W", "ignore", "-c", PREAMBLE + script]
        more = {"capture_output": True, "text": True}
        return subprocess.run(command, cwd=tmp_path, env=simulator_environment, **more).stderr

    return run


def test_only_a_prepared_decoder_needs_no_compiler_for_hard_shots(run):
    script = """
d = decoder(2, algorithm="correlated", max_passes=3, osd_method="osd_0")
easy, hard = np.zeros((2, d.num_detectors)), noise.integers(0, 2, (2, d.num_detectors))
{}
forbid_compiling()
d.decode_detailed(hard)
"""
    assert "BackendError" in run(script.format("d.decode_batch(easy)"))
    assert not run(script.format("d.prepare(easy)"))


def test_an_open_stream_needs_no_compiler(run):
    script = """
stream = decoder(9, window=3, commit=2, chains=2).stream()
forbid_compiling()
for rounds in 11, 12:
    stream.reset()
    for _ in range(rounds):
        stream.push(noise.integers(0, 2, stream.round_size))
    stream.finish(noise.integers(0, 2, stream.last_round_size))
"""
    assert not run(script)


def test_windows_that_are_alike_share_a_kernel(run):
    script = "decoder(9, window=3, commit=2); forbid_compiling(); decoder(60, window=3, commit=2)"
    assert not run(script)
