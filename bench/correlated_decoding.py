"""Correlated decoding on models with both bases, beside Relay-BP on the full model and the peers.

Each case saves its receipt as soon as it ends.
"""

import functools
import multiprocessing
import os
import time
from dataclasses import dataclass, field

import numpy as np
import stim

import qbaton
from accuracy import PEERS
from harness import (
    PACKED,
    SAMPLER_SEED,
    Workload,
    check_bits,
    circuit_named,
    pack,
    parser,
    processor,
    run_record,
    show,
    timed,
    write_receipt,
)
from qbaton import adapters

# stim is fastest on small batches, and each of these pieces of work has its own seed.
STIM_BATCH, SHOTS_PER_SEED = 1024, 1 << 15
# The first shots of a GPU's run also go through decode_detailed, and through the cpu back end.
DETAILED_SHOTS, CPU_CHECKED_EDGES = 1 << 15, 200_000_000
FULL_MODEL = "Relay-5/300"
OURS = {
    name: {"algorithm": "correlated", "preset": name} for name in ("fast", "balanced", "accurate")
}
OURS[FULL_MODEL] = {}
MATCHING = "PyMatching, correlated"
RIVALS = {
    MATCHING: PEERS[MATCHING],
    # These are Tesseract's own defaults. With a beam of 64, a shot of [[72,12,6]] takes 14 s.
    "Tesseract": (PEERS["Tesseract"][0], lambda dem, _: adapters.make_tesseract(dem, det_beam=5)),
}


@dataclass
class Case:
    workload: str
    ours: dict  # How many of the first shots each of OURS decodes.
    peers: dict = field(default_factory=dict)  # The same for each of RIVALS.


def presets(shots):
    return dict.fromkeys(["fast", "balanced", "accurate"], shots)


CASES = {
    "gross-gpu": Case("gross_xyz_p0.003", presets(3 << 22) | {FULL_MODEL: 1 << 15}),
    "gross-low-gpu": Case("gross_xyz_p0.001", {"fast": 1 << 22, "balanced": 1 << 22}),
    "gross-si1000-gpu": Case("gross_si1000_p0.002", presets(1 << 22)),
    "surface-7-gpu": Case("surface_d7_p0.005", presets(1 << 21), {MATCHING: 1 << 21}),
    "surface-11-gpu": Case(
        "surface_d11_p0.005", {"fast": 1 << 20, "balanced": 1 << 20}, {MATCHING: 1 << 20}
    ),
    "bb72-gpu": Case("bb72_xyz_p0.003", presets(1 << 21) | {FULL_MODEL: 1 << 17}),
    "twogross-gpu": Case(
        "twogross_xyz_p0.004", {"fast": 1 << 15, "balanced": 1 << 14, FULL_MODEL: 1 << 11}
    ),
    # This needs --circuits, since the colour code that stim generates is not a CSS circuit.
    "color-gpu": Case("color_d7_p0.001", presets(1 << 21) | {FULL_MODEL: 1 << 19}),
    "gross-core": Case(
        "gross_xyz_p0.003", {"fast": 1 << 16, "balanced": 1 << 14, FULL_MODEL: 1024}
    ),
    "bb72-core": Case(
        "bb72_xyz_p0.003", presets(1 << 15) | {FULL_MODEL: 1 << 13}, {"Tesseract": 256}
    ),
    "color-core": Case(
        "color_d7_p0.001", presets(1 << 17) | {FULL_MODEL: 1 << 15}, {"Tesseract": 1 << 11}
    ),
}


def sample_piece(text, shots, piece):
    sampler = stim.Circuit(text).compile_detector_sampler(seed=SAMPLER_SEED + piece)
    batches = [
        sampler.sample(STIM_BATCH, separate_observables=True, bit_packed=True)
        for _ in range(0, min(shots, SHOTS_PER_SEED), STIM_BATCH)
    ]
    return [np.concatenate(arrays) for arrays in zip(*batches, strict=True)]


