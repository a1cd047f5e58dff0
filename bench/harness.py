"""What the benchmarks share: workloads, timing and receipts."""

import argparse
import datetime
import importlib.metadata
import json
import os
import platform
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import stim

import qbaton
from qbaton import circuits, validation

SAMPLER_SEED = 2026
# The reference back end is slow, so `check_bits` gives it about this many edges times shots.
CHECKED_EDGES = 1_000_000
PACKED = {"bit_packed_shots": True, "bit_packed_predictions": True}


@dataclass
class Workload:
    """A model and the shots that every decoder of a benchmark gets."""

    name: str
    dem: stim.DetectorErrorModel
    events: np.ndarray  # Bit-packed detection events, a row per shot.
    observables: np.ndarray  # The true observable flips, packed in the same way.

    def unpacked(self, count=None, first=0):
        events = self.events[first:][:count]
        return np.unpackbits(events, axis=1, count=self.dem.num_detectors, bitorder="little")

    def failures(self, packed_predictions):
        """Counts the wrong predictions, which may cover only the first shots."""
        actual = self.observables[: len(packed_predictions)]
        return int((packed_predictions != actual).any(axis=1).sum())

    def describe(self):
        return {
            "workload": self.name,
            "model_sha256": validation.dem_hash(self.dem),
            "model_fingerprint": validation.model_fingerprint(self.dem),
            "sampler_seed": SAMPLER_SEED,
        }


def parser(description):
    result = argparse.ArgumentParser(description=description)
    result.add_argument(
        "--circuits", type=Path, help="a folder of .stim files, used in place of generated circuits"
    )
    result.add_argument("--receipts", type=Path, default=Path(__file__).parent / "receipts")
    result.add_argument("--commit", help="the commit under test, where git cannot tell")
    return result


def stim_circuit(task, distance, p):
    noise = ["after_clifford_depolarization", "before_measure_flip_probability"]
    noise += ["after_reset_flip_probability", "before_round_data_depolarization"]
    return stim.Circuit.generated(
        task, distance=distance, rounds=distance, **dict.fromkeys(noise, p)
    )


CIRCUITS = {
    "bb72_si1000": circuits.tridec_circuit,
    "bb72_xz": lambda p: circuits.memory_circuit("bb72", p),
    "bb72_xyz": lambda p: circuits.memory_circuit("bb72", p, detectors="all"),
    "gross_si1000": lambda p: circuits.memory_circuit("gross", p, detectors="all", noise="si1000"),
    "twogross_xyz": lambda p: circuits.memory_circuit("two-gross", p, detectors="all"),
    "gross_xz": lambda p: circuits.memory_circuit("gross", p),
    "gross_xyz": lambda p: circuits.memory_circuit("gross", p, detectors="all"),
    "twogross_xz": lambda p: circuits.memory_circuit("two-gross", p),
    "color_d7": lambda p: stim_circuit("color_code:memory_xyz", 7, p),
    "surface_d5": lambda p: stim_circuit("surface_code:rotated_memory_z", 5, p),
    "surface_d7": lambda p: stim_circuit("surface_code:rotated_memory_z", 7, p),
    "surface_d11": lambda p: stim_circuit("surface_code:rotated_memory_z", 11, p),
    "surface_d25": lambda p: stim_circuit("surface_code:rotated_memory_z", 25, p),
}


def circuit_named(arguments, name):
    """Reads a circuit such as gross_xz_p0.003 from --circuits if it is there, or generates it."""
    if arguments.circuits and f"{name}.stim" in [f.name for f in arguments.circuits.iterdir()]:
        return stim.Circuit.from_file(arguments.circuits / f"{name}.stim")
    family, _, p = name.rpartition("_p")
    return CIRCUITS[family](float(p))


def load(arguments, name, shots):
    circuit = circuit_named(arguments, name)
    sampler = circuit.compile_detector_sampler(seed=SAMPLER_SEED)
    batches = [
        sampler.sample(min(1 << 14, shots - done), separate_observables=True, bit_packed=True)
        for done in range(0, shots, 1 << 14)
    ]
    events, observables = map(np.concatenate, zip(*batches, strict=True))
    return Workload(name, circuit.detector_error_model(), events, observables)


def pack(rows):
    return np.packbits(np.asarray(rows, np.uint8), axis=1, bitorder="little")


