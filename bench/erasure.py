"""Decodes erasure memories with their heralds and without, and beside the optimum on a small code.

Every decoder of a case gets the same shots, which stim samples from the circuit.
"""

import functools
import itertools
import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import stim

import qbaton
from harness import (
    SAMPLER_SEED,
    Workload,
    circuit_named,
    measure_qbaton,
    pack,
    parser,
    run_record,
    show,
    timed,
    write_receipt,
)

BATCH = 1024
DECODERS = [{}, {"osd_method": "osd_0"}]
# Each case has a circuit, the probability that a two-qubit gate erases each of its qubits, and the
# shares of --shots that are decoded with heralds and without. Where nearly every shot fails without
# heralds, each runs to the limit on legs, and a few tell enough. With p = 0, all noise is erasure.
CASES = [
    ("gross_xz_p0.001", 0.003, 1 / 2, 1 / 2),
    ("gross_xz_p0.001", 0.02, 1 / 2, 1 / 256),
    ("gross_xz_p0", 0.035, 1 / 4, 1 / 256),
    ("surface_d7_p0.001", 0.01, 1, 1 / 4),
    ("surface_d7_p0", 0.03, 1, 1 / 16),
]
# The small code's probabilities of depolarizing and of erasure, per data qubit.
SMALL_CASES = [(0.01, 0.15), (0, 0.25)]


def rewritten(circuit, rewrite):
    """Calls `rewrite(result, instruction)` to append what takes each instruction's place.

    `rewrite` may add or drop heralds, and each later reference to a measurement is moved to suit.
    """
    result, places = stim.Circuit(), []
    for each in circuit.flattened():
        measured = result.num_measurements
        if each.name in ("DETECTOR", "OBSERVABLE_INCLUDE"):
            kept = [places[target.value] for target in each.targets_copy()]
            if None not in kept:
                targets = [stim.target_rec(place - measured) for place in kept]
                result.append(each.name, targets, each.gate_args_copy())
            continue
        rewrite(result, each)
        is_kept = result.num_measurements > measured
        places += [measured + k if is_kept else None for k in range(each.num_measurements)]
    return result


def erase(circuit, qubits, p):
    circuit.append("HERALDED_ERASE", qubits, p)
    circuit += stim.Circuit("\n".join(f"DETECTOR rec[{k}]" for k in range(-len(qubits), 0)))


def with_erasures(circuit, p):
    """After each CX, erases each of its qubits with probability p. Each herald gets a detector."""

    def rewrite(result, instruction):
        result.append(instruction)
        if instruction.name == "CX":
            erase(result, instruction.targets_copy(), p)

    return rewritten(circuit, rewrite)


def without_heralds(circuit):
    """Makes each erasure the depolarizing noise that it is to someone who sees no herald."""

    def rewrite(result, instruction):
        if instruction.name == "HERALDED_ERASE":
            (p,) = instruction.gate_args_copy()
            result.append("DEPOLARIZE1", instruction.targets_copy(), 0.75 * p)
        else:
            result.append(instruction)

    return rewritten(circuit, rewrite)


def small_circuit(p, erasure):
    """The rotated surface code of distance 3, with one layer of noise and perfect measurements."""
    checks = [(0, 1, 3, 4), (4, 5, 7, 8), (2, 5), (3, 6)]
    circuit = stim.Circuit()
    circuit.append("DEPOLARIZE1", range(9), p)
    erase(circuit, range(9), erasure)
    circuit.append("M", range(9))
    for check in checks:
        circuit.append("DETECTOR", [stim.target_rec(qubit - 9) for qubit in check])
    circuit.append("OBSERVABLE_INCLUDE", [stim.target_rec(qubit - 9) for qubit in (0, 1, 2)], 0)
    return circuit, checks


def optimum(checks, p, erased, syndromes):
    """Predicts the likelier flip of the small code's observable, summed over all 512 errors."""
    errors = np.array(list(itertools.product([0, 1], repeat=9)))
    syndrome_of = np.stack([errors[:, check].sum(axis=1) % 2 for check in checks], axis=1)
    signs = 2 * (errors[:, :3].sum(axis=1) % 2) - 1

    @functools.cache
    def predict(erasures, syndrome):
        flips = np.where(erasures, 0.5, 2 * p / 3)
        likelihoods = np.where(errors, flips, 1 - flips).prod(axis=1)
        return [(likelihoods * signs)[(syndrome_of == syndrome).all(axis=1)].sum() > 0]

    return pack(list(map(predict, map(tuple, erased.tolist()), map(tuple, syndromes.tolist()))))


