"""qbaton in every precision beside tridec, from one shot a call to 2^20, in one run.

Needs torch, triton and tridec. The case "from-c" builds bench/call_times.c with CMake, unless
--call-times names the built program. A "cell" is one decoder's result at one size of call.
"""

import functools
import time
from pathlib import Path

import numpy as np

import qbaton
from comparison_tables import print_tables
from harness import (
    PACKED,
    build_timers,
    check_bits,
    device_name,
    load,
    pack,
    parser,
    time_from_c,
    write_receipt,
)

BATCHES = [1, 16, 256, 1024, 1 << 14, 1 << 17, 1 << 19, 1 << 20]
SECONDS_PER_CELL, MOST_CALLS = 0.4, 2000
# tridec publishes its best rate at this batch size, and a much larger batch would not fit in the
# card's memory.
TRIDEC_MOST_SHOTS = 1 << 14
# tridec's default launch shape, and the shape that it has tuned for the H200 and uses on no other
# NVIDIA card. Both are tried, and the faster is timed.
TRIDEC_RELAY_SHAPES = [{"block": 128, "num_warps": 4}, {"block": 256, "num_warps": 8}]
TRIDEC_BP_SHAPE = {"block": 512, "num_warps": 8}

BP = {"algorithm": "bp", "max_iter": 30, "ms_scaling_factor": 0.625}


def relay(solutions, legs):
    return {"algorithm": "relay", "stop_nconv": solutions, "num_sets": legs}


CASES = {
    "bb72-relay": ("bb72_si1000_p0.003", relay(5, 60)),
    "bb72-bp": ("bb72_si1000_p0.003", BP),
    "gross-relay": ("gross_xz_p0.003", relay(5, 300)),
    "gross-bp": ("gross_xz_p0.003", BP),
}
# Each entry has a workload, the options, the shots in a call, and the number of calls.
CALLS_FROM_C = [
    ("bb72_si1000_p0.003", relay(5, 60), 1, 20_000),
    ("bb72_si1000_p0.003", relay(5, 60), 1024, 500),
    ("bb72_si1000_p0.003", BP, 1, 20_000),
    ("gross_xz_p0.001", relay(1, 60), 1, 20_000),
]


class Qbaton:
    """A contender: a decoder with the methods that `measure` needs. Only `decode` is timed."""

    name = "qbaton"

    def __init__(self, workload, options):
        check_bits(workload, options)
        self.workload, self.options = workload, options
        self.decoder = qbaton.from_dem(workload.dem, **options)

    def prepare(self, first, count):
        return self.workload.events[first : first + count]

    def decode(self, shots):
        return self.decoder.decode_batch(shots, **PACKED)

    def warm_up(self, count):
        if count <= 1024:
            self.decoder.prepare(count)
        self.decode(np.zeros_like(self.prepare(0, count)))

    def packed(self, predictions):
        return predictions

    def mean_iterations(self):
        shots = self.prepare(0, 1 << 19)
        return float(self.decoder.decode_detailed(shots, **PACKED).iterations.mean())


