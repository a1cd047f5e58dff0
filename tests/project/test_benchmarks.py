"""Runs the scripts of bench/ on a few shots to check their results. No speed is judged."""

import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qbaton
from qbaton import circuits, validation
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
    assert max(run["failures"] for run in runs) <= 3  # Under 1% of shots should fail.


def test_one_cell_of_tridecs_grid(tmp_path):
    peers = {"ldpc": "ldpc", "relay-bp": "relay_bp", "tesseract-decoder": "tesseract_decoder"}
    installed = [peer for peer, module in peers.items() if importlib.util.find_spec(module)]
    command = [sys.executable, ROOT / "bench/tridec_grid.py", "--cells", "0.003-X"]
    command += ["--most-shots=2000", "--receipts", tmp_path, "--commit=test", "--peers", *installed]
    output = subprocess.run(command, capture_output=True, text=True)
    assert output.returncode == 0, output.stdout + output.stderr
    assert output.stdout.count("agrees") == 4 + len(installed) + 3 * ("ldpc" in installed)


@pytest.mark.parametrize("changed_field", [None, "gap"])
def test_against_release_tells_whether_the_bits_are_the_same(tmp_path, changed_field):
    """The "release" is a copy of this build, in one case changed to return another gap."""
    release = shutil.copytree(Path(qbaton.__file__).parent, tmp_path / "release/qbaton")
    if changed_field:
        with (release / "__init__.py").open("a") as source:
            source.write(
                "original = Decoder.decode_detailed\n"
                "def changed(*arguments, **keywords):\n"
                "    results = original(*arguments, **keywords)\n"
                f"    results.{changed_field}[-1] = -1\n"
                "    return results\n"
                "Decoder.decode_detailed = changed\n"
            )
    command = [sys.executable, ROOT / "bench/against_release.py", release.parent, "--commit=test"]
    command += ["--cases", "bb72-core", "bb72-core-latency", "--most-shots=20", "--rounds=2"]
    command += ["--receipts", tmp_path, "--shot-cache", tmp_path]
    output = subprocess.run(command, capture_output=True, text=True)
    assert output.returncode == bool(changed_field), output.stdout + output.stderr
    (receipt,) = tmp_path.glob("against-release.*.json")
    batch, latency = json.loads(receipt.read_text())["cases"].values()
    for case in batch, latency:
        assert case["differing_fields"] == ([changed_field] if changed_field else [])
        assert len(case["release"]["seconds"]) == len(case["build"]["seconds"]) == 2
    assert batch["build"]["digests"] == latency["build"]["digests"]
    assert batch["build"]["digests"].keys() >= {"observables", "errors", "posteriors", "weight"}


def test_erasure_decodes_the_small_code_as_well_as_the_optimum(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "bench")
    script = importlib.import_module("erasure")
    monkeypatch.setattr(script, "CASES", [("surface_d5_p0", 0.02, 1 / 64, 1 / 64)])
    arguments = ["--backend=cpu", "--shots=5000", f"--receipts={tmp_path}", "--commit=test"]
    monkeypatch.setattr(sys, "argv", ["erasure.py", *arguments])
    script.main()
    (receipt,) = tmp_path.glob("erasure.*.json")
    failures = [run["failures"] for run in json.loads(receipt.read_text())["runs"]]
    assert failures[0] < failures[2]
    for heralded, _, blind, _, best in failures[4:9], failures[9:]:
        assert heralded == pytest.approx(best, rel=0.3)
        assert blind > 2 * best


def test_correlated_decoding_gives_every_decoder_the_same_shots(tmp_path):
    pytest.importorskip("tesseract_decoder", reason="it has no wheel for this Python")
    command = [sys.executable, ROOT / "bench/correlated_decoding.py", "--cases", "bb72-core"]
    command += ["--most-shots=2", "--receipts", tmp_path, "--commit=test"]
    output = subprocess.run(command, capture_output=True, text=True)
    assert output.returncode == 0, output.stdout + output.stderr
    (receipt,) = tmp_path.glob("correlated-bb72-core.*.json")
    runs = json.loads(receipt.read_text())["runs"]
    assert [(run["shots"], run["failures"]) for run in runs] == [(2, 0)] * 5


