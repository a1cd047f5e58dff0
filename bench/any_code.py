"""Preset auto on many codes, beside the best peer on the same shots. Prints one table.

auto's rules were tuned on other sizes, noise levels and seeds. Peers share all cores, and their
speeds are per core.
"""

import functools
import itertools
import json
import math
import multiprocessing
import operator
import os
import time
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import stim

import qbaton
from accuracy import DISCARDED_SHARES, failures_left, matching
from code_families import (
    HAMMING,
    array_product_code,
    color_code,
    random_product_code,
    toric_code,
    transversal_circuit,
)
from harness import (
    PACKED,
    SAMPLER_SEED,
    Workload,
    circuit_named,
    pack,
    parser,
    processor,
    run_record,
    stim_circuit,
    timed,
    write_receipt,
)
from qbaton import adapters, codes

AUTO = {"preset": "auto"}
# A peer with fewer failures than this gives too rough a ratio to be named the best.
FEWEST_FAILURES = 25
SAMPLED_AT_ONCE = 1024
TESSERACT_QUEUE = 200_000


def plain_matching(dem, circuit, **options):
    return matching(dem, circuit, **options) if circuit else adapters.make_pymatching(dem, dem)


PEERS = {
    "PyMatching": plain_matching,
    "PyMatching, correlated": functools.partial(plain_matching, enable_correlations=True),
    "Tesseract": lambda dem, _: adapters.make_tesseract(dem, det_beam=5, pqlimit=TESSERACT_QUEUE),
    "ldpc BP+OSD": lambda dem, _: adapters.make_bposd10(dem),
}
GENERAL = ("Tesseract", "ldpc BP+OSD")
MATCHING = ("PyMatching", "PyMatching, correlated")


@dataclass
class Case:
    source: object  # Makes a circuit or a model. A string names one of the harness's circuits.
    shots: int
    peers: tuple = GENERAL
    own_rival: dict | None = None  # The options of another qbaton decoder to compare with.


def capacity(make_code, p):
    return lambda: make_code().code_capacity(p)


def memory(make_code, p, rounds):
    return lambda: make_code().memory_circuit(p, rounds=rounds)


def generated(task, distance, p):
    return lambda: stim_circuit(task, distance, p)


def written(lines):
    return lambda: stim.DetectorErrorModel(lines.replace("; ", "\n"))


SURFACE, COLOR = "surface_code:rotated_memory_z", "color_code:memory_xyz"
PATHS = "error(0.23) D0 D1; error(0.23) D1; error(0.23) D0 D2; error(0.23) D2"
CASES = {
    "Two rival errors": Case(written("error(0.48) D0 L0; error(0.42) D0; error(1e-6) D1"), 1 << 16),
    "One error against two paths": Case(written(f"error(0.1) D0 L0; {PATHS}"), 1 << 16),
    "Steane, capacity, 0.05": Case(
        capacity(lambda: codes.CssCode(HAMMING, HAMMING), 0.05), 1 << 17
    ),
    "Hypergraph [[58,16,3]], capacity, 0.01": Case(
        capacity(lambda: codes.hypergraph_product(HAMMING), 0.01), 1 << 17
    ),
    "Hypergraph [[58,16,3]], circuit, 0.001": Case(
        memory(lambda: codes.hypergraph_product(HAMMING), 0.001, 3), 1 << 15
    ),
    "Hypergraph [[625,25]], capacity, 0.025": Case(
        capacity(lambda: random_product_code(15, 1), 0.025), 1 << 16
    ),
    "Lifted [[374,60]], capacity, 0.04": Case(
        capacity(lambda: array_product_code(3, 5, 11), 0.04), 1 << 16
    ),
    "Lifted [[65,9]], circuit, 0.002": Case(
        memory(lambda: array_product_code(2, 3, 5), 0.002, 4), 1 << 15
    ),
    "Bicycle [[90,8,10]], capacity, 0.05": Case(
        capacity(lambda: codes.bicycle_code("bb90"), 0.05), 1 << 16
    ),
    "Bicycle [[72,12,6]], SI1000 circuit, 0.003": Case("bb72_si1000_p0.003", 1 << 16),
    "Colour d=13, capacity, 0.07": Case(capacity(lambda: color_code(13), 0.07), 1 << 16),
    "Colour d=3, circuit, 0.001": Case(generated(COLOR, 3, 0.001), 1 << 18),
    "Colour d=7, circuit, 0.004": Case(generated(COLOR, 7, 0.004), 1 << 15),
    "Surface d=3, circuit, 0.001": Case(generated(SURFACE, 3, 0.001), 1 << 19, MATCHING + GENERAL),
    "Surface d=7, circuit, 0.006": Case(generated(SURFACE, 7, 0.006), 1 << 17, MATCHING + GENERAL),
    "Surface d=15, circuit, 0.007": Case(generated(SURFACE, 15, 0.007), 1 << 14, MATCHING),
    "Toric L=32, capacity, 0.07": Case(
        capacity(lambda: toric_code(32), 0.07), 1 << 15, ("PyMatching", "ldpc BP+OSD")
    ),
    "Repetition d=25, circuit, 0.03": Case(
        generated("repetition_code:memory", 25, 0.03), 1 << 16, (*MATCHING, "ldpc BP+OSD")
    ),
    "Transversal CNOTs, surface d=5, 0.004": Case(
        lambda: transversal_circuit(5, 0.004, 4), 1 << 15
    ),
    "gross_xz, 0.003": Case("gross_xz_p0.003", 1 << 22, (), {"preset": "balanced"}),
    "gross_xyz, 0.003": Case("gross_xyz_p0.003", 1 << 22, (), {"algorithm": "correlated"}),
}
CONFIDENCE_CASE, CONFIDENCE_SHOTS = "gross_xz, 0.003", 1 << 21


