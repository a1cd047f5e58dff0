"""Compares the float64 reference with relay-bp and ldpc, correction by correction."""

import ldpc
import numpy as np
import relay_bp

import qbaton
from harness import load, parser, processor, write_receipt
from qbaton.adapters import matrices

# Each entry has a workload, its shots, and the most legs after the first.
CASES = [("bb72_si1000_p0.003", 20_000, 60), ("gross_xz_p0.003", 1_000, 300)]
BP = {"max_iter": 30, "ms_scaling_factor": 0.625}


def compare(checks, priors, shots, theirs, **options):
    """Counts the corrections that differ from a peer's, and those of them that are only ties."""
    decoder = qbaton.from_matrices(
        checks, priors, backend="reference", precision="float64", **options
    )
    ours = decoder.decode_batch(shots)
    differing = np.flatnonzero((ours != theirs).any(axis=1))
    change = ours[differing].astype(int) - theirs[differing]
    same_syndrome = ~((checks @ change.T) % 2).any(axis=0)
    same_weight = abs(change @ np.log((1 - priors) / priors)) < 1e-9
    return {
        "shots": len(shots),
        "differing": len(differing),
        "differing_but_equally_valid_and_heavy": int((same_syndrome & same_weight).sum()),
    }


def main():
    arguments = parser(__doc__).parse_args()
    runs = []
    for name, count, legs in CASES:
        workload = load(arguments, name, count)
        checks, priors, _ = matrices(workload.dem)
        shots = workload.unpacked(count)
        relay = {"gamma0": 0.1, "num_sets": legs, "stop_nconv": 5}
        gammas = {
            "explicit_gammas": np.random.default_rng(0).uniform(-0.24, 0.66, (legs, len(priors)))
        }
        theirs = relay_bp.RelayDecoderF64(checks, priors, **relay, **gammas).decode_batch(shots)
        result = compare(checks, priors, shots, theirs, **relay, **gammas)
        runs.append(workload.describe() | {"peer": "relay-bp", "options": relay} | result)

        peer = ldpc.BpDecoder(checks, error_channel=list(priors), bp_method="minimum_sum", **BP)
        theirs = np.array([peer.decode(shot) for shot in shots])
        result = compare(checks, priors, shots, theirs, algorithm="bp", **BP)
        runs.append(workload.describe() | {"peer": "ldpc", "options": BP} | result)
        print(*runs[-2:], sep="\n", flush=True)
    write_receipt(arguments, "peer-agreement", processor(), ["relay-bp", "ldpc"], {"runs": runs})


if __name__ == "__main__":
    main()
