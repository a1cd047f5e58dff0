"""`qbaton.ldpc` beside ldpc, with the same arguments and shots: their answers and their speeds."""

import collections

import ldpc
import numpy as np

import qbaton.ldpc
from code_families import random_product_code
from harness import (
    SAMPLER_SEED,
    Workload,
    device_name,
    load,
    pack,
    parser,
    processor,
    timed,
    write_receipt,
)
from qbaton.adapters import matrices

# The shots that ldpc decodes, and those of a GPU's call.
WORKLOADS = {
    "hypergraph": (20_000, 1 << 19),
    "bb72_si1000_p0.003": (3000, 1 << 18),
    "gross_xz_p0.003": (400, 1 << 15),
}
MIN_SUM = {"max_iter": 30, "bp_method": "ms", "ms_scaling_factor": 0.625}
PRODUCT_SUM, SERIAL = {"max_iter": 30, "bp_method": "ps"}, {"schedule": "serial"}
SWEEP = {"osd_method": "osd_cs", "osd_order": 10}
METHODS = {
    "min-sum": ("BpDecoder", MIN_SUM),
    "product-sum": ("BpDecoder", PRODUCT_SUM),
    "serial min-sum": ("BpDecoder", MIN_SUM | SERIAL),
    "serial product-sum": ("BpDecoder", PRODUCT_SUM | SERIAL),
    "min-sum, OSD-CS": ("BpOsdDecoder", MIN_SUM | SWEEP),
    "product-sum, OSD-CS": ("BpOsdDecoder", PRODUCT_SUM | SWEEP),
    "min-sum, OSD-0": ("BpOsdDecoder", MIN_SUM),
    "min-sum, OSD-E": ("BpOsdDecoder", MIN_SUM | {"osd_method": "osd_e", "osd_order": 7}),
    "min-sum, LSD-0": ("BpLsdDecoder", MIN_SUM),
    "min-sum, LSD-CS": ("BpLsdDecoder", MIN_SUM | {"lsd_method": "lsd_cs", "lsd_order": 10}),
}


def workload_named(arguments, name, shots):
    if name != "hypergraph":
        return load(arguments, name, shots)
    dem = random_product_code(15, 1).code_capacity(0.025)
    events, flips, _ = dem.compile_sampler(seed=SAMPLER_SEED).sample(shots, bit_packed=True)
    return Workload(name, dem, events, flips)


def compare(arguments, workload, model, count, kind, settings):
    checks, priors, observables = model
    settings, shots = settings | {"error_channel": priors.tolist()}, workload.unpacked()
    peer = getattr(ldpc, kind)(checks, **settings)
    ours = getattr(qbaton.ldpc, kind)(checks, **settings, backend="cpu", omp_thread_count=1)
    calls = {
        "ldpc": lambda some: [peer.decode(shot) for shot in some],
        "loop": lambda some: [ours.decode(shot) for shot in some],
        "batch": ours.decode_batch,
    }
    if arguments.backend and "schedule" not in settings:
        on_gpu = getattr(qbaton.ldpc, kind)(checks, **settings, backend=arguments.backend)
        calls["gpu"] = on_gpu.decode_batch
    record, errors = {}, {}
    for name, call in calls.items():
        some = shots if name == "gpu" else shots[:count]
        call(some[: 4096 if name == "gpu" else 2])
        rows, seconds = timed(lambda: call(some), 1 if name == "ldpc" else 2)  # noqa: B023
        errors[name] = np.array(rows[:count])
        record[name] = {
            "shots": len(some),
            "shots_per_second": round(len(some) / min(seconds), 1),
            "failures_on_the_peers_shots": workload.failures(
                pack(errors[name] @ observables.T % 2)
            ),
        }
    assert all(np.array_equal(errors[name], errors["loop"]) for name in calls if name != "ldpc")
    differing = np.flatnonzero((errors["ldpc"] != errors["loop"]).any(axis=1))
    record["differing"] = len(differing)
    if kind == "BpDecoder":
        causes = [cause_of_difference(checks, settings, shots[k]) for k in differing]
        record["causes"] = dict(collections.Counter(causes))
    return record


def cause_of_difference(checks, settings, shot):
    """Looks at the first iteration in which the decisions differ, or ldpc's numbers overflow."""
    for iterations in range(1, settings["max_iter"] + 1):
        both = [
            package.BpDecoder(checks, **settings | {"max_iter": iterations})
            for package in (ldpc, qbaton.ldpc)
        ]
        differs = both[0].decode(shot) != both[1].decode(shot)
        theirs = both[0].log_prob_ratios
        if not np.isfinite(theirs).all():
            return "infinity or NaN in ldpc"
        if differs.any():
            return "tie" if abs(theirs[differs]).max() < 1e-6 else "other"
    return "other"


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    command_line.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    command_line.add_argument("--backend", help="a GPU back end to time too")
    command_line.add_argument("--halvings", type=int, default=0, help="of ldpc's shots")
    arguments, runs = command_line.parse_args(), []
    device = device_name(arguments.backend or "cpu")
    for name in arguments.workloads:
        count = max(2, WORKLOADS[name][0] >> arguments.halvings)
        workload = workload_named(
            arguments, name, WORKLOADS[name][1] if arguments.backend else count
        )
        model = matrices(workload.dem)
        for method in arguments.methods:
            record = compare(arguments, workload, model, count, *METHODS[method])
            print(name, method, record, flush=True)
            runs.append(workload.describe() | {"method": method} | record)
            where = device if arguments.backend else processor()
            write_receipt(arguments, "ldpc-layer", where, ["ldpc"], {"runs": runs})


if __name__ == "__main__":
    main()
