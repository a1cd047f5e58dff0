"""Windows on one core: time and memory against the number of rounds, beside PyMatching, and
speed and failures beside ldpc's overlapping-window decoder."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pymatching
import stim
from ldpc.ckt_noise import BpOsdOverlappingWindowDecoder

import qbaton
from harness import (
    PACKED,
    SAMPLER_SEED,
    Workload,
    pack,
    parser,
    processor,
    run_record,
    show,
    timed,
    write_receipt,
)
from qbaton import circuits

ONE_CORE = {"backend": "cpu", "threads": 1}
NOISE = ["after_clifford_depolarization", "before_measure_flip_probability"]
NOISE += ["after_reset_flip_probability", "before_round_data_depolarization"]
# At this noise, a run of 10,000 rounds still fails well under half the time.
SURFACE_NOISE, SURFACE_ROUNDS_IN_ALL = 0.0003, 30_000_000
# ldpc needs the detectors' 36 rounds to be the window plus a multiple of the commit.
BICYCLE_ROUNDS, BICYCLE_SHOTS, WINDOWS = 35, 200, {"window": 6, "commit": 3}
LDPC_OSD = {"max_iter": 30, "osd_method": "osd_cs", "osd_order": 10, "ms_scaling_factor": 0.625}
# A child's peak counts its parent's memory at the fork, so a small process starts the program.
PEAK_OF_CHILD = (
    "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
    "_, failed, usage = os.wait4(child, 0);"
    "print(usage.ru_maxrss, file=sys.stderr); sys.exit(failed > 0)"
)


def workload_of(name, circuit, shots):
    sampler = circuit.compile_detector_sampler(seed=SAMPLER_SEED)
    arrays = sampler.sample(shots, separate_observables=True, bit_packed=True)
    return Workload(name, circuit.detector_error_model(), *arrays)


def measure(name, workload, make, decode, options):
    decoder, seconds_to_make = timed(make, 1)
    flips, seconds = timed(lambda: decode(decoder), 1)
    record = run_record(name, options, workload, flips, seconds)
    show(workload.name, record)
    return record | {"workload": workload.name, "seconds_to_make": seconds_to_make[0]}


def measure_ours(workload, options):
    return measure(
        "qbaton",
        workload,
        lambda: qbaton.from_dem(workload.dem, **options, **ONE_CORE),
        lambda decoder: decoder.decode_batch(workload.events, **PACKED),
        options,
    )


def peak_kib(workload):
    """The program's peak memory as it reads the model and decodes 64 shots."""
    with tempfile.TemporaryDirectory() as folder:
        workload.dem.to_file(model := Path(folder) / "model.dem")
        command = [
            sys.executable,
            "-Sc",
            PEAK_OF_CHILD,
            Path(sysconfig.get_path("scripts")) / "qbaton",
            "predict",
        ]
        command += [
            "--dem",
            model,
            "--preset=auto",
            "--backend=cpu",
            "--threads=1",
            "--in_format=b8",
        ]
        done = subprocess.run(
            command, input=workload.events[:64].tobytes(), capture_output=True, check=True
        )
    return int(done.stderr.split()[-1])


def surface_runs(rounds, halvings):
    noise = dict.fromkeys(NOISE, SURFACE_NOISE)
    circuit = stim.Circuit.generated(
        "surface_code:rotated_memory_z", distance=3, rounds=rounds, **noise
    )
    shots = max(1, SURFACE_ROUNDS_IN_ALL // rounds >> halvings)
    workload = workload_of(f"surface_d3, {rounds} rounds", circuit, shots)
    matching = measure(
        "PyMatching",
        workload,
        lambda: pymatching.Matching(circuit.detector_error_model(decompose_errors=True)),
        lambda decoder: decoder.decode_batch(workload.events, **PACKED),
        {},
    )
    return [measure_ours(workload, {"preset": "auto"}) | {"peak_kib": peak_kib(workload)}, matching]


def bicycle_runs(halvings):
    circuit = circuits.memory_circuit("bb72", 0.003, rounds=BICYCLE_ROUNDS)
    workload = workload_of(
        f"bb72_xz, {BICYCLE_ROUNDS} rounds", circuit, max(1, BICYCLE_SHOTS >> halvings)
    )
    decodings = (BICYCLE_ROUNDS + 1 - WINDOWS["window"]) // WINDOWS["commit"] + 1
    theirs = measure(
        "ldpc",
        workload,
        lambda: BpOsdOverlappingWindowDecoder(
            workload.dem, decodings=decodings, num_checks=36, decoder_config=LDPC_OSD, **WINDOWS
        ),
        lambda decoder: pack(decoder.decode_batch(workload.unpacked())),
        LDPC_OSD | WINDOWS,
    )
    ours = [{"algorithm": "bposd"} | WINDOWS, {"preset": "balanced"} | WINDOWS, {"preset": "auto"}]
    return [theirs, *(measure_ours(workload, options) for options in ours)]


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--rounds", type=int, nargs="+", default=[100, 1000, 10_000])
    command_line.add_argument("--halvings", type=int, default=0, help="of each case's shots")
    arguments = command_line.parse_args()
    runs = [run for rounds in arguments.rounds for run in surface_runs(rounds, arguments.halvings)]
    runs += bicycle_runs(arguments.halvings)
    write_receipt(arguments, "long-memory", processor(), ["ldpc", "pymatching"], {"runs": runs})


if __name__ == "__main__":
    main()
