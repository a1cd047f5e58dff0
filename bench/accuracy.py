"""Failure rate against speed: our presets and BP+OSD, beside each peer on the same shots."""

import functools
from dataclasses import dataclass, field

import numpy as np

import qbaton
from harness import (
    PACKED,
    check_bits,
    circuit_named,
    load,
    pack,
    parser,
    processor,
    run_record,
    show,
    timed,
    write_receipt,
)
from qbaton import adapters, validation

# The post-selection plot discards these shares of the shots, the least confident first.
DISCARDED_SHARES = [0, 1e-4, 2e-4, 5e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2]
PRESETS = {name: {"preset": name} for name in ("fast", "balanced", "accurate")}
RELAY = {"Relay-5/300": {}} | PRESETS
FITTED = {f"{name}, fit": options | {"fit": True} for name, options in PRESETS.items()}
OSD_0 = {"algorithm": "bposd", "osd_method": "osd_0"}
OSD_CS = {"algorithm": "bposd", "osd_method": "osd_cs", "osd_order": 10}
OSD = {
    "OSD-0": OSD_0,
    "OSD-0, float64": OSD_0 | {"precision": "float64"},
    "OSD-0, average": OSD_0 | {"osd_ranking": "average"},
    "OSD-CS-10": OSD_CS,
    "OSD-CS-10, float64": OSD_CS | {"precision": "float64"},
    "OSD-CS-10, average": OSD_CS | {"osd_ranking": "average"},
}
# Each of our OSD decoders is compared with ldpc's decoder of the same method.
OSD_PAIRS = [(ours, f"ldpc {ours.split(',')[0]}") for ours in OSD]


def matching(dem, circuit, **options):
    decomposed = circuit.detector_error_model(decompose_errors=True)
    return adapters.make_pymatching(dem, decomposed, **options)


# Each peer has the package to name in the receipt, and a function that makes its adapter.
PEERS = {
    "ldpc OSD-0": ("ldpc", lambda dem, _: adapters.make_bposd0(dem)),
    "ldpc OSD-CS-10": ("ldpc", lambda dem, _: adapters.make_bposd10(dem)),
    "relay-bp": ("relay-bp", lambda dem, _: adapters.make_relay_bp(dem)),
    "Tesseract": ("tesseract-decoder", lambda dem, _: adapters.make_tesseract(dem)),
    "PyMatching": ("pymatching", matching),
    "PyMatching, correlated": ("pymatching", functools.partial(matching, enable_correlations=True)),
}


@dataclass
class Case:
    workload: str
    shots: int
    # Our decoders' options, by label. Two keys are not decoder options: "shots" limits a decoder
    # to that many first shots, and "fit" gives it the memory strengths from `qbaton.fit`.
    ours: dict
    # How many of the first shots each peer decodes, by its label in PEERS.
    peers: dict = field(default_factory=dict)
    # The pairs (our label, a peer's label) whose ratio of failures gets a bootstrap interval.
    pairs: list = field(default_factory=list)


def surface_case(distance, shots):
    pairs = [(label, "PyMatching") for label in FITTED]
    name = f"surface_d{distance}_p0.003"
    return Case(name, shots, PRESETS | FITTED, {"PyMatching": shots}, pairs)


CASES = {
    "bb72-core": Case(
        "bb72_si1000_p0.003",
        60_000,
        RELAY | OSD,
        dict.fromkeys(["ldpc OSD-0", "ldpc OSD-CS-10", "relay-bp", "Tesseract"], 60_000),
        [(label, "Tesseract") for label in RELAY] + OSD_PAIRS,
    ),
    "gross-core": Case(
        "gross_xz_p0.003",
        240_000,
        {
            "OSD-0": OSD["OSD-0"] | {"shots": 40_000},
            "OSD-0, float64": OSD["OSD-0, float64"] | {"shots": 20_000},
            "OSD-0, average": OSD["OSD-0, average"] | {"shots": 50_000},
            "OSD-CS-10": OSD["OSD-CS-10"] | {"shots": 80_000},
            "OSD-CS-10, float64": OSD["OSD-CS-10, float64"] | {"shots": 70_000},
            "OSD-CS-10, average": OSD["OSD-CS-10, average"] | {"shots": 240_000},
        },
        {"ldpc OSD-0": 10_000, "ldpc OSD-CS-10": 4_000},
        OSD_PAIRS,
    ),
    "bb72-xz-core": Case(
        "bb72_xz_p0.003",
        100_000,
        RELAY | {name: OSD[name] for name in ("OSD-CS-10", "OSD-CS-10, average")},
    ),
    "surface-5-core": Case(
        "surface_d5_p0.003",
        1 << 19,
        PRESETS,
        dict.fromkeys(["PyMatching", "PyMatching, correlated"], 1 << 19),
        [(label, "PyMatching, correlated") for label in PRESETS],
    ),
    "bb72-gpu": Case("bb72_si1000_p0.003", 1 << 21, RELAY),
    "gross-gpu": Case(
        "gross_xz_p0.003",
        1 << 21,
        RELAY
        | {
            "balanced, OSD": PRESETS["balanced"] | {"osd_method": "osd_cs"},
            "balanced, fit": FITTED["balanced, fit"],
            "OSD-0, average": OSD["OSD-0, average"] | {"shots": 1 << 17},
        },
    ),
    "surface-5-gpu": surface_case(5, 1 << 19),
    "surface-7-gpu": surface_case(7, 1 << 19),
}


