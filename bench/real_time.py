"""Windows, racing chains and a stream on a GPU: speed, failures and the latency's tail.

Shots come from qbaton's sampler, since stim's is slow on long models. No setting was chosen on this
seed. The timing from C builds two programs with CMake, unless --timers names their folder.
"""

import functools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import qbaton
from harness import (
    PACKED,
    SAMPLER_SEED,
    Workload,
    build_timers,
    circuit_named,
    device_name,
    earlier_cases,
    pack,
    parser,
    run_record,
    time_from_c,
    timed,
    write_receipt,
)
from long_runs import Memory

BALANCED, FAST = {"preset": "balanced"}, {"algorithm": "correlated", "preset": "fast"}
WINDOWS = {"window": 12, "commit": 9}
# Each is a circuit, its rounds, the shots, and the decoders that get those shots.
LONG_RUNS = {
    "xz-48": ("gross_xz_p0.003", 48, 1 << 17, [BALANCED | WINDOWS, BALANCED]),
    "xz-120": ("gross_xz_p0.003", 120, 1 << 18, [BALANCED | WINDOWS]),
    "xz-1200": ("gross_xz_p0.003", 1200, 1 << 17, [BALANCED | WINDOWS]),
    "xyz-12": ("gross_xyz_p0.003", 12, 1 << 23, [FAST]),
    "xyz-120": ("gross_xyz_p0.003", 120, 1 << 19, [FAST | WINDOWS]),
    "xyz-1200": ("gross_xyz_p0.003", 1200, 1 << 17, [FAST | WINDOWS]),
}
RACE = {"stopping_criterion": "adaptive", "num_sets": 2000}
# Each is the shots in a call, the number of calls, and the decoders.
CALLS = {
    "lone": (1, 20_000, [{}, RACE | {"chains": 128, "deadline": 400, "pre_iter": 40}]),
    "batches": (1024, 100, [{}, RACE | {"chains": 32, "deadline": 800}]),
}
SHOTS_FOR_FAILURES, PIECE = 1 << 20, 1 << 13
STREAM_ROUNDS, STREAM_OPTIONS = 10**6, BALANCED | WINDOWS
SHARES_LONGER = [0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 5e-3, 2e-3, 1e-3, 5e-4, 2e-4, 1e-4, 0]


@functools.cache
def memory_named(arguments, name):
    return Memory(circuit_named(arguments, name).detector_error_model())


def sampled(name, dem, shots):
    sampler = qbaton.from_dem(dem, algorithm="bp", backend="cpu", window=4)

    def piece(first):
        count = min(PIECE, shots - first)
        return sampler.sample(count, seed=SAMPLER_SEED, first_shot=first, bit_packed=True)

    with ThreadPoolExecutor() as pool:
        pieces = list(pool.map(piece, range(0, shots, PIECE)))
    return Workload(name, dem, *map(np.concatenate, zip(*pieces, strict=True)))


def measure(workload, options, backend, checked):
    """Times one call, after the first shots have been checked against the cpu back end."""
    decoder, seconds_to_make = timed(
        lambda: qbaton.from_dem(workload.dem, backend=backend, **options), 1
    )
    on_cpu = qbaton.from_dem(workload.dem, backend="cpu", **options)
    ours, theirs = (
        vars(d.decode_detailed(workload.events[:checked], **PACKED)) for d in (decoder, on_cpu)
    )
    assert all(np.array_equal(ours[name], theirs[name]) for name in ours), options
    # Otherwise the timed call would compile the kernels of paths that the first shots never take.
    decoder.prepare(workload.events[:checked], bit_packed_shots=True)
    flips, seconds = timed(lambda: decoder.decode_batch(workload.events, **PACKED), 1)
    record = run_record("qbaton", options, workload, flips, seconds)
    return record | {"seconds_to_make": seconds_to_make[0]}, flips


def run_long(arguments, name, rounds, shots, decoders):
    dem = memory_named(arguments, name).model(rounds)
    workload = sampled(name, dem, max(1, shots >> arguments.halvings))
    for options in decoders:
        record, _ = measure(workload, options, arguments.backend, max(2, 1000 // rounds))
        rate = -np.log1p(-record["failures"] / record["shots"]) / rounds
        speed = round(rounds * record["shots_per_second"])
        yield record | {
            "workload": name,
            "rounds": rounds,
            "rounds_per_second": speed,
            "failures_a_round": rate,
        }


def tail_of(seconds):
    return {
        "mean_seconds": float(seconds.mean()),
        "seconds_exceeded": np.quantile(seconds, 1 - np.array(SHARES_LONGER)).tolist(),
    }


@functools.cache
def hard_workload(arguments):
    dem = circuit_named(arguments, name := "gross_xz_p0.003").detector_error_model()
    return sampled(name, dem, max(1024, SHOTS_FOR_FAILURES >> arguments.halvings))


def run_calls(arguments, size, calls, decoders):
    """Failures are counted in one long call, which gives the same bits as the timed ones."""
    workload = hard_workload(arguments)
    events = workload.events[: size * max(1, calls >> arguments.halvings)]
    for options in decoders:
        record, flips = measure(workload, options, arguments.backend, 64)
        seconds, output = time_from_c(
            arguments.timers / "call_times",
            workload.dem,
            events,
            [size],
            options | {"backend": arguments.backend},
        )
        assert output.tobytes() == flips[: len(events)].tobytes()
        yield record | {"shots_a_call": size, "calls": len(seconds)} | tail_of(seconds)


def run_stream(arguments):
    memory = memory_named(arguments, "gross_xz_p0.001")
    rounds = max(100, STREAM_ROUNDS >> arguments.halvings)
    events, truth = memory.sample(rounds, SAMPLER_SEED)
    seconds, flips = time_from_c(
        arguments.timers / "stream_times",
        memory.model(memory.rounds),
        pack(events.reshape(rounds + 1, -1)),
        [],
        STREAM_OPTIONS | {"backend": arguments.backend},
    )
    is_right = flips.tobytes() == pack([truth]).tobytes()
    yield {"options": STREAM_OPTIONS, "rounds": rounds, "is_right": is_right} | tail_of(seconds)


CASES = {
    name: functools.partial(lambda case, a: run_long(a, *case), case)
    for name, case in LONG_RUNS.items()
}
CASES |= {
    name: functools.partial(lambda case, a: run_calls(a, *case), case)
    for name, case in CALLS.items()
}
CASES["stream"] = run_stream


class Arguments:
    """A namespace that can be a cache's key, which argparse's own cannot."""


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    command_line.add_argument("--backend", default="cuda")
    command_line.add_argument("--halvings", type=int, default=0, help="of each case's shots")
    command_line.add_argument(
        "--timers", type=Path, help="the folder of call_times and stream_times"
    )
    arguments = command_line.parse_args(namespace=Arguments())
    if not arguments.timers and set(arguments.cases) - set(LONG_RUNS):
        arguments.timers = build_timers()
    device = device_name(arguments.backend)
    cases = earlier_cases(arguments, "real-time", device)
    for name in arguments.cases:
        cases[name] = []
        for record in CASES[name](arguments):
            print(name, record, flush=True)
            cases[name].append(record | {"commit": arguments.commit})
            write_receipt(
                arguments, "real-time", device, [], {"shares_longer": SHARES_LONGER, "cases": cases}
            )


if __name__ == "__main__":
    main()
