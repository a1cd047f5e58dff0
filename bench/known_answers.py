"""Checks each precision's logical error rates against independent measurements."""

import sys

from harness import load, measure_qbaton, parser, show, write_receipt
from qbaton.validation import wilson_consistent

RELAY_5_60 = {"stop_nconv": 5, "num_sets": 60}

# Each entry has a workload, the options, the known failure rate, and the shots that it was measured
# on. docs/benchmarks.md names the sources.
KNOWN = [
    ("bb72_si1000_p0.001", RELAY_5_60, 4.9e-4, 1 << 20),
    ("bb72_si1000_p0.002", RELAY_5_60, 4.43e-3, 1 << 20),
    ("bb72_si1000_p0.003", RELAY_5_60, 1.68e-2, 1 << 20),
    ("bb72_si1000_p0.005", RELAY_5_60, 9.68e-2, 1 << 20),
    ("bb72_si1000_p0.003", {"algorithm": "bp"}, 8.1e-2, 16_667),
    ("gross_xz_p0.003", {"stop_nconv": 5, "num_sets": 300}, 3.9e-4, 1 << 19),
    ("gross_xz_p0.003", RELAY_5_60, 8.2e-4, 1 << 19),
    ("gross_xz_p0.003", {"stop_nconv": 1, "num_sets": 300}, 7.2e-4, 1 << 19),
    ("gross_xyz_p0.003", {"stop_nconv": 5, "num_sets": 300}, 1.4e-4, 100_000),
]
# These workloads are slow, so they are run in the default precision alone, on half the shots.
LARGE = {"gross_xyz_p0.003"}


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--shots", type=int, default=1 << 19)
    arguments = command_line.parse_args()
    workloads = {
        name: load(arguments, name, arguments.shots // (1 + (name in LARGE)))
        for name in {k[0] for k in KNOWN}
    }
    runs = []
    for name, options, rate, known_shots in KNOWN:
        workload = workloads[name]
        description = workload.describe()
        for precision in ["fixed"] if name in LARGE else ["fixed", "float32", "float64"]:
            run = measure_qbaton(workload, options | {"precision": precision}, 0)
            agrees = wilson_consistent(
                run["failures"], run["shots"], rate * known_shots, known_shots
            )
            run |= {"known_rate": rate, "agrees": agrees}
            show(f"{name} {'agrees' if run['agrees'] else 'DIFFERS'}", run)
            runs.append(description | run)
        write_receipt(arguments, "known-answers", runs[0]["device"], [], {"runs": runs})
    sys.exit(not all(run["agrees"] for run in runs))


if __name__ == "__main__":
    main()