def failures_left(failed, ranking):
    """Counts the failures that remain after each share of the ranking's first shots is dropped."""
    return [int(failed[ranking[round(share * len(failed)) :]].sum()) for share in DISCARDED_SHARES]


def measure_ours(workload, label, options, fitted, backend_options):
    """`fitted` keeps the result of `qbaton.fit` between calls, so that a case fits only once."""
    options = options | backend_options
    events = workload.events[: options.pop("shots", None)]
    if options.pop("fit", False):
        if not fitted:
            gammas, seconds = timed(lambda: qbaton.fit(workload.dem, **backend_options), 1)
            fitted |= {"options": gammas, "seconds": seconds[0]}
            print("fit", fitted, flush=True)
        options |= fitted["options"]
    checked = check_bits(workload, options, most=8)
    decoder = qbaton.from_dem(workload.dem, **options)
    # A call on empty shots makes the decoder allocate its buffers before it is timed.
    decoder.decode_batch(np.zeros_like(events[: 1 << 18]), **PACKED)
    results, seconds = timed(lambda: decoder.decode_detailed(events, **PACKED), 1)
    failed = (results.observables != workload.observables[: len(events)]).any(axis=1)
    record = run_record(label, options, workload, results.observables, seconds)
    by_gap_then_iterations = np.lexsort((-results.iterations.astype(int), results.gap))
    return results.observables, record | {
        "ours": True,
        "device": decoder.device_name,
        "shots_checked": checked,
        "unconverged": int((~results.converged).sum()),
        "mean_iterations": float(results.iterations.mean()),
        "finite_gaps": int(np.isfinite(results.gap).sum()),
        "left_by_gap": failures_left(failed, np.argsort(results.gap, kind="stable")),
        "left_by_gap_then_iterations": failures_left(failed, by_gap_then_iterations),
    }


def measure_peer(workload, circuit, label, shots):
    peer, events = PEERS[label][1](workload.dem, circuit), workload.unpacked(shots)
    flips, seconds = timed(lambda: peer.decode_batch(events), 1)
    return pack(flips), run_record(label, peer.config, workload, pack(flips), seconds)


def compare(workload, ours, theirs):
    ours, actual = ours[: len(theirs)], workload.observables[: len(theirs)]
    failed = [(flips != actual).any(axis=1) for flips in (ours, theirs)]
    return {
        "failures": [int(mask.sum()) for mask in failed],
        "differing_predictions": int((ours != theirs).any(axis=1).sum()),
        **validation.gap_to_mle_bootstrap(*failed, n_boot=1000),
    }


def run_case(arguments, name, case):
    on_gpu = name.endswith("-gpu")
    backend_options = {"backend": "cuda"} if on_gpu else {"backend": "cpu", "threads": 1}
    workload = load(arguments, case.workload, case.shots)
    predictions, runs, fitted = {}, [], {}
    for label, options in case.ours.items():
        predictions[label], run = measure_ours(workload, label, options, fitted, backend_options)
        runs.append(run)
        show(name, run)
    circuit = circuit_named(arguments, case.workload)
    for label, shots in case.peers.items():
        predictions[label], run = measure_peer(workload, circuit, label, shots)
        runs.append(run)
        show(name, run)
    paired = {
        f"{ours} / {theirs}": compare(workload, predictions[ours], predictions[theirs])
        for ours, theirs in case.pairs
    }
    print(*paired.items(), sep="\n", flush=True)
    content = {"discarded_shares": DISCARDED_SHARES, "fit": fitted, "runs": runs, "paired": paired}
    write_receipt(
        arguments,
        f"accuracy-{name}",
        runs[0]["device"] if on_gpu else processor(),
        sorted({PEERS[label][0] for label in case.peers}),
        workload.describe() | content,
    )


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    arguments = command_line.parse_args()
    for name in arguments.cases:
        run_case(arguments, name, CASES[name])


if __name__ == "__main__":
    main()
