"""Shots per second on one core, beside relay-bp and ldpc on the same shots."""

import os

import ldpc
import numpy as np
import relay_bp

import qbaton
from harness import (
    load,
    measure_qbaton,
    pack,
    parser,
    processor,
    run_record,
    show,
    timed,
    write_receipt,
)
from qbaton.adapters import matrices

RELAY = {"gamma0": 0.1, "pre_iter": 80, "set_max_iter": 60, "stop_nconv": 5}
BP = {"max_iter": 30, "ms_scaling_factor": 0.625}
ONE_CORE = {"backend": "cpu", "threads": 1}

# relay-bp has a decoder class for each number type. Its integer classes need a scale, and a bound
# that keeps their sums from overflowing.
AS_INTEGERS = {"data_scale_value": 16.0, "max_data_value": 4096.0}
RELAY_CLASSES = {"F32": {}, "F64": {}, "I32": AS_INTEGERS, "I64": AS_INTEGERS}


def make_peer(name, checks, priors, options):
    return getattr(relay_bp, f"RelayDecoder{name}")(
        checks, priors, **options, **RELAY_CLASSES[name]
    )


def fastest_class(checks, priors, shots):
    """Times relay-bp's classes on the first shots, with few legs so that no one shot dominates."""
    first = shots[: 1_500_000 // checks.nnz]
    peers = {
        name: make_peer(name, checks, priors, RELAY | {"num_sets": 4}) for name in RELAY_CLASSES
    }
    seconds = dict.fromkeys(peers, float("inf"))
    for _ in range(3):
        for name, peer in peers.items():
            seconds[name] = min(seconds[name], *timed(lambda p=peer: p.decode_batch(first), 1)[1])
    return min(seconds, key=seconds.get), seconds


def measure_ours(workload, options, repeats):
    return [
        measure_qbaton(workload, options | ONE_CORE | {"precision": p}, repeats)
        for p in ("fixed", "float32")
    ]


def measure_estimates(decoder, options, workload, observables, decode):
    """Times a call that returns error estimates, and then turns them into observable flips."""
    estimates, seconds = timed(decode, 1)
    predictions = pack((observables @ np.transpose(estimates)).T % 2)
    return run_record(decoder, options, workload, predictions, seconds)


def one_by_one(decoder, shots):
    return lambda: [decoder.decode(shot) for shot in shots]


def compare_relay(workload, legs, lone_shots):
    """Times the whole batch, and then the first `lone_shots` with a call for each shot."""
    checks, priors, observables = matrices(workload.dem)
    shots, options = workload.unpacked(), RELAY | {"num_sets": legs}
    name, trial_seconds = fastest_class(checks, priors, shots)
    peer = make_peer(name, checks, priors, options)
    calls = {f"relay-bp {name}": lambda: peer.decode_batch(shots)}
    if lone_shots:
        ours = qbaton.from_matrices(checks, priors, **options, **ONE_CORE)
        calls["qbaton, one by one"] = one_by_one(ours, shots[:lone_shots])
        calls[f"relay-bp {name}, one by one"] = one_by_one(peer, shots[:lone_shots])
    runs = measure_ours(workload, options, 2)
    for label, decode in calls.items():
        runs.append(measure_estimates(label, options, workload, observables, decode))
    return {"relay_bp_trial_seconds": trial_seconds, "runs": runs}


def compare_bp(workload):
    checks, priors, observables = matrices(workload.dem)
    peer = ldpc.BpDecoder(checks, error_channel=list(priors), bp_method="minimum_sum", **BP)
    decode = one_by_one(peer, workload.unpacked())
    runs = measure_ours(workload, BP | {"algorithm": "bp"}, 3)
    return {"runs": [*runs, measure_estimates("ldpc", BP, workload, observables, decode)]}


CASES = {
    "bb72-relay": ("bb72_si1000_p0.003", 30_000, lambda w: compare_relay(w, 60, 3000)),
    "bb72-bp": ("bb72_si1000_p0.003", 30_000, compare_bp),
    "gross-relay": ("gross_xz_p0.003", 3_000, lambda w: compare_relay(w, 300, 200)),
    "gross-bp": ("gross_xz_p0.003", 3_000, compare_bp),
    "gross-xyz-relay": ("gross_xyz_p0.003", 200, lambda w: compare_relay(w, 300, 0)),
}


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = command_line.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    for name in arguments.cases:
        circuit, shots, compare = CASES[name]
        workload = load(arguments, circuit, shots)
        content = workload.describe() | compare(workload)
        for run in content["runs"]:
            show(name, run)
        write_receipt(arguments, name, processor(), ["relay-bp", "ldpc"], content)


if __name__ == "__main__":
    main()
