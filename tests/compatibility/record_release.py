"""Writes tests/data/release-0.1.0 with the first release's own build. See tests/data/README.md."""

import argparse
import csv
import json
import lzma
import pickle
import shutil
import tempfile
from pathlib import Path

import release_cases as cases
import stim
from public_names import COMMANDS, flags_of, public_names
from release_cases import RELEASE

from qbaton.circuits import tridec_circuit
from qbaton.validation import model_fingerprint
from same_bits import small_matrices

# Errors that are impossible, certain, likely, equal, decomposed and undetectable, with coordinates,
# a loop, and a last detector that no error flips.
AWKWARD = """error(0.7) D0 D1 L0
error(0.5) D2
error(0.02) D1 ^ D3 D1 L1
error(0.3) D3 L1
error(1) D4
error(0) D5 D0
error(0) D3 L1
error(0.25) L0
error(0.999) L1 L2
error(0.1) D0 D5 D5
detector(1, 2.5) D0
repeat 4 {
    error(0.2) D0 D2 D3
    error(0.125) D1 D2 L2
    error(0) D1 D3
    error(0.15) D1 D4 D5
    shift_detectors(0, 1) 2
    detector(0, 0) D0
}
detector D4
"""


def generated(name, p, decompose):
    noise = {"after_clifford_depolarization": p, "before_measure_flip_probability": p}
    circuit = stim.Circuit.generated(name, distance=3, rounds=3, **noise)
    return str(circuit.detector_error_model(decompose_errors=decompose))


def write_models():
    models = {
        "awkward": AWKWARD,
        "surface": generated("surface_code:rotated_memory_z", 0.025, decompose=True),
        "color": generated("color_code:memory_xyz", 0.02, decompose=False),
        "matrices": [(array + 0).tolist() for array in small_matrices()[:3]],
        "bb72": str(tridec_circuit(0.005).detector_error_model()),
    }
    (RELEASE / "models.json.xz").write_bytes(lzma.compress(json.dumps(models).encode()))


def write_json(name, entries):
    """Writes an entry per line, which keeps the file short and its differences readable."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    (RELEASE / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_answers():
    rows = [
        dict(zip(["model", "options", "precision"], case, strict=True))
        | cases.answers_of(cases.make_decoder(*case, "reference"), case[0])
        for case in cases.CASES
    ]
    with (RELEASE / "answers.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_stored_forms(scratch):
    decoders = {
        case: pickle.dumps(cases.make_decoder(*case, "cpu")) for case in cases.PICKLED_CASES
    }
    (RELEASE / "decoders.pickle.xz").write_bytes(lzma.compress(pickle.dumps(decoders)))

    (RELEASE / "collect.csv").unlink(missing_ok=True)
    cases.collect_totals(RELEASE / "collect.csv", 300)
    resumed = shutil.copy(RELEASE / "collect.csv", scratch)
    write_json("resumed_totals", cases.collect_totals(resumed, 1000))
    write_json("ids", {repr(options): cases.saved_name(options) for options in cases.NAMED_OPTIONS})

    texts = {name: text for name, text in cases.models().items() if isinstance(text, str)}
    dems = {name: stim.DetectorErrorModel(text) for name, text in texts.items()}
    write_json("fingerprints", {name: model_fingerprint(dem) for name, dem in dems.items()})


def write_interfaces(prefix, scratch):
    write_json("python_names", public_names())
    write_json("flags", {command: flags_of(command) for command in COMMANDS})
    outcomes = {
        line: cases.outcome_of(line, Path(tempfile.mkdtemp(dir=scratch)))
        for line in cases.COMMAND_LINES
    }
    write_json("command_lines", outcomes)
    shutil.copy(prefix / "include" / "qbaton.h", RELEASE)
    lines = cases.c_program_output(RELEASE, prefix / "lib", scratch)
    (RELEASE / "c_program.txt").write_text("\n".join(lines) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where the release's C library is installed")
    prefix = parser.parse_args().prefix.resolve()
    RELEASE.mkdir(exist_ok=True)
    # Another version of stim or NumPy would make other models, so existing ones are kept.
    if not (RELEASE / "models.json.xz").exists():
        write_models()
    write_answers()
    with tempfile.TemporaryDirectory() as scratch:
        write_stored_forms(Path(scratch))
        write_interfaces(prefix, Path(scratch))


if __name__ == "__main__":
    main()
