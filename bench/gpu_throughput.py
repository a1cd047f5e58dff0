"""Relay-BP's rate on a GPU for the models that gpu_comparison.py leaves out, beside tridec."""

from dataclasses import dataclass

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

RELAY = {"algorithm": "relay", "stop_nconv": 5, "num_sets": 300}


@dataclass
class Case:
    workload: str
    shots: int
    # How many of the first shots tridec decodes. It is 0 where tridec is left out, as on models
    # with long checks, for which it takes minutes to compile.
    peer_shots: int
    options: dict  # qbaton and tridec get the same options.


CASES = {
    "gross-xyz-relay": Case("gross_xyz_p0.003", 1 << 15, 0, RELAY),
    "twogross-relay": Case(
        "twogross_xz_p0.003",
        1 << 17,
        1 << 10,
        RELAY | {"gamma0": 0.125, "gamma_dist_interval": (-0.161, 0.815)},
    ),
    "color-relay": Case("color_d7_p0.001", 1 << 15, 0, RELAY),
    "surface-25-relay": Case(
        "surface_d25_p0.001",
        1 << 11,
        0,
        RELAY | {"num_sets": 30, "gamma0": 0.35, "gamma_dist_interval": (-0.255, 0.985)},
    ),
}


def measure_tridec(workload, options, shots):
    options = options | {"dtype": "float32"}  # This is tridec's fastest precision.
    decoder = tridec.from_dem(workload.dem, backend="triton", **options)
    events = workload.unpacked(shots).view(bool)
    decoder.decode_batch(np.zeros_like(events))
    predictions, seconds = timed(lambda: decoder.decode_batch(events), 1)
    torch.cuda.empty_cache()
    return run_record("tridec", options, workload, pack(predictions), seconds)


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    arguments = command_line.parse_args()
    for name in arguments.cases:
        case = CASES[name]
        workload, runs = load(arguments, case.workload, case.shots), []
        for backend in ("cuda", "opencl"):
            options = case.options | {"backend": backend}
            checked = {"shots_checked": check_bits(workload, options)}
            run = measure_qbaton(workload, options, 0, peer_shots=case.peer_shots)
            runs.append(run | checked)
            show(name, run)
        if case.peer_shots:
            runs.append(measure_tridec(workload, case.options, case.peer_shots))
            show(name, runs[-1])
        content = workload.describe() | {"cuda": torch.version.cuda, "runs": runs}
        write_receipt(arguments, name, runs[0]["device"], ["tridec", "torch", "triton"], content)


if __name__ == "__main__":
    main()