@functools.lru_cache(1)
def model_and_circuit(name, circuits):
    source = CASES[name].source
    made = (
        circuit_named(SimpleNamespace(circuits=circuits), source)
        if isinstance(source, str)
        else source()
    )
    return (made.detector_error_model(), made) if isinstance(made, stim.Circuit) else (made, None)


def sample_part(name, circuits, number, shots):
    dem, circuit = model_and_circuit(name, circuits)
    seed, sizes = SAMPLER_SEED + number, np.diff([*range(0, shots, SAMPLED_AT_ONCE), shots])
    if circuit:
        sampler = circuit.compile_detector_sampler(seed=seed)
        parts = [sampler.sample(n, separate_observables=True, bit_packed=True) for n in sizes]
    else:
        sampler = dem.compile_sampler(seed=seed)
        parts = [sampler.sample(n, bit_packed=True)[:2] for n in sizes]
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]


def sample(pool, name, circuits, shots):
    """The shots come in 16 parts on any machine, so that they do not depend on its cores."""
    parts = pool.starmap(sample_part, [(name, circuits, k, shots // 16) for k in range(16)])
    events, observables = map(np.concatenate, zip(*parts, strict=True))
    return Workload(name, model_and_circuit(name, circuits)[0], events, observables)


def run_peer(name, circuits, label, events, most_seconds):
    """Returns the predictions for as many of the first shots as there is time for, and the time."""
    dem, circuit = model_and_circuit(name, circuits)
    peer, flips, done, seconds = PEERS[label](dem, circuit), [], 0, 0
    while done < len(events) and seconds < most_seconds:
        rows = events[done : done + 1 + done // 8]
        rows = np.unpackbits(rows, axis=1, count=dem.num_detectors, bitorder="little")
        start = time.perf_counter()
        flips.append(peer.decode_batch(rows))
        seconds, done = seconds + time.perf_counter() - start, done + len(rows)
    return pack(np.concatenate(flips)), seconds


def paired(label, ours_failed, theirs_failed, seconds):
    """Compares two decoders on the same shots. The allowance is two standard errors."""
    ours, theirs = int(ours_failed.sum()), int(theirs_failed.sum())
    allowance = 2 * math.sqrt((ours_failed != theirs_failed).sum())
    return {
        "decoder": label,
        "shots": len(theirs_failed),
        "failures": theirs,
        "our_failures": ours,
        "is_within_bound": ours <= 1.1 * theirs + allowance,
        "shots_per_second": round(len(theirs_failed) / seconds, 2),
    }


def measure_peer(pool, arguments, workload, label, ours_failed):
    parts = np.array_split(np.arange(len(workload.events)), os.cpu_count())
    common = workload.name, arguments.circuits, label
    jobs = [(*common, workload.events[part], arguments.peer_seconds) for part in parts]
    flips, seconds = zip(*pool.starmap(run_peer, jobs), strict=True)
    done = np.concatenate([part[: len(rows)] for part, rows in zip(parts, flips, strict=True)])
    failed = (np.concatenate(flips) != workload.observables[done]).any(axis=1)
    return paired(label, ours_failed[done], failed, sum(seconds))


def measure_qbaton(workload, options):
    """Returns the decoder, which shots it fails, and its record. A first call warms it up."""
    decoder, seconds_to_make = timed(lambda: qbaton.from_dem(workload.dem, **options), 1)
    decoder.decode_batch(workload.events[: len(workload.events) // 4], **PACKED)
    flips, seconds = timed(lambda: decoder.decode_batch(workload.events, **PACKED), 1)
    record = run_record("qbaton", options, workload, flips, seconds)
    record |= {"recipe": decoder.recipe, "seconds_to_make": seconds_to_make[0]}
    return decoder, (flips != workload.observables).any(axis=1), record


def measure_one_core(workload, decoder, most_seconds=2):
    """Times the cpu back end on the first shots, and checks that it gives `decoder`'s results."""
    core = qbaton.from_dem(workload.dem, **AUTO, backend="cpu", threads=1)
    count, seconds = 16, [0]
    while seconds[0] < most_seconds and count < len(workload.events):
        count = min(4 * count, len(workload.events))
        _, seconds = timed(lambda n=count: core.decode_batch(workload.events[:n], **PACKED), 1)
    checked = workload.events[: count // 4]
    ours, theirs = (
        vars(d.decode_detailed(checked, errors=True, **PACKED)) for d in (decoder, core)
    )
    assert all(np.array_equal(ours[name], theirs[name]) for name in ours), workload.name
    return {"shots_checked": len(checked), "shots_per_second_on_a_core": round(count / seconds[0])}


def odds_of_symptom(symptoms, odds, target):
    """Sums the odds of all sets of up to three errors whose symptoms add up to `target`."""
    index = {symptom: k for k, symptom in enumerate(symptoms)}
    total = float(target == 0)
    for size in range(3):
        for first in itertools.combinations(range(len(symptoms)), size):
            rest = functools.reduce(operator.xor, (symptoms[k] for k in first), target)
            if (last := index.get(rest, -1)) > max(first, default=-1):
                total += odds[last] * math.prod(odds[k] for k in first)
    return total


def misjudged_faults(dem, decoder):
    """Counts the single faults that the decoder puts in a less likely class than their own."""
    checks, priors, observables = adapters.matrices(dem)
    events, own = (pack(matrix.T.astype(np.uint8).toarray()) for matrix in (checks, observables))
    answers = decoder.decode_batch(events, **PACKED)
    symptoms = [int.from_bytes(row.tobytes()) for row in np.hstack([events, own])]
    odds = functools.partial(odds_of_symptom, symptoms, priors / (1 - priors))
    return sum(
        odds(int.from_bytes(events[k].tobytes() + answers[k].tobytes())) < 0.999 * odds(symptoms[k])
        for k in np.flatnonzero((answers != own).any(axis=1))
    )


def run_case(pool, arguments, name):
    case = CASES[name]
    workload = sample(pool, name, arguments.circuits, case.shots >> arguments.halvings)
    decoder, failed, record = measure_qbaton(workload, AUTO)
    converged = decoder.decode_detailed(workload.events, **PACKED).converged
    rivals = [measure_peer(pool, arguments, workload, label, failed) for label in case.peers]
    if case.own_rival:
        _, theirs_failed, theirs = measure_qbaton(workload, case.own_rival)
        rivals.append(paired("qbaton balanced", failed, theirs_failed, theirs["seconds"][0]))
    record |= workload.describe() | measure_one_core(workload, decoder)
    return record | {
        "device": processor() if decoder.backend == "cpu" else decoder.device_name,
        "unconverged": int((~converged).sum()),
        "misjudged_faults": int(misjudged_faults(workload.dem, decoder)),
        "rivals": rivals,
    }


def measure_confidence(pool, arguments):
    shots = CONFIDENCE_SHOTS >> arguments.halvings
    workload, records = sample(pool, CONFIDENCE_CASE, arguments.circuits, shots), []
    for confidence in "quick", "thorough":
        options = AUTO | {"confidence": confidence}
        decode = qbaton.from_dem(workload.dem, **options).decode_detailed
        decode(workload.events[: shots // 256], **PACKED)  # Warms it up.
        results, seconds = timed(functools.partial(decode, workload.events, **PACKED), 1)
        failed = (results.observables != workload.observables).any(axis=1)
        left = failures_left(failed, np.argsort(results.gap, kind="stable"))
        records.append(run_record("qbaton", options, workload, results.observables, seconds))
        records[-1] |= workload.describe() | {"left_by_gap": left}
        kept = left[DISCARDED_SHARES.index(0.001)]
        print(f"{confidence}: discarding 0.1% leaves {kept} of {failed.sum()} failures", flush=True)
    return records


def best_rival(rivals):
    """The one against which we do worst, among those that fail often enough to tell."""
    telling = [r for r in rivals if max(r["failures"], r["our_failures"]) >= FEWEST_FAILURES]
    if not telling:
        return max(rivals, key=lambda rival: rival["shots"])
    return max(telling, key=lambda rival: rival["our_failures"] / max(rival["failures"], 1))


HEADER = """\
| Code, noise, p | Best peer | Shots | Its failures | auto's | Its shots/s | auto's, one core \
| auto's | Unconverged | Faults misjudged |
|---|---|---|---|---|---|---|---|---|---|"""


def table_row(record):
    rival = best_rival(record["rivals"])
    mark = "" if all(each["is_within_bound"] for each in record["rivals"]) else " (over the bound)"
    speeds = rival["shots_per_second"], record["shots_per_second_on_a_core"]
    cells = [record["workload"], rival["decoder"], f"{rival['shots']:,}", f"{rival['failures']:,}"]
    cells += [f"{rival['our_failures']:,}{mark}"]
    cells += [f"{float(f'{speed:.3g}'):,.10g}" for speed in (*speeds, record["shots_per_second"])]
    cells += [record["unconverged"], record["misjudged_faults"]]
    return f"| {' | '.join(map(str, cells))} |"


def save(arguments, device, runs, confidence=()):
    """Writes the receipt. Records that are not renewed stay, marked with their own commit."""
    old = lists = {"runs": [], "confidence": []}
    for path in arguments.receipts.glob("any-code.*.json"):
        if (receipt := json.loads(path.read_text()))["device"] == device:
            old = lists | receipt
    kept = {key: [{"commit": old["commit"]} | run for run in old[key]] for key in lists}
    by_name = {run["workload"]: run for run in kept["runs"] + runs}
    content = {
        "discarded_shares": DISCARDED_SHARES,
        "runs": [by_name[name] for name in CASES if name in by_name],
        "confidence": confidence or kept["confidence"],
    }
    packages = ["ldpc", "pymatching", "tesseract-decoder"]
    write_receipt(arguments, "any-code", device, packages, content)


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--cases", nargs="+", default=[""], help="parts of cases' names")
    command_line.add_argument("--peer-seconds", type=float, default=10, help="on each core")
    command_line.add_argument("--halvings", type=int, default=0, help="of each case's shots")
    arguments = command_line.parse_args()
    runs = []
    print(HEADER)
    # The workers start before any GPU is opened, since a forked child cannot use its parent's.
    with multiprocessing.Pool() as pool:
        for name in CASES:
            if any(part in name for part in arguments.cases):
                runs.append(record := run_case(pool, arguments, name))
                print(table_row(record), flush=True)
                save(arguments, record["device"], runs)
        if any(part in CONFIDENCE_CASE for part in arguments.cases):
            save(arguments, record["device"], runs, measure_confidence(pool, arguments))


if __name__ == "__main__":
    main()
