"""Sets this build of qbaton beside an earlier release: is it as fast, and are its bits the same?

Install each with `pip install --no-deps --upgrade --target FOLDER`, and run

    PYTHONPATH=BUILD_FOLDER python bench/against_release.py RELEASE_FOLDER

Each build decodes the same shots in a process of its own. The two take turns, so that a drift in
the machine's speed falls on both alike. The exit status is 1 if any result differs.
"""

import argparse
import contextlib
import hashlib
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import stim

import qbaton
from harness import SAMPLER_SEED, Workload, circuit_named, parser, processor, write_receipt

SHOTS_PER_STIM_BATCH = 1024

BB72, GROSS, TWO_GROSS = "bb72_si1000_p0.003", "gross_xz_p0.003", "twogross_xz_p0.003"
RELAY_5_60 = {"algorithm": "relay", "stop_nconv": 5, "num_sets": 60}
RELAY_5_300 = RELAY_5_60 | {"num_sets": 300}
TWO_GROSS_RELAY = RELAY_5_300 | {"gamma0": 0.125, "gamma_dist_interval": (-0.161, 0.815)}
BP_OSD = {"algorithm": "bposd", "osd_method": "osd_0", "osd_ranking": "average"}
CUDA, OPENCL = {"backend": "cuda"}, {"backend": "opencl"}
ONE_CORE = {"backend": "cpu", "threads": 1}


@dataclass
class Case:
    workload: str
    options: dict[str, Any]
    shots: int
    route: str = "batch"  # A key of ROUTES in timed_build.py.


# The GPU's cases come first, because the receipt is named after the first case's device.
CASES = {
    "bb72-cuda": Case(BB72, RELAY_5_60 | CUDA, 1 << 21),
    "gross-cuda": Case(GROSS, RELAY_5_300 | CUDA, 1 << 18),
    "bb72-cuda-latency": Case(BB72, RELAY_5_60 | CUDA, 4096, "one by one"),
    "bb72-cuda-latency-c": Case(BB72, RELAY_5_60 | CUDA, 4096, "one by one from C"),
    "bb72-cuda-count": Case(BB72, RELAY_5_60 | CUDA, 1 << 22, "count"),
    "gross-cuda-count": Case(GROSS, RELAY_5_300 | CUDA, 1 << 18, "count"),
    "gross-cuda-bposd": Case(GROSS, BP_OSD | CUDA, 1 << 15),
    "twogross-cuda": Case(TWO_GROSS, TWO_GROSS_RELAY | CUDA, 1 << 13),
    "twogross-opencl": Case(TWO_GROSS, TWO_GROSS_RELAY | OPENCL, 1 << 13),
    "bb72-opencl": Case(BB72, RELAY_5_60 | OPENCL, 1 << 21),
    "gross-opencl": Case(GROSS, RELAY_5_300 | OPENCL, 1 << 16),
    "bb72-core": Case(BB72, RELAY_5_60 | ONE_CORE, 1 << 14),
    "gross-core": Case(GROSS, RELAY_5_300 | ONE_CORE, 512),
    "bb72-core-latency": Case(BB72, RELAY_5_60 | ONE_CORE, 1024, "one by one"),
    "bb72-core-latency-c": Case(BB72, RELAY_5_60 | ONE_CORE, 1024, "one by one from C"),
}


def sample_batch(circuit: stim.Circuit, index: int) -> tuple[np.ndarray, np.ndarray]:
    """Each batch has its own seed, so the shots do not depend on the number of processes."""
    sampler = circuit.compile_detector_sampler(seed=SAMPLER_SEED + index)
    return sampler.sample(SHOTS_PER_STIM_BATCH, separate_observables=True, bit_packed=True)


