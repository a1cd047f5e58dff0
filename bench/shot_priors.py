"""What it costs to give each shot its own priors, on the gross code.

Each case decodes stim's shots with and without priors, in turns. The priors change 100 errors
of each shot (sparse) or all of them (dense) by a random factor between 1/2 and 2. They change how
many iterations a shot takes, so the two are compared by their edge updates a second.
"""

import statistics
from pathlib import Path

import numpy as np
import scipy.sparse

import qbaton
from against_release import sample_on_all_cores
from harness import PACKED, Workload, circuit_named, pack, parser, processor, timed, write_receipt
from qbaton.adapters import matrices

WORKLOAD = "gross_xz_p0.003"
CHANGES = 100
RELAY = {"stop_nconv": 5, "num_sets": 300}
BP = {"max_iter": 30, "ms_scaling_factor": 0.625}
ONE_CORE = {"backend": "cpu", "threads": 1}
CHECKED_SHOTS, ROUNDS = 32, 5


def sparse_priors(usual, shots):
    """One error is drawn from each of `CHANGES` equal runs of the errors."""
    rng = np.random.default_rng(0)
    run = len(usual) // CHANGES
    errors = (np.arange(CHANGES) * run + rng.integers(0, run, (shots, CHANGES))).astype(np.int32)
    values = usual[errors] * 2 ** rng.uniform(-1, 1, errors.shape)
    starts = np.arange(shots + 1, dtype=np.int32) * CHANGES
    return scipy.sparse.csr_array((values.ravel(), errors.ravel(), starts), (shots, len(usual)))


def dense_priors(usual, shots):
    factors = np.random.default_rng(0).random((shots, len(usual)), np.float32)
    return usual.astype(np.float32) * np.exp2(2 * factors - 1)


def dense_priors_on_gpu(usual, shots):
    import torch

    torch.manual_seed(0)
    factors = torch.rand((shots, len(usual)), device="cuda").mul_(2).sub_(1).exp2_()
    return factors.mul_(torch.as_tensor(usual, dtype=torch.float32, device="cuda"))


def on_host(array):
    return array.cpu().numpy() if hasattr(array, "cpu") else array


def check_bits(workload, options, decoder, priors):
    reference = qbaton.from_dem(workload.dem, **options | {"backend": "reference"})
    first = {"shots": workload.events[:CHECKED_SHOTS], "priors": on_host(priors[:CHECKED_SHOTS])}
    wanted = first | PACKED | {"errors": True, "posteriors": True}
    ours = decoder.decode_detailed(**wanted)
    for name, array in vars(reference.decode_detailed(**wanted)).items():
        assert getattr(ours, name).tobytes() == array.tobytes(), f"{name} differs with {options}"


def compare(workload, options, events, priors):
    decoder = qbaton.from_dem(workload.dem, **options)
    check_bits(workload, options, decoder, priors)
    sides = {"without": None, "with": priors}
    details = {k: decoder.decode_detailed(events, priors=v, **PACKED) for k, v in sides.items()}
    seconds = {side: [] for side in sides}
    for _ in range(ROUNDS):
        for side, given in sides.items():
            seconds[side] += timed(
                lambda p=given: decoder.decode_batch(events, **PACKED, priors=p), 1
            )[1]
    result = {"options": options, "device": decoder.device_name, "shots": len(events)}
    for side in sides:
        rate = len(events) / statistics.median(seconds[side])
        iterations = float(on_host(details[side].iterations).mean())
        result[side] = {
            "failures": workload.failures(on_host(details[side].observables)),
            "seconds": seconds[side],
            "shots_per_second": round(rate, 3),
            "edge_updates_per_second": round(rate * iterations * decoder.num_edges),
        }
    updates = [result[side]["edge_updates_per_second"] for side in sides]
    return result | {"share_of_edge_updates": updates[1] / updates[0]}


def compare_with_ldpc(workload, usual, shots):
    """ldpc takes one shot's priors at a time, so it is called twice for each shot."""
    import ldpc

    priors = dense_priors(usual, shots).astype(np.float64)
    result = compare(workload, ONE_CORE | BP | {"algorithm": "bp"}, workload.events[:shots], priors)
    checks, _, observables = matrices(workload.dem)
    peer = ldpc.BpDecoder(checks, error_channel=list(usual), bp_method="minimum_sum", **BP)

    def decode_one(shot, row):
        peer.update_channel_probs(row)
        return peer.decode(shot).copy()

    events = workload.unpacked(shots)
    estimates, seconds = timed(lambda: np.array(list(map(decode_one, events, priors))), 1)
    rate = shots / seconds[0]
    failures = workload.failures(pack((observables @ estimates.T.astype(int)).T % 2))
    result["ldpc"] = {"failures": failures, "seconds": seconds, "shots_per_second": round(rate, 3)}
    return result | {"speed_over_ldpc": result["with"]["shots_per_second"] / rate}


def sparse_case(options):
    return lambda workload, usual, shots: compare(
        workload, options, workload.events[:shots], sparse_priors(usual, shots)
    )


def dense_from_host(workload, usual, shots):
    options = RELAY | {"backend": "cuda"}
    return compare(workload, options, workload.events[:shots], dense_priors(usual, shots))


def dense_on_gpu(workload, usual, shots):
    import torch

    events = torch.as_tensor(workload.events[:shots], device="cuda")
    return compare(workload, RELAY | {"backend": "cuda"}, events, dense_priors_on_gpu(usual, shots))


# The GPU's cases come first, because the receipt is named after the first case's device.
CASES = {
    "sparse-cuda": (sparse_case(RELAY | {"backend": "cuda"}), 1 << 19),
    "dense-on-cuda": (dense_on_gpu, 1 << 19),
    "dense-to-cuda": (dense_from_host, 1 << 16),
    "sparse-opencl": (sparse_case(RELAY | {"backend": "opencl"}), 1 << 17),
    "sparse-core": (sparse_case(RELAY | ONE_CORE), 8192),
    "dense-core-ldpc": (compare_with_ldpc, 1024),
}


def show(name, result):
    print(f"{name}: {result['share_of_edge_updates']:.3f} of the edge updates/s without priors")
    for side in "without", "with", "ldpc":
        if side in result:
            rate, failures = result[side]["shots_per_second"], result[side]["failures"]
            print(
                f"  {side:8}{rate:>12,.0f} shots/s, {failures} of {result['shots']} fail",
                flush=True,
            )


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    command_line.add_argument("--most-shots", type=int, default=1 << 30)
    command_line.add_argument("--shot-cache", type=Path, default=Path("build/shots"))
    arguments = command_line.parse_args()
    counts = {name: min(CASES[name][1], arguments.most_shots) for name in arguments.cases}
    circuit = circuit_named(arguments, WORKLOAD)
    sampled = sample_on_all_cores(circuit, max(counts.values()), arguments.shot_cache)
    workload = Workload(WORKLOAD, circuit.detector_error_model(), *sampled)
    usual, results = matrices(workload.dem)[1], {}
    for name, shots in counts.items():
        results[name] = CASES[name][0](workload, usual, shots)
        show(name, results[name])
        first = next(iter(results.values()))
        device = processor() if first["options"]["backend"] == "cpu" else first["device"]
        peers = ["ldpc"] if "dense-core-ldpc" in results else []
        write_receipt(
            arguments, "shot-priors", device, peers, workload.describe() | {"cases": results}
        )


if __name__ == "__main__":
    main()
