"""Scripts of bench/, on a few shots. Nothing here judges a speed."""

import importlib.util
import subprocess
import sys

import pytest

from support import ROOT


def test_cpu_throughput_gives_every_decoder_the_same_shots(monkeypatch):
    for peer in "ldpc", "relay_bp":
        pytest.importorskip(peer, reason="it has no wheel for this Python")
    monkeypatch.syspath_prepend(ROOT / "bench")
    script = importlib.import_module("cpu_throughput")
    workload = script.load(script.parser("").parse_args([]), "bb72_si1000_p0.001", 40)
    relay, bp = script.compare_relay(workload, 5, 3), script.compare_bp(workload)
    runs = relay["runs"] + bp["runs"]
    assert [run["shots"] for run in runs] == [40, 40, 40, 3, 3, 40, 40, 40]
    assert max(run["failures"] for run in runs) <= 3  # Under 1% should fail.


def test_one_cell_of_tridecs_grid(tmp_path):
    peers = {"ldpc": "ldpc", "relay-bp": "relay_bp", "tesseract-decoder": "tesseract_decoder"}
    installed = [peer for peer, module in peers.items() if importlib.util.find_spec(module)]
    command = [sys.executable, ROOT / "bench/tridec_grid.py", "--cells", "0.003-X"]
    command += ["--most-shots=2000", "--receipts", tmp_path, "--commit=test", "--peers", *installed]
    output = subprocess.run(command, capture_output=True, text=True)
    assert output.returncode == 0, output.stdout + output.stderr
    assert output.stdout.count("agrees") == 4 + len(installed) + 3 * ("ldpc" in installed)
