"""LSD beside OSD and ldpc's BpLsdDecoder, on the same shots and one core, by processor time."""

import time

import ldpc
import scipy.sparse

import qbaton
from harness import (
    PACKED,
    SAMPLER_SEED,
    Workload,
    check_bits,
    load,
    pack,
    parser,
    processor,
    run_record,
    show,
    write_receipt,
)
from qbaton import adapters, circuits

METHODS = ["osd_0", "osd_cs", "lsd_0", "lsd_cs"]
ALPHA, ORDER = 0.625, 10


def long_memory(rounds, shots):
    circuit = circuits.memory_circuit("bb72", 0.005, rounds=rounds)
    sampler = circuit.compile_detector_sampler(seed=SAMPLER_SEED)
    events, observables = sampler.sample(shots, separate_observables=True, bit_packed=True)
    name = f"bb72_xz_p0.005_r{rounds}"
    return Workload(name, circuit.detector_error_model(), events, observables)


def measure_ours(workload, method, max_iter, peer_shots):
    options = {"algorithm": "bposd", "backend": "cpu", "threads": 1, "max_iter": max_iter}
    options |= {"alpha": ALPHA, "osd_method": method, "osd_order": ORDER * method.endswith("cs")}
    check_bits(workload, options)
    decoder = qbaton.from_dem(workload.dem, **options)
    decoder.decode_batch(workload.events[:2], **PACKED)
    start = time.process_time()
    results = decoder.decode_detailed(workload.events, **PACKED)
    seconds = time.process_time() - start
    assert results.converged.all()
    return run_record(method, options, workload, results.observables, [seconds]) | {
        "mean_weight": float(results.weight.mean()),
        "failures_on_the_peers_shots": workload.failures(results.observables[:peer_shots]),
    }


def measure_ldpc(workload, method, max_iter, shots):
    checks, priors, observables = adapters.matrices(workload.dem)
    options = {"bp_method": "minimum_sum", "ms_scaling_factor": ALPHA, "max_iter": max_iter}
    options |= {"lsd_method": method, "lsd_order": ORDER * method.endswith("cs")}
    peer = ldpc.BpLsdDecoder(scipy.sparse.csr_matrix(checks), error_channel=list(priors), **options)
    events = workload.unpacked(shots)
    start = time.process_time()
    errors = [peer.decode(shot) for shot in events]
    seconds = time.process_time() - start
    predictions = pack([observables @ each % 2 for each in errors])
    return run_record(f"ldpc, {method}", options, workload, predictions, [seconds])


def compare(workload, max_iter, peer_shots):
    runs = []
    for measure, methods in (measure_ours, METHODS), (measure_ldpc, ["lsd_0", "lsd_cs"]):
        for method in methods:
            runs.append(measure(workload, method, max_iter, peer_shots))
            show(workload.name, runs[-1])
    return workload.describe() | {"runs": runs}


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--most-shots", type=int, default=1 << 62)
    arguments = command_line.parse_args()
    most = arguments.most_shots
    cases = [
        compare(load(arguments, "gross_xz_p0.003", min(most, 20_000)), 30, 1500),
        compare(long_memory(30, min(most, 2000)), 5, 100),
        compare(long_memory(300, min(most, 128)), 5, 2),
    ]
    write_receipt(arguments, "lsd", processor(), ["ldpc"], {"cases": cases})


if __name__ == "__main__":
    main()
