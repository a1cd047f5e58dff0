"""Shots per second on the GPU, beside tridec on the same shots."""

from dataclasses import dataclass, field

import numpy as np
import torch
import tridec

from harness import (
    check_bits,
    load,
    measure_qbaton,
    pack,
    parser,
    run_record,
    show,
    timed,
    write_receipt,
)

# tridec's fastest published batch.
TRIDEC_BATCH = 16_384
RELAY = {"algorithm": "relay", "stop_nconv": 5, "num_sets": 300}
BP = {"algorithm": "bp", "max_iter": 30, "ms_scaling_factor": 0.625}
FIXED = [("cuda", "fixed"), ("opencl", "fixed")]
ALL = [*FIXED, ("cuda", "float32"), ("cuda", "float64")]


@dataclass
class Case:
    workload: str
    shots: int
    peer_shots: int  # tridec decodes the first so many. It takes minutes to compile long checks.
    options: dict  # For both decoders.
    targets: list  # Our back ends and precisions.
    repeats: int = 0
    own_options: dict = field(default_factory=dict)


CASES = {
    "bb72-relay": Case("bb72_si1000_p0.003", 1 << 20, 1 << 18, RELAY | {"num_sets": 60}, ALL, 5),
    "bb72-bp": Case("bb72_si1000_p0.003", 1 << 20, 1 << 20, BP, ALL, 5, {"early_exit": False}),
    "gross-relay": Case("gross_xz_p0.003", 1 << 19, 1 << 13, RELAY, ALL),
    "gross-xyz-relay": Case("gross_xyz_p0.003", 1 << 15, 0, RELAY, FIXED),
    "twogross-relay": Case(
        "twogross_xz_p0.003",
        1 << 17,
        1 << 10,
        RELAY | {"gamma0": 0.125, "gamma_dist_interval": (-0.161, 0.815)},
        FIXED,
    ),
    "color-relay": Case("color_d7_p0.001", 1 << 15, 0, RELAY, FIXED),
    "surface-25-relay": Case(
        "surface_d25_p0.001",
        1 << 11,
        0,
        RELAY | {"num_sets": 30, "gamma0": 0.35, "gamma_dist_interval": (-0.255, 0.985)},
        FIXED,
    ),
}


def measure_tridec(workload, options, shots):
    if options["algorithm"] == "relay":
        options = options | {"dtype": "float32"}  # Its fastest.
    decoder = tridec.from_dem(workload.dem, backend="triton", **options)
    batches = np.split(workload.unpacked(shots).view(bool), max(1, shots // TRIDEC_BATCH))
    decoder.decode_batch(np.zeros_like(batches[0]))
    parts, seconds = timed(lambda: [decoder.decode_batch(batch) for batch in batches], 1)
    torch.cuda.empty_cache()
    return run_record("tridec", options, workload, pack(np.concatenate(parts)), seconds)


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    arguments = command_line.parse_args()
    for name in arguments.cases:
        case = CASES[name]
        workload, runs = load(arguments, case.workload, case.shots), []
        for backend, precision in case.targets:
            options = case.options | case.own_options | {"backend": backend, "precision": precision}
            checked = {"shots_checked": check_bits(workload, options)}
            run = measure_qbaton(workload, options, case.repeats, peer_shots=case.peer_shots)
            runs.append(run | checked)
            show(name, run)
        if case.peer_shots:
            runs.append(measure_tridec(workload, case.options, case.peer_shots))
            show(name, runs[-1])
        content = workload.describe() | {"cuda": torch.version.cuda, "runs": runs}
        write_receipt(arguments, name, runs[0]["device"], ["tridec", "torch", "triton"], content)


if __name__ == "__main__":
    main()
