"""Shots per second on the GPU, beside tridec on the same shots."""

import numpy as np
import torch
import tridec

import qbaton
from harness import load, measure_qbaton, pack, parser, run_record, show, timed, write_receipt

# tridec's fastest published batch, and its fastest precision.
TRIDEC_BATCH = 16_384
CHECKED_SHOTS = 128
RELAY = {"algorithm": "relay", "stop_nconv": 5}
BP = {"algorithm": "bp", "max_iter": 30, "ms_scaling_factor": 0.625}

# Name, workload, shots, tridec's share of them, both decoders' options, ours, tridec's, precisions.
ALL = ["fixed", "float32", "float64"]
CASES = [
    (
        "bb72-relay",
        "bb72_si1000_p0.003",
        1 << 20,
        1 << 20,
        RELAY | {"num_sets": 60},
        {},
        {"dtype": "float32"},
        ALL,
    ),
    (
        "gross-relay",
        "gross_xz_p0.003",
        1 << 19,
        1 << 14,
        RELAY | {"num_sets": 300},
        {},
        {"dtype": "float32"},
        ALL[:2],
    ),
    ("bb72-bp", "bb72_si1000_p0.003", 1 << 20, 1 << 20, BP, {"early_exit": False}, {}, ALL),
]


def check_bits(workload, options):
    """Before a kernel is timed, every result of its first shots must equal the reference's."""
    shots = workload.unpacked(CHECKED_SHOTS)
    ours, expected = (
        qbaton.from_dem(workload.dem, **options | {"backend": backend}).decode_detailed(
            shots, errors=True, posteriors=True
        )
        for backend in ("cuda", "reference")
    )
    for name, array in vars(expected).items():
        assert getattr(ours, name).tobytes() == array.tobytes(), f"{name} differs with {options}"


def measure_tridec(workload, options, shots):
    decoder = tridec.from_dem(workload.dem, backend="triton", **options)
    batches = np.split(workload.unpacked(shots).view(bool), shots // TRIDEC_BATCH)
    decoder.decode_batch(np.zeros_like(batches[0]))
    parts, seconds = timed(lambda: [decoder.decode_batch(batch) for batch in batches], 1)
    torch.cuda.empty_cache()
    return run_record("tridec", options, workload, pack(np.concatenate(parts)), seconds)


def main():
    arguments = parser(__doc__).parse_args()
    for name, circuit, shots, peer_shots, shared, ours, theirs, precisions in CASES:
        workload = load(arguments, circuit, shots)
        options = [shared | ours | {"backend": "cuda", "precision": p} for p in precisions]
        for each in options:
            check_bits(workload, each)
        runs = [measure_qbaton(workload, each, 5, peer_shots=peer_shots) for each in options]
        runs.append(measure_tridec(workload, shared | theirs, peer_shots))
        for run in runs:
            show(name, run)
        content = workload.describe() | {
            "cuda": torch.version.cuda,
            "shots_checked": CHECKED_SHOTS,
            "runs": runs,
        }
        write_receipt(arguments, name, runs[0]["device"], ["tridec", "torch", "triton"], content)


if __name__ == "__main__":
    main()