def timed(call, repeats):
    """Runs the call `repeats` times. Returns its last result, and the seconds of each run."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return result, seconds


def build_timers():
    """Builds the programs that time calls from C, and returns their folder."""
    root = Path(__file__).parent.parent
    folder, targets = root / "build" / "bench", ["--target", "call_times", "stream_times"]
    subprocess.run(["cmake", "-S", root, "-B", folder, "--log-level=WARNING"], check=True)
    subprocess.run(["cmake", "--build", folder, "-j", "8", *targets], check=True)
    return folder


def time_from_c(timer, dem, events, arguments, options):
    """Runs one of those programs. Returns the seconds that it prints, and the bytes it writes."""
    with tempfile.TemporaryDirectory() as folder:
        model, shots, out = (Path(folder) / name for name in ("model", "shots", "out"))
        dem.to_file(model)
        events.tofile(shots)
        words = [timer, model, shots, *arguments, out, *sum(options.items(), ())]
        seconds = subprocess.check_output(list(map(str, words))).split()
        return np.array(seconds, float), np.fromfile(out, np.uint8)


def run_record(decoder, options, workload, packed_predictions, seconds):
    """Returns a receipt's entry for one decoder on one workload."""
    shots = len(packed_predictions)
    return {
        "decoder": decoder,
        "options": options,
        "shots": shots,
        "failures": workload.failures(packed_predictions),
        "seconds": seconds,
        "shots_per_second": round(shots / statistics.median(seconds), 3),
    }


def measure_qbaton(workload, options, repeats, shots=None, peer_shots=None):
    """Times decoding from packed shots to packed predictions, both in host memory.

    A first call of `decode_detailed` collects the iteration counts, and then `decode_batch` is
    timed `repeats` times. With `repeats=0`, the first call's time is reported. `peer_shots` also
    counts the failures among that many first shots, for a peer that decodes only those.
    """
    events = workload.events[:shots]
    decoder = qbaton.from_dem(workload.dem, **options)
    details, seconds = timed(lambda: decoder.decode_detailed(events, **PACKED), 1)
    predictions = details.observables
    if repeats:
        predictions, seconds = timed(lambda: decoder.decode_batch(events, **PACKED), repeats)
    record = run_record("qbaton", options, workload, predictions, seconds)
    iterations = float(details.iterations.mean())
    record |= {
        "device": decoder.device_name,
        "kernel_shape": decoder.kernel_shape,
        "unconverged": int((~details.converged).sum()),
        "mean_iterations": iterations,
        "edge_updates_per_second": round(
            record["shots_per_second"] * iterations * decoder.num_edges
        ),
    }
    if peer_shots:
        record["failures_on_the_peers_shots"] = workload.failures(predictions[:peer_shots])
    return record


def check_bits(workload, options, most=128):
    """Asserts that the first shots get the reference's results, and returns how many it checked."""
    decoder = qbaton.from_dem(workload.dem, **options)
    count = max(1, min(most, CHECKED_EDGES // decoder.num_edges))
    wanted = {"shots": workload.unpacked(count), "errors": True, "posteriors": True}
    ours = decoder.decode_detailed(**wanted)
    reference = qbaton.from_dem(workload.dem, **options | {"backend": "reference"})
    for name, array in vars(reference.decode_detailed(**wanted)).items():
        assert getattr(ours, name).tobytes() == array.tobytes(), f"{name} differs with {options}"
    return count


def show(name, record):
    print(
        f"{name:28} {record['decoder']:24} {record['shots_per_second']:>14,.1f} shots/s "
        f"{record['failures']:>7,} of {record['shots']:>9,} fail  {record['options']}",
        flush=True,
    )


def processor():
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def device_name(backend):
    """The name that receipts give to the device which this back end takes."""
    return qbaton.from_dem("error(0.1) D0", backend=backend).device_name


def earlier_cases(arguments, benchmark, device):
    """The cases of this device's receipt, so that a run of only some keeps the rest."""
    receipts = (json.loads(path.read_text()) for path in arguments.receipts.glob(f"{benchmark}.*"))
    return next((each["cases"] for each in receipts if each["device"] == device), {})


def write_receipt(arguments, benchmark, device, packages, content):
    """Replaces the receipt of this benchmark on this device."""
    commit = arguments.commit or subprocess.check_output(
        ["git", "describe", "--always", "--dirty", "--abbrev=40"],
        cwd=Path(__file__).parent,
        text=True,
    )
    packages = ["qbaton", "numpy", "stim", *packages]
    receipt = {
        "benchmark": benchmark,
        "device": device,
        "host": f"{processor()}, {os.cpu_count()} cores",
        "date": datetime.date.today().isoformat(),
        "commit": commit.strip(),
        "versions": {"python": platform.python_version()}
        | {name: importlib.metadata.version(name) for name in packages},
    }
    slug = re.sub(r"[^a-z0-9]+", "-", re.sub(r"\((R|TM)\)", "", device).lower()).strip("-")
    arguments.receipts.mkdir(parents=True, exist_ok=True)
    path = arguments.receipts / f"{benchmark}.{slug}.json"
    path.write_text(json.dumps(receipt | content, indent=1) + "\n")