class Tridec:
    """tridec as a contender. It takes unpacked shots, in pieces that fit on the card."""

    name = "tridec"

    def __init__(self, workload, options, decoder):
        self.workload, self.options, self.decoder = workload, options, decoder
        self.iterations = []

    def prepare(self, first, count):
        shots = self.workload.unpacked(count, first).view(bool)
        return np.split(shots, max(1, count // TRIDEC_MOST_SHOTS))

    def decode(self, parts):
        return [self.decoder.decode_batch(part) for part in parts]

    def warm_up(self, count):
        self.decode(np.zeros_like(self.prepare(0, min(count, TRIDEC_MOST_SHOTS))))

    def packed(self, predictions):
        if self.options["algorithm"] == "relay":
            self.iterations.append(self.decoder.last_stats["iters"])
        return pack(np.concatenate(predictions))

    def mean_iterations(self):
        if self.options["algorithm"] == "bp":
            return self.options["max_iter"]
        return float(np.concatenate(self.iterations).mean())


def our_contenders(workload, options, backend):
    variants = [{"precision": name} for name in ("fixed", "float32", "float64")]
    if options["algorithm"] == "bp":
        # tridec's BP always runs every iteration, so these variants do the same work as it does.
        variants += [each | {"early_exit": False} for each in variants[:2]]
    if backend == "cuda" and "opencl" in qbaton.available_backends():
        variants.append({"precision": "fixed", "backend": "opencl"})
    for variant in variants:
        yield Qbaton(workload, options | {"backend": backend} | variant)


def tridec_contenders(workload, options):
    import torch
    from tridec.backends.bp_triton import BpTriton
    from tridec.backends.megakernel import BpMegaTriton, RelayBpMegaTriton

    def contender(kind, **more):
        torch.cuda.empty_cache()
        given = {name: value for name, value in options.items() if name != "algorithm"} | more
        described = options | more | {"class": kind.__name__}
        return Tridec(workload, described, kind.from_dem(workload.dem, **given))

    def seconds_for_a_trial(each):
        return measure_batch(each, 1024, 0)["median_seconds"]

    if options["algorithm"] == "bp":
        yield contender(BpTriton)
        yield contender(BpMegaTriton, **TRIDEC_BP_SHAPE)
        return
    trials = [contender(RelayBpMegaTriton, dtype="float32", **s) for s in TRIDEC_RELAY_SHAPES]
    best = min(trials, key=seconds_for_a_trial)
    yield best
    shape = TRIDEC_RELAY_SHAPES[trials.index(best)]
    yield contender(RelayBpMegaTriton, dtype="float64", **shape)


def describe_calls(workload, size, seconds, predictions):
    return {
        "batch": size,
        "calls": len(seconds),
        "median_seconds": float(np.median(seconds)),
        "p99_seconds": float(np.percentile(seconds, 99)) if len(seconds) >= 500 else None,
        "shots_per_second": round(len(predictions) / sum(seconds), 3),
        "shots": len(predictions),
        "failures": workload.failures(predictions),
    }


def measure_batch(contender, size, seconds_wanted):
    """Times calls of `size` shots. Each gets new shots, so the rare slow shots count too."""
    workload = contender.workload
    # Both decoders compile kernels or allocate buffers in their first calls of a new size.
    contender.warm_up(size)
    seconds, predictions = [], []
    for first in range(0, min(len(workload.events), MOST_CALLS * size), size):
        shots = contender.prepare(first, size)
        start = time.perf_counter()
        result = contender.decode(shots)
        seconds.append(time.perf_counter() - start)
        predictions.append(contender.packed(result))
        if sum(seconds) >= seconds_wanted:
            break
    return describe_calls(workload, size, seconds, np.concatenate(predictions))


def measure(contender, arguments):
    cells = []
    for size in BATCHES:
        # tridec's rate climbs up to its largest batch, so no smaller size is skipped as too slow.
        too_long = (
            size > TRIDEC_MOST_SHOTS
            and size / cells[-1]["shots_per_second"] > arguments.longest_call
        )
        if too_long or size > len(contender.workload.events):
            break
        cells.append(measure_batch(contender, size, SECONDS_PER_CELL))
    iterations = contender.mean_iterations()
    print(contender.name, contender.options, f"{iterations:.1f} iterations a shot")
    for cell in cells:
        show(cell)
    return {
        "decoder": contender.name,
        "options": contender.options,
        "mean_iterations": iterations,
        "batches": cells,
    }


def show(cell):
    p99 = f"{1e6 * cell['p99_seconds']:,.1f} us" if cell["p99_seconds"] else "-"
    print(
        f"  {cell['batch']:>9,} a call: median {1e6 * cell['median_seconds']:>12,.1f} us, "
        f"p99 {p99:>10} {cell['shots_per_second']:>14,.0f} shots/s "
        f"{cell['failures']:>7,} of {cell['shots']:>9,} fail",
        flush=True,
    )


def measure_from_c(timer, workload, options, size, calls):
    events = workload.events[: size * calls]
    seconds, output = time_from_c(timer, workload.dem, events, [size], options)
    predictions = output.reshape(size * len(seconds), -1)
    on_cpu = qbaton.from_dem(workload.dem, **options | {"backend": "cpu"})
    assert np.array_equal(predictions, on_cpu.decode_batch(events[: len(predictions)], **PACKED))
    cell = describe_calls(workload, size, seconds.tolist(), predictions)
    print("qbaton from C", workload.name, options)
    show(cell)
    return workload.describe() | {"options": options} | cell


def main():
    command_line = parser(__doc__)
    names = [*CASES, "from-c"]
    command_line.add_argument("--cases", nargs="+", choices=names, default=names)
    command_line.add_argument("--backend", default="cuda")
    command_line.add_argument("--without-tridec", action="store_true")
    command_line.add_argument("--most-shots", type=int, default=BATCHES[-1])
    command_line.add_argument(
        "--longest-call", type=float, default=20, help="skips calls of more seconds than this"
    )
    command_line.add_argument("--call-times", type=Path, help="the built bench/call_times.c")
    arguments = command_line.parse_args()
    device = device_name(arguments.backend)
    peers, content = [] if arguments.without_tridec else ["tridec", "torch", "triton"], {}
    workload_named = functools.cache(lambda name: load(arguments, name, arguments.most_shots))
    for case in (case for case in arguments.cases if case in CASES):
        name, options = CASES[case]
        workload = workload_named(name)
        print(f"== {case}")
        runs = [measure(c, arguments) for c in our_contenders(workload, options, arguments.backend)]
        if not arguments.without_tridec:
            runs += [measure(each, arguments) for each in tridec_contenders(workload, options)]
        edges = qbaton.from_dem(workload.dem, backend="reference").num_edges
        content[case] = workload.describe() | {"edges": edges, "runs": runs}
        write_receipt(arguments, "comparison", device, peers, content)
    if "from-c" in arguments.cases:
        timer, backend = (
            arguments.call_times or build_timers() / "call_times",
            {"backend": arguments.backend},
        )
        content["from-c"] = [
            measure_from_c(timer, workload_named(name), options | backend, size, calls)
            for name, options, size, calls in CALLS_FROM_C
        ]
        write_receipt(arguments, "comparison", device, peers, content)
    print_tables(content)


if __name__ == "__main__":
    main()
