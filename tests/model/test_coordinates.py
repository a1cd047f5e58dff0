"""Compares detector coordinates with stim's. A C program prints them, as they are not public."""

import json
import random
import subprocess

import pytest
import stim

from qbaton.circuits import memory_circuit
from support import ROOT


@pytest.fixture(scope="module")
def assert_as_in_stim(tmp_path_factory):
    program = tmp_path_factory.mktemp("coordinates") / "print_coordinates"
    sources = [ROOT / "tests/model/print_coordinates.c", *ROOT.glob("src/model/*.c")]
    sources += [ROOT / f"src/base/{name}.c" for name in ("error", "memory", "progress", "text")]
    flags = ["-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{ROOT}/src", "-pthread"]
    subprocess.run(["cc", *flags, *sources, "-lm", "-o", program], check=True)

    def compare(*texts):
        joined = "".join(f"{text}\0" for text in texts)
        printed = subprocess.check_output([program], input=joined, text=True)
        for text, line in zip(texts, printed.splitlines(), strict=True):
            expected = stim.DetectorErrorModel(text).get_detector_coordinates()
            assert dict(enumerate(json.loads(line, parse_int=float))) == expected, text

    return compare


@pytest.mark.parametrize(
    "task",
    [
        "repetition_code:memory",
        "surface_code:rotated_memory_x",
        "surface_code:unrotated_memory_z",
        "color_code:memory_xyz",
    ],
)
def test_stims_generated_circuits(assert_as_in_stim, task):
    circuit = stim.Circuit.generated(
        task, distance=5, rounds=40, after_clifford_depolarization=0.01
    )
    dem = circuit.detector_error_model()
    assert "repeat" in str(dem)
    assert_as_in_stim(str(dem), str(dem.flattened()))


def test_a_bicycle_codes_circuit(assert_as_in_stim):
    assert_as_in_stim(str(memory_circuit("bb72", 0.001, rounds=3).detector_error_model()))


EDGE_CASES = {
    "empty": "",
    "never declared": "error(0.1) D0 D3\ndetector(1) D1",
    "declared without coordinates": "shift_detectors(1, 2) 0\ndetector D0\ndetector(3) D1",
    "declared twice": "detector(1, 2) D0\ndetector(3, 4, 5) D0\ndetector(6) D1",
    "first declared without coordinates": "detector D0\ndetector(1) D0\ndetector(2) D1",
    "declared again after a shift": "detector(1) D2\nshift_detectors(5) 2\ndetector(2) D0",
    "out of order": "detector(1) D4\nshift_detectors(10) 1\ndetector(2) D0",
    "longer shift": "shift_detectors(1, 2, 3) 0\ndetector(10) D0\ndetector(10, 10, 10) D1",
    "shorter shift": "shift_detectors(1) 0\ndetector(10, 20, 30) D0",
    "empty arguments": "shift_detectors(,2) 0\ndetector() D0\ndetector(1,) D1",
    "shift after the last detector": "detector(1) D0\nshift_detectors(7) 1000",
    "loop that never runs": "repeat 0 {\ndetector(1) D0\nshift_detectors(5) 1\n}\ndetector(2) D0",
    "loop on one detector": "repeat 9 {\ndetector(1) D0\nshift_detectors(1) 0\n}\ndetector(0) D1",
    "passes overlap": "repeat 4 {\ndetector(1) D0\ndetector(2) D2\nshift_detectors(10) 1\n}",
    "rounding builds up": "repeat 1000 {\nshift_detectors(0.1) 0\n}\ndetector(0.3) D0",
    "many axes": f"shift_detectors({'1,' * 99}1) 0\ndetector({'2,' * 199}2) D0",
}


@pytest.mark.parametrize("name", EDGE_CASES)
def test_edge_cases(assert_as_in_stim, name):
    assert_as_in_stim(EDGE_CASES[name])


def random_block(rng, depth):
    lines = []
    for _ in range(rng.randrange(6)):
        values = rng.choices(["0", "1", "-2", "0.1", "1e17"], k=rng.randrange(4))
        arguments = f"({', '.join(values)})" if values else ""
        choices = [
            f"detector{arguments} D{rng.randrange(5)}",
            f"shift_detectors{arguments} {rng.randrange(3)}",
            f"error(0.1) D{rng.randrange(5)}",
        ]
        if depth and rng.random() < 0.3:
            lines.append(f"repeat {rng.randrange(4)} {{\n{random_block(rng, depth - 1)}\n}}")
        else:
            lines.append(rng.choice(choices))
    return "\n".join(lines)


def test_random_nested_models(assert_as_in_stim):
    rng = random.Random(1)
    assert_as_in_stim(*(random_block(rng, 3) for _ in range(2000)))