def load(pool, name, circuit, shots):
    sampler = functools.partial(sample_piece, str(circuit), shots)
    pieces = pool.map(sampler, range(-(-shots // SHOTS_PER_SEED)))
    events, observables = (np.concatenate(arrays)[:shots] for arrays in zip(*pieces, strict=True))
    return Workload(name, circuit.detector_error_model(), events, observables)


def measure_ours(workload, label, shots, backend_options):
    options, events = OURS[label] | backend_options, workload.events[:shots]
    decoder, start_seconds = timed(lambda: qbaton.from_dem(workload.dem, **options), 1)
    on_gpu = decoder.backend == "cuda"
    if label == FULL_MODEL:
        checked = check_bits(workload, options, most=2)
        details = decoder.decode_detailed(events[:64], **PACKED)
    else:
        # This compiles the kernels, and has a GPU allocate its buffers, before anything is timed.
        decoder.decode_batch(events[: min(shots // 4 + 1, 1 << 20)], **PACKED)
        # Shots with five times the noise do the same for the contest, which low noise seldom needs.
        some = events[: min(shots // 4096, 512)]
        decoder.decode_batch(
            np.bitwise_xor.reduce([np.roll(some, k, 0) for k in range(5)]), **PACKED
        )
        details = decoder.decode_detailed(events[: min(shots // 8 + 8, DETAILED_SHOTS)], **PACKED)
        checked = min(shots // 8, CPU_CHECKED_EDGES // decoder.num_edges) if on_gpu else 8
        other = qbaton.from_dem(
            workload.dem, **OURS[label], backend="cpu" if on_gpu else "reference"
        )
        for name, array in vars(other.decode_detailed(events[:checked], **PACKED)).items():
            assert array is None or np.array_equal(array, getattr(details, name)[:checked]), name
    predictions, seconds = timed(lambda: decoder.decode_batch(events, **PACKED), 1)
    assert np.array_equal(predictions[: len(details.observables)], details.observables)
    return predictions, run_record(label, options, workload, predictions, seconds) | {
        "ours": True,
        "device": decoder.device_name,
        "seconds_to_start": start_seconds[0],
        "shots_checked": checked,
        "mean_iterations": None if label == FULL_MODEL else float(details.iterations.mean()),
    }


def decode_by_peer(label, text, events):
    circuit = stim.Circuit(text)
    peer = RIVALS[label][1](circuit.detector_error_model(), circuit)
    shots = np.unpackbits(events, axis=1, count=circuit.num_detectors, bitorder="little")
    start = time.process_time()
    flips = peer.decode_batch(shots)
    return pack(flips), time.process_time() - start, peer.config


def measure_peer(pool, workload, circuit, label, shots):
    """The processes share the shots, and their processor times add up to one core's."""
    decoder = functools.partial(decode_by_peer, label, str(circuit))
    shares = np.array_split(workload.events[:shots], os.cpu_count())
    flips, seconds, configs = zip(*pool.map(decoder, shares), strict=True)
    predictions = np.concatenate(flips)
    return predictions, run_record(label, configs[0], workload, predictions, [sum(seconds)])


def run_case(arguments, pool, name, case):
    on_gpu = name.endswith("-gpu")
    backend_options = {"backend": "cuda"} if on_gpu else {"backend": "cpu", "threads": 1}
    counts = {k: min(v, arguments.most_shots) for k, v in (case.ours | case.peers).items()}
    circuit = circuit_named(arguments, case.workload)
    workload = load(pool, case.workload, circuit, max(counts.values()))
    predictions, runs = {}, []
    for label, shots in counts.items():
        if label in OURS:
            predictions[label], run = measure_ours(workload, label, shots, backend_options)
        else:
            predictions[label], run = measure_peer(pool, workload, circuit, label, shots)
        runs.append(run)
        show(name, run)
    # Decoders that had more shots than a rival are also counted on just the rival's.
    for run in runs:
        run["failures_on_first_shots"] = {
            shots: workload.failures(predictions[run["decoder"]][:shots])
            for shots in sorted(set(counts.values()))
            if shots < run["shots"]
        }
    write_receipt(
        arguments,
        f"correlated-{name}",
        runs[0]["device"] if on_gpu else processor(),
        sorted({RIVALS[label][0] for label in case.peers}),
        workload.describe() | {"runs": runs},
    )


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    command_line.add_argument("--most-shots", type=int, default=1 << 62)
    arguments = command_line.parse_args()
    # The processes start before any GPU is opened.
    with multiprocessing.Pool() as pool:
        for name in arguments.cases:
            run_case(arguments, pool, name, CASES[name])


if __name__ == "__main__":
    main()