def sample_batches(circuit, checks, seed, shots):
    """Returns packed events, packed events of the `checks` alone, and packed observables."""
    sampler, batches = circuit.compile_detector_sampler(seed=seed), []
    for done in range(0, shots, BATCH):
        events, flips = sampler.sample(min(BATCH, shots - done), separate_observables=True)
        batches.append([pack(events), pack(events[:, checks]), pack(flips)])
    return [np.concatenate(arrays) for arrays in zip(*batches, strict=True)]


def with_models(circuit, erasure=None):
    """Returns the circuit, with any erasures added, and its models with heralds and without."""
    circuit = circuit if erasure is None else with_erasures(circuit, erasure)
    return circuit, qbaton.circuit_model(circuit), without_heralds(circuit).detector_error_model()


def workloads(pool, name, models, shots):
    """Returns the shots with the heralded model, and the same shots without heralds."""
    circuit, model, plain = models
    heralds = [each.targets_copy()[0].val for each in model if each.tag]
    checks = np.delete(np.arange(model.num_detectors), heralds)
    counts = [min(4 * BATCH, shots - done) for done in range(0, shots, 4 * BATCH)]
    sample = functools.partial(sample_batches, circuit, checks)
    parts = pool.map(sample, itertools.count(SAMPLER_SEED), counts)
    events, plain_events, flips = map(np.concatenate, zip(*parts, strict=True))
    return Workload(name, model, events, flips), Workload(name, plain, plain_events, flips)


def measure(workload, heralds, backend, shots, blind_shots=None):
    """Returns a receipt's entry for each decoder, on the workload's first `shots` shots.

    The peer of a decoder that sees heralds is the one that does not, which gets `blind_shots`.
    """
    runs = []
    for options in DECODERS:
        run = measure_qbaton(workload, options | {"backend": backend}, 1, shots, blind_shots)
        show(f"{workload.name} {'heralds' if heralds else 'blind'}", run)
        print(f"    {run['unconverged']:,} unconverged, {run['mean_iterations']:.1f} iterations")
        runs.append({"workload": workload.name, "heralds": heralds} | run)
    return runs


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--backend", default="auto")
    command_line.add_argument("--shots", type=int, default=1 << 18)
    arguments = command_line.parse_args()
    runs = []

    def save():
        content = {"sampler_seed": SAMPLER_SEED, "runs": runs}
        write_receipt(arguments, "erasure", runs[0]["device"], [], content)

    # A forked child could not use the GPU's driver, nor safely inherit its threads.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        # Rewriting a large circuit takes many seconds, so the cases are prepared side by side.
        jobs = [
            pool.submit(with_models, circuit_named(arguments, case[0]), case[1]) for case in CASES
        ]
        prepared = [job.result() for job in jobs]
        for (name, erasure, *shares), models in zip(CASES, prepared, strict=True):
            shots, blind_shots = (math.ceil(arguments.shots * share) for share in shares)
            heralded, blind = workloads(pool, f"{name}_e{erasure}", models, shots)
            runs += measure(heralded, True, arguments.backend, shots, blind_shots)
            runs += measure(blind, False, arguments.backend, blind_shots)
            save()
        for p, erasure in SMALL_CASES:
            circuit, checks = small_circuit(p, erasure)
            heralded, blind = workloads(
                pool, f"small_p{p}_e{erasure}", with_models(circuit), arguments.shots
            )
            runs += measure(heralded, True, arguments.backend, arguments.shots)
            runs += measure(blind, False, arguments.backend, arguments.shots)
            best = functools.partial(optimum, checks, p, *np.hsplit(heralded.unpacked(), [9]))
            run = run_record("maximum likelihood", {}, heralded, *timed(best, 1))
            show(f"{heralded.name} heralds", run)
            runs.append({"workload": heralded.name, "heralds": True} | run)
            save()


if __name__ == "__main__":
    main()
