"""Detectors that no error flips cost next to nothing, and change no answer."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

import qbaton
from same_bits import small_matrices
from support import PROGRAM, assert_same_bits, everything


@pytest.mark.parametrize("options", [{}, {"osd_method": "osd_cs"}], ids=["relay", "osd"])
def test_many_idle_detectors_act_as_one(backend, options):
    checks, priors, flips, shots = small_matrices()
    # The last row of the small model is idle. The large one has that row's events in any idle row.
    checks = np.vstack([checks, np.zeros_like(checks[:1])])
    shots = np.hstack([shots[:9], np.arange(9)[:, None] % 3 == 0])
    rows = np.append(
        np.sort(np.random.default_rng(1).choice(20_000, len(checks) - 1, False)), 20_002
    )
    spread = scipy.sparse.lil_array((20_003, checks.shape[1]), dtype=np.uint8)
    spread[rows] = checks
    spread_shots = np.zeros((9, 20_003), bool)
    spread_shots[:, rows] = shots
    idle = np.setdiff1d(np.arange(20_003), rows)
    spread_shots[3, [idle[0], 20_002]] = True, False
    spread_shots[6, idle[100:102]] = True
    options = {"pre_iter": 3, "num_sets": 2, "set_max_iter": 3} | options
    large = qbaton.from_matrices(spread, priors, flips, backend=backend, **options)
    small = qbaton.from_matrices(checks, priors, flips, backend="reference", **options)
    expected = everything(small, shots)
    assert expected["converged"].any()
    assert not expected["converged"][::3].any()
    assert_same_bits(everything(large, spread_shots), expected)
    assert large.count_failures(20, seed=1) == small.count_failures(20, seed=1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads a child's peak memory in Linux's unit")
@pytest.mark.parametrize("flags", ["--backend=cpu", "--backend=reference", "--algorithm=bposd"])
def test_the_most_detectors_take_little_memory(tmp_path, flags):
    (tmp_path / "model.dem").write_text("error(0.1) D67108863 L0")
    (tmp_path / "shot").write_text("shot D67108863\n")
    command = [PROGRAM, "predict", "--dem=model.dem", "--in=shot", "--in_format=dets", "--out=out"]
    # A child's peak starts at its parent's, so a small shell stands between.
    script = '"$@" & while grep VmHWM /proc/$!/status; do :; done; wait $!'
    result = subprocess.run(
        ["sh", "-c", script, "sh", *command, flags], cwd=tmp_path, capture_output=True, check=True
    )
    assert (tmp_path / "out").read_text() == "1\n"
    assert max(int(line.split()[1]) for line in result.stdout.splitlines()) < 512 << 10