def test_any_code_sets_auto_beside_its_peers(tmp_path):
    for peer in "ldpc", "pymatching", "tesseract_decoder":
        pytest.importorskip(peer, reason="it has no wheel for this Python")
    command = [sys.executable, ROOT / "bench/any_code.py", "--cases", "Steane", "Surface d=3"]
    command += ["--halvings=7", "--receipts", tmp_path, "--commit=test"]
    output = subprocess.run(command, capture_output=True, text=True)
    assert output.returncode == 0, output.stdout + output.stderr
    (receipt,) = tmp_path.glob("any-code.*.json")
    steane, surface = json.loads(receipt.read_text())["runs"]
    assert [len(run["rivals"]) for run in (steane, surface)] == [2, 4]
    for run in steane, surface:
        assert (run["unconverged"], run["misjudged_faults"]) == (0, 0)
        assert all(each["is_within_bound"] for each in run["rivals"])
    assert steane["rivals"][0]["failures"] == steane["failures"] > 10


def test_a_memory_of_any_length_is_the_circuit_s_own(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    short, long = (circuits.memory_circuit("bb72", 0.003, rounds=r) for r in (6, 15))
    memory = importlib.import_module("long_runs").Memory(short.detector_error_model())
    models = memory.model(15), long.detector_error_model()
    assert len({validation.model_fingerprint(model) for model in models}) == 1
    events, flips = map(
        np.array, zip(*(memory.sample(15, seed) for seed in range(10)), strict=True)
    )
    assert events.mean() == pytest.approx(
        long.compile_detector_sampler(seed=1).sample(500).mean(), rel=0.2
    )
    assert (qbaton.from_dem(models[1]).decode_batch(events) == flips).all(axis=1).sum() >= 7


def test_ldpc_layer_gives_both_packages_the_same_shots(tmp_path):
    pytest.importorskip("ldpc", reason="it has no wheel for this Python")
    command = [
        sys.executable,
        ROOT / "bench/ldpc_layer.py",
        "--workloads=hypergraph",
        "--halvings=7",
    ]
    subprocess.run([*command, "--receipts", tmp_path, "--commit=test"], check=True)
    (receipt,) = tmp_path.glob("ldpc-layer.*.json")
    runs = json.loads(receipt.read_text())["runs"]
    assert runs[0]["differing"] == 0 < runs[0]["ldpc"]["failures_on_the_peers_shots"]
    assert not any("other" in run.get("causes", {}) for run in runs)


def test_long_memory_gives_every_decoder_the_same_shots(tmp_path):
    for peer in "ldpc", "pymatching":
        pytest.importorskip(peer, reason="it has no wheel for this Python")
    command = [sys.executable, ROOT / "bench/long_memory.py", "--rounds=100", "--halvings=9"]
    output = subprocess.run(
        [*command, "--receipts", tmp_path, "--commit=test"], capture_output=True, text=True
    )
    assert output.returncode == 0, output.stdout + output.stderr
    (receipt,) = tmp_path.glob("long-memory.*.json")
    assert [run["shots"] for run in json.loads(receipt.read_text())["runs"]] == [585] * 2 + [1] * 4


def test_kernel_shapes_times_only_the_variants_that_pass_their_check(
    simulator_environment, tmp_path
):
    command = [sys.executable, ROOT / "bench/kernel_shapes.py", "--cases=bb72", "--most-shots=6"]
    command += ["--variants", "cuda::", "cuda::threads=7", "cuda::slices=2"]
    command += ["--receipts", tmp_path, "--commit=test"]
    output = subprocess.run(command, env=simulator_environment, capture_output=True, text=True)
    assert output.returncode == 1, output.stdout + output.stderr
    assert "cuda::threads=7 failed its check" in output.stdout
    (receipt,) = tmp_path.glob("kernel-shapes.*.json")
    case = json.loads(receipt.read_text())["cases"]["bb72"]
    assert case["same_answers"]
    assert ["slices=2" in run["kernel_shape"] for run in case["runs"]] == [False, True]
