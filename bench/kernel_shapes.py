"""Relay-BP's rate on a GPU with each form of the kernels, side by side on the same shots."""

import multiprocessing
import os
import zlib
from dataclasses import dataclass

import qbaton
from harness import (
    SAMPLER_SEED,
    Workload,
    check_bits,
    circuit_named,
    earlier_cases,
    measure_qbaton,
    parser,
    show,
    write_receipt,
)

# A variant is a back end, then OpenCL's arithmetic if it is not the device's own, then a shape.
PLANNED = "cuda::"
TILED = "cuda::tiled=1"
UNHELD = "cuda::held_edges=0"
CHECK_SECONDS = 120


@dataclass
class Case:
    workload: str
    shots: int
    options: dict
    variants: list


CASES = {
    "gross": Case("gross_xz_p0.003", 1 << 22, {}, [PLANNED, UNHELD]),
    "gross-low-noise": Case("gross_xz_p0.001", 1 << 24, {"preset": "balanced"}, [PLANNED, UNHELD]),
    "bb72": Case(
        "bb72_si1000_p0.003", 1 << 24, {"num_sets": 60}, [PLANNED, "cuda::held_edges=64,threads=64"]
    ),
    "gross-opencl": Case(
        "gross_xz_p0.003",
        1 << 20,
        {},
        [
            "opencl::",
            "opencl::tiled=1",
            "opencl::local_kib=32",
            "opencl:half:local_kib=32",
            "opencl:portable:local_kib=32",
            "opencl:portable:local_kib=32,tiled=1",
        ],
    ),
    "twogross": Case(
        "twogross_xz_p0.003",
        1 << 19,
        {"gamma0": 0.125, "gamma_dist_interval": (-0.161, 0.815)},
        [PLANNED, TILED],
    ),
    "gross-xyz": Case("gross_xyz_p0.003", 1 << 16, {}, [PLANNED, TILED]),
}


def choose(variant, options):
    """Sets the variant's environment, and returns the decoder's options."""
    backend, arithmetic, shape = variant.split(":")
    os.environ |= {"QBATON_OPENCL_ARITHMETIC": arithmetic, "QBATON_KERNEL_SHAPE": shape}
    return options | {"backend": backend}


def check(workload, options, variant):
    """Returns the number of shots that matched the reference, and a digest of the answers to more,
    which are enough to keep the whole device busy."""
    options = choose(variant, options)
    count = check_bits(workload, options)
    results = qbaton.from_dem(workload.dem, **options).decode_detailed(
        workload.events, bit_packed_shots=True
    )
    return count, zlib.crc32(results.iterations.tobytes() + results.weight.tobytes())


def check_all(workload, options, variants):
    """Each variant has a process, so that they compile at once and a crash or hang costs only one.
    Returns what `check` does for each variant, or why it failed."""
    first = Workload(workload.name, workload.dem, workload.events[:1024], None)
    outcomes = {}
    with multiprocessing.get_context("spawn").Pool(
        min(len(variants), os.cpu_count()), maxtasksperchild=1
    ) as pool:
        pending = {each: pool.apply_async(check, (first, options, each)) for each in variants}
        for variant, outcome in pending.items():
            try:
                outcomes[variant] = outcome.get(CHECK_SECONDS)
            except (
                multiprocessing.TimeoutError,
                AssertionError,
                ValueError,
                qbaton.BackendError,
            ) as error:
                outcomes[variant] = repr(error)
    return outcomes


def sample(arguments, case):
    """qbaton's own sampler makes millions of shots far sooner than stim's."""
    dem = circuit_named(arguments, case.workload).detector_error_model()
    shots = min(case.shots, arguments.most_shots)
    sampler = qbaton.from_dem(dem, backend="cpu")
    return Workload(case.workload, dem, *sampler.sample(shots, seed=SAMPLER_SEED, bit_packed=True))


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    command_line.add_argument("--variants", nargs="+", help="as in opencl:half:threads=512")
    command_line.add_argument("--most-shots", type=int, default=1 << 30)
    arguments = command_line.parse_args()
    all_agree = True
    for name in arguments.cases:
        case = CASES[name]
        workload, runs, digests = sample(arguments, case), [], set()
        variants = arguments.variants or case.variants
        for variant, outcome in check_all(workload, case.options, variants).items():
            if isinstance(outcome, str):
                print(f"{name}: {variant} failed its check: {outcome}", flush=True)
                all_agree = False
                continue
            run = measure_qbaton(workload, choose(variant, case.options), 1)
            runs.append(run | {"variant": variant, "shots_checked": outcome[0]})
            digests.add((outcome[1], run["failures"], run["mean_iterations"]))
            show(name, run | {"decoder": variant, "options": run["kernel_shape"]})
            cases = earlier_cases(arguments, "kernel-shapes", runs[0]["device"])
            cases[name] = workload.describe() | {"same_answers": len(digests) == 1, "runs": runs}
            write_receipt(arguments, "kernel-shapes", runs[0]["device"], [], {"cases": cases})
        if len(digests) > 1:
            print(f"{name}: the variants' answers differ", flush=True)
            all_agree = False
    return not all_agree


if __name__ == "__main__":
    raise SystemExit(main())
