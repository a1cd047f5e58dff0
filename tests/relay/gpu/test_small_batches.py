"""When the direct path and the wide kernel are taken, and how they fail, on the simulated GPU."""

import subprocess
import sys

import pytest

from support import bb72

PREAMBLE = """
import os, sys, numpy as np, qbaton
def decoder(**options):
    brief = {"num_sets": 1, "pre_iter": 1, "set_max_iter": 1}
    return qbaton.from_dem(open("model.dem").read(), backend="cuda", **brief, **options)
def call(decoder, times=1, **wanted):
    for _ in range(times):
        decoder.decode_detailed(np.ones((1, decoder.num_detectors), bool), **wanted)
"""


@pytest.fixture
def run(tmp_path, simulator_environment):
    (tmp_path / "model.dem").write_text(str(bb72()))

    def run(script):
        command = [sys.executable, "-c", PREAMBLE + script]
        more = {"capture_output": True, "text": True}
        return subprocess.run(command, cwd=tmp_path, env=simulator_environment, **more).stderr

    return run


def test_only_a_call_that_wants_posteriors_is_copied(run):
    logged = "d = decoder(); os.environ['SIMULATOR_LOG_LAUNCHES'] = '1'; "
    assert run(logged + "call(d)") == "launch of 1 groups\n"
    assert run(logged + "call(d, errors=True)") == "launch of 1 groups\n"
    assert "copy" in run(logged + "call(d, posteriors=True)")


def test_the_wide_kernel_is_compiled_only_on_request(run, tmp_path):
    for script, kernels in ("call(decoder(), 9)", 1), ("decoder().prepare()", 2):
        assert not run(script)
        assert len(list(tmp_path.glob("kernel-*"))) == kernels


def test_a_wide_kernel_that_cannot_run_is_done_without(run):
    assert not run(
        "d = decoder(); os.environ['SIMULATOR_LARGEST_BLOCK'] = '128'; d.prepare(); call(d)"
    )


def test_a_wide_kernel_with_wrong_answers_is_reported(run):
    script = "d = decoder(); os.environ['SIMULATOR_WRONG_ANSWERS'] = '1'; d.prepare()"
    assert "failed a known-answer test" in run(script)


def test_a_direct_launch_that_does_nothing_is_reported(run):
    script = "d = decoder(); os.environ['SIMULATOR_DOES_NOTHING'] = '1'; call(d)"
    assert "the kernel makes no progress" in run(script)


def test_every_word_of_a_direct_record_is_awaited(run):
    script = """
model = "error(0.1) D0 L0 \\n error(0.2) D0 D1 \\n error(0.3) D1"
ours, reference = (qbaton.from_dem(model, backend=name) for name in ("cuda", "reference"))
for word in range(8):
    os.environ["SIMULATOR_LATE_WORD"] = str(word)
    for shots in [[1, 0]], [[0, 0]]:
        assert repr(ours.decode_detailed(shots)) == repr(reference.decode_detailed(shots)), word
"""
    assert not run(script)


def test_the_known_answer_test_takes_both_paths(run):
    log = run("os.environ['SIMULATOR_LOG_LAUNCHES'] = '1'; decoder()")
    assert log.endswith("launch of 2 groups\ncopy\ncopy\n" + "launch of 2 groups\n" * 2)
