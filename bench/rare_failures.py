"""`estimate` on bicycle codes: its time, its interval, and its agreement with direct sampling."""

import dataclasses
import warnings

import qbaton
from harness import (
    SAMPLER_SEED,
    circuit_named,
    device_name,
    earlier_cases,
    parser,
    timed,
    write_receipt,
)

BALANCED, CORRELATED = {"preset": "balanced"}, {"algorithm": "correlated"}
# Each is a circuit, a decoder, the settings of the estimate, and the failures to sample beside it.
# Those that are sampled start where a shot in 500 fails, so that the walkers have far to go.
CASES = {
    "bb72-sampled": (
        "bb72_xz_p0.00005",
        BALANCED,
        {"relative_error": 0.15, "start_noise": 35},
        100,
    ),
    "gross-sampled": (
        "gross_xz_p0.001",
        BALANCED,
        {"relative_error": 1, "start_noise": 3.6},
        100,
    ),
    "gross-deep": ("gross_xz_p0.0001", BALANCED, {"relative_error": 1}, 0),
    "gross-deep-auto": ("gross_xz_p0.0001", {"preset": "auto"}, {"relative_error": 1}, 0),
    "correlated": ("gross_xyz_p0.001", CORRELATED, {"relative_error": 0.5}, 100),
}


def run_case(arguments, name, options, settings, failures):
    circuit, options = circuit_named(arguments, name), options | {"backend": arguments.backend}
    settings = settings | {"max_seconds": arguments.seconds, "walkers": arguments.walkers}
    given = settings | options | {"seed": SAMPLER_SEED, "save": arguments.save}
    with warnings.catch_warnings(action="ignore", category=qbaton.DoubtWarning):
        result, seconds = timed(lambda: qbaton.estimate(circuit, **given), 1)
    print(name, f"in {seconds[0]:.0f} s:", result, flush=True)
    record = {"workload": name, "settings": settings, "commit": arguments.commit}
    record |= dataclasses.asdict(result)
    record |= {"seconds": seconds[0], "seconds_of_all_passes": result.seconds}
    if failures:
        (stats,) = qbaton.collect(
            circuit, max_errors=failures, max_shots=arguments.shots, seed=SAMPLER_SEED, **options
        )
        print(f"Sampled: {stats.errors} of {stats.shots} in {stats.seconds:.0f} s", flush=True)
        record["sampled"] = {k: getattr(stats, k) for k in ("shots", "errors", "seconds")}
    return record


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    command_line.add_argument("--backend", default="cuda")
    command_line.add_argument("--seconds", type=float, default=450, help="for each estimate")
    command_line.add_argument("--walkers", type=int, default=2048)
    command_line.add_argument("--shots", type=int, default=10**10, help="the most to sample")
    command_line.add_argument("--save", help="a file that the estimates resume from")
    arguments = command_line.parse_args()
    device = device_name(arguments.backend)
    cases = earlier_cases(arguments, "rare", device)
    for name in arguments.cases:
        cases[name] = run_case(arguments, *CASES[name])
        write_receipt(arguments, "rare", device, [], {"cases": cases})


if __name__ == "__main__":
    main()
