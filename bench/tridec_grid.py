"""Decodes tridec's grid of circuits with qbaton and its peers on matched shots, and checks every
count against the published one."""

import sys
from concurrent.futures import ProcessPoolExecutor

from harness import parser, processor, write_receipt
from qbaton import adapters, circuits, validation

# PUBLISHED is from tridec's bench/receipts/zoo_grid.json. A cell of the grid is a noise strength
# and a basis. Its row has the shots, and then the failures of each decoder in COLUMNS.
COLUMNS = ["BP", "BPOSD-0", "BPOSD-10", "BPLSD", "RelayBP", "Tesseract"]
PUBLISHED = {
    "0.001-X": (200_000, 1239, 98, 93, 91, 101, 88),
    "0.001-Z": (200_000, 1268, 90, 95, 88, 90, 91),
    "0.002-X": (200_000, 5523, 906, 843, 880, 859, 824),
    "0.002-Z": (200_000, 5545, 898, 847, 874, 872, 820),
    "0.003-X": (16_667, 1384, 294, 275, 286, 273, 260),
    "0.003-Z": (16_667, 1346, 311, 293, 298, 284, 283),
    "0.005-X": (3261, 1047, 361, 301, 339, 319, 290),
    "0.005-Z": (3261, 1055, 357, 315, 350, 321, 300),
}
# Our decoders' options, by the published column that each is compared with.
OURS = {"BP": {"algorithm": "bp"}, "RelayBP": {"num_sets": 60}}
PEERS = {
    "ldpc": adapters.build_decoders,
    "relay-bp": lambda dem: [adapters.make_relay_bp(dem)],
    "tesseract-decoder": lambda dem: [adapters.make_tesseract(dem)],
}


def run_cell(cell, most_shots, peers=PEERS):
    p, basis = cell.split("-")
    circuit = circuits.tridec_circuit(float(p), basis)
    dem = circuit.detector_error_model()
    decoders = [adapter for name in peers for adapter in PEERS[name](dem)] + [
        adapters.make_qbaton(dem, f"{column} qbaton {precision}", precision=precision, **options)
        for column, options in OURS.items()
        for precision in ("fixed", "float32")
    ]
    published_shots, *counts = PUBLISHED[cell]
    shots = min(published_shots, most_shots)
    record = validation.run_matched(circuit, decoders, shots, rounds=6, label=cell)
    for entry in record["decoders"]:
        known = counts[COLUMNS.index(entry["name"].split()[0])]
        entry["published"] = {"fails": known, "shots": published_shots}
        entry["agrees"] = validation.wilson_consistent(
            entry["fails"], shots, known, published_shots
        )
    return record


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--cells", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    command_line.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    command_line.add_argument(
        "--most-shots", type=int, default=200_000, help="the most for each cell"
    )
    command_line.add_argument("--jobs", type=int, help="cells at a time; by default one a core")
    arguments = command_line.parse_args()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        jobs = [
            pool.submit(run_cell, cell, arguments.most_shots, arguments.peers)
            for cell in arguments.cells
        ]
        records = []
        for job in jobs:
            records.append(record := job.result())
            for entry in record["decoders"]:
                print(
                    f"{record['label']} {entry['name']:23} {entry['fails']:5} of {record['shots']}"
                    f", published {entry['published']['fails']:5} of {entry['published']['shots']}"
                    f": {'agrees' if entry['agrees'] else 'DIFFERS'}",
                    flush=True,
                )
    write_receipt(arguments, "tridec-grid", processor(), arguments.peers, {"cells": records})
    sys.exit(not all(entry["agrees"] for record in records for entry in record["decoders"]))


if __name__ == "__main__":
    main()