def sample_on_all_cores(circuit: stim.Circuit, shots: int, cache: Path) -> list[np.ndarray]:
    """Returns packed events and observables, from the cache if it has enough of this circuit."""
    key = hashlib.sha256(f"{stim.__version__} {SAMPLER_SEED} {circuit}".encode()).hexdigest()
    path = cache / f"{key[:16]}.npz"
    if path.exists():
        with np.load(path) as stored:
            arrays = [stored["events"], stored["observables"]]
        if len(arrays[0]) >= shots:
            return [array[:shots] for array in arrays]
    jobs = [(circuit, index) for index in range(-(-shots // SHOTS_PER_STIM_BATCH))]
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        batches = pool.starmap(sample_batch, jobs)
    events, observables = map(np.concatenate, zip(*batches, strict=True))
    cache.mkdir(parents=True, exist_ok=True)
    np.savez(path.with_suffix(".partial.npz"), events=events, observables=observables)
    path.with_suffix(".partial.npz").replace(path)
    return [events[:shots], observables[:shots]]


class Build:
    """A process of timed_build.py that has imported qbaton from one folder."""

    def __init__(self, folder: Path, job: dict[str, Any]) -> None:
        self.folder = folder
        search_path = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("timed_build.py"), json.dumps(job)],
            env=os.environ | {"PYTHONPATH": search_path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def reply(self) -> dict[str, Any]:
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"the build in {self.folder} stopped with status {self.process.wait()}")
        return json.loads(line)

    def timed_run(self) -> dict[str, Any]:
        print(file=self.process.stdin, flush=True)
        return self.reply()


@contextlib.contextmanager
def started_builds(
    arguments: argparse.Namespace, case: Case, shots: int, workload: Workload
) -> Iterator[dict[str, Build]]:
    """Starts both builds at once, so that they compile their kernels side by side."""
    folders = {"release": arguments.release, "build": Path(qbaton.__file__).parent.parent}
    timers = arguments.call_times or [None, None]
    with tempfile.TemporaryDirectory() as inputs, contextlib.ExitStack() as processes:
        workload.dem.to_file(Path(inputs) / "model.dem")
        workload.events.tofile(Path(inputs) / "events.b8")
        workload.observables.tofile(Path(inputs) / "observables.b8")
        job = {"inputs": inputs, "route": case.route, "options": case.options}
        job |= {"shots": shots, "seed": SAMPLER_SEED}
        builds = {}
        for (side, folder), timer in zip(folders.items(), timers, strict=True):
            builds[side] = Build(folder, job | {"folder": str(folder), "call_times": timer})
            processes.enter_context(builds[side].process)
        yield builds


def summarise(runs: list[dict[str, Any]], shots: int) -> dict[str, Any]:
    """The spread is the range of the runs' times, as a share of their median."""
    seconds = [run["seconds"] for run in runs]
    summary = {
        "failures": runs[0]["failures"],
        "seconds": seconds,
        "shots_per_second": round(shots / statistics.median(seconds), 3),
    }
    if "median_call_seconds" in runs[0]:
        summary |= {
            key: [run[key] for run in runs] for key in ("median_call_seconds", "p99_call_seconds")
        }
    compared = summary.get("median_call_seconds", seconds)
    median = statistics.median(compared)
    return summary | {"median": median, "spread": (max(compared) - min(compared)) / median}


def compare(arguments: argparse.Namespace, case: Case) -> dict[str, Any]:
    shots = min(case.shots, arguments.most_shots or case.shots)
    circuit = circuit_named(arguments, case.workload)
    # `count_failures` samples its own shots, so that route reads none of stim's.
    stim_shots = 1 if case.route == "count" else shots
    sampled = sample_on_all_cores(circuit, stim_shots, arguments.shot_cache)
    workload = Workload(case.workload, circuit.detector_error_model(), *sampled)
    with started_builds(arguments, case, shots, workload) as builds:
        checks = {side: build.reply() for side, build in builds.items()}
        runs = {side: [] for side in builds}
        for turn in range(arguments.rounds):
            for side in reversed(builds) if turn % 2 else builds:
                runs[side].append(builds[side].timed_run())
    # A later build may have more result fields, but must have all of the release's.
    expected, found = checks["release"]["digests"], checks["build"]["digests"]
    differing = [field for field in expected if found.get(field) != expected[field]]
    if len({run["digest"] for side in runs for run in runs[side]}) > 1:
        differing.append("results of the timed runs")
    sides = {side: checks[side] | summarise(runs[side], shots) for side in runs}
    return workload.describe() | {
        "route": case.route,
        "options": case.options,
        "shots": shots,
        "differing_fields": differing,
        "speed_over_release": sides["release"]["median"] / sides["build"]["median"],
        **sides,
    }


def show(name: str, result: dict[str, Any]) -> None:
    differing = result["differing_fields"]
    verdict = f"DIFFERENT BITS in {', '.join(differing)}" if differing else "same bits"
    print(f"{name}: {result['speed_over_release']:.3f} times the release's speed, {verdict}")
    for side in "release", "build":
        own, shots = result[side], result["shots"]
        if "median_call_seconds" in own:
            speed = f"{1e6 * own['median']:>14,.1f} us/call"
        else:
            speed = f"{own['shots_per_second']:>14,.0f} shots/s"
        print(
            f"  {side:8}{speed}, spread {own['spread']:5.1%}, {own['failures']:,} of {shots:,} "
            f"fail ({own['failures'] / shots:.2e})  {own['kernel_shape'] or ''}",
            flush=True,
        )


def parse_arguments() -> argparse.Namespace:
    command_line = parser(__doc__)
    command_line.formatter_class = argparse.RawDescriptionHelpFormatter
    add = command_line.add_argument
    add("release", type=Path, help="the folder that the earlier release is installed in")
    add("--release-commit", help="the release's commit, for the receipt")
    add("--cases", nargs="+", choices=CASES, metavar="CASE", help=f"of {', '.join(CASES)}")
    add("--rounds", type=int, default=6, help="the timed runs of each build in each case")
    add("--most-shots", type=int, help="caps the shots of every case, for a quick try")
    add(
        "--shot-cache",
        type=Path,
        default=Path(__file__).parent.parent / "build" / "shots",
        help="a folder that keeps stim's shots for later runs",
    )
    add(
        "--call-times",
        nargs=2,
        metavar=("RELEASE", "BUILD"),
        help="bench/call_times.c as built in each source tree; adds the cases that end in -c",
    )
    arguments = command_line.parse_args()
    if arguments.rounds < 1 or (arguments.most_shots is not None and arguments.most_shots < 1):
        command_line.error("--rounds and --most-shots must be at least 1")
    if not (arguments.release / "qbaton").is_dir():
        command_line.error(f"qbaton is not installed in {arguments.release}")
    runnable = [
        name
        for name, case in CASES.items()
        if arguments.call_times or case.route != "one by one from C"
    ]
    for name in set(arguments.cases or []) - set(runnable):
        command_line.error(f"the case {name} needs --call-times")
    arguments.cases = [name for name in runnable if name in (arguments.cases or runnable)]
    return arguments


def main() -> None:
    arguments = parse_arguments()
    results = {}
    for name in arguments.cases:
        results[name] = compare(arguments, CASES[name])
        show(name, results[name])
        first = next(iter(results.values()))
        device = processor() if first["options"]["backend"] == "cpu" else first["build"]["device"]
        content = {
            "release_commit": arguments.release_commit,
            "shots_per_stim_batch": SHOTS_PER_STIM_BATCH,
            "cases": results,
        }
        write_receipt(arguments, "against-release", device, [], content)
    sys.exit(any(result["differing_fields"] for result in results.values()))


if __name__ == "__main__":
    main()
