"""Shots per second through `collect` and `sinter.collect`, beside those of `decode_batch`."""

import resource

import sinter

import qbaton
from harness import circuit_named, load, measure_qbaton, parser, show, timed, write_receipt
from qbaton.sinter import sinter_samplers

# Each workload has its options, the shots for `decode_batch` alone, and the shots to collect.
CASES = {
    "bb72_si1000_p0.003": ({"num_sets": 60}, 1 << 22, 300_000_000),
    "gross_xz_p0.003": ({"num_sets": 300}, 1 << 20, 10_000_000),
}


def measure(name, label, options, call):
    """Times a whole collection, which includes reading the model and making the decoder."""
    (stats,), (seconds,) = timed(call, 1)
    record = {"decoder": label, "options": options, "shots": stats.shots, "failures": stats.errors}
    record |= {"seconds": [seconds], "shots_per_second": round(stats.shots / seconds)}
    record["peak_memory_kib"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    show(name, record)
    return record


def compare(arguments, name, options, bare_shots, shots):
    workload, circuit = load(arguments, name, bare_shots), circuit_named(arguments, name)
    runs = [measure_qbaton(workload, options, 3)]
    show(name, runs[0])
    # A speed counts only if the answers are right, so the GPU's totals must first equal the CPU's.
    on_gpu, on_cpu = (
        qbaton.collect(circuit, max_shots=50_000, seed=1, **options | {"backend": backend})[0]
        for backend in (options["backend"], "cpu")
    )
    assert (on_gpu.errors, on_gpu.custom_counts) == (on_cpu.errors, on_cpu.custom_counts)
    calls = {
        "qbaton.collect": lambda: qbaton.collect(circuit, max_shots=shots, seed=2, **options),
        "sinter.collect": lambda: sinter.collect(
            num_workers=1,
            tasks=[sinter.Task(circuit=circuit)],
            decoders=["qbaton_relay"],
            custom_decoders=sinter_samplers(**options),
            max_shots=shots,
        ),
    }
    runs += [measure(name, label, options, call) for label, call in calls.items()]
    return workload.describe() | {"runs": runs}


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--backend", default="cuda")
    arguments = command_line.parse_args()
    cases = []
    for name, (options, *shots) in CASES.items():
        cases.append(compare(arguments, name, options | {"backend": arguments.backend}, *shots))
        device = cases[0]["runs"][0]["device"]
        write_receipt(arguments, "collect", device, ["sinter"], {"cases": cases})


if __name__ == "__main__":
    main()
