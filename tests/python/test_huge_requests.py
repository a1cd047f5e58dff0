"""A few characters can ask for more than any memory holds. Such a request is refused at once."""

import subprocess
import sys

import pytest

# Each request runs in a child with little memory, so that one that is not refused harms nothing.
PRELUDE = """
import resource, scipy.sparse, stim
from qbaton import adapters, tridec, validation
from qbaton.circuits import *
from qbaton.tridec.dem import extract
Dem = stim.DetectorErrorModel
loop = Dem("repeat 1000000000 {\\n error(0.1) D0\\n}")
long = stim.Circuit("REPEAT 1000000000 {\\n X_ERROR(0.1) 0\\n MR 0\\n DETECTOR rec[-1]\\n}")
short = tridec_circuit(0.001, rounds=1)
ours = [adapters.make_qbaton(short.detector_error_model(), backend="cpu")]
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
"""
UNROLLED = "ValueError: the model has more than 134217728 instructions"


@pytest.mark.parametrize(
    ("request_", "refusal"),
    [
        (
            "memory_circuit('bb72', 0.001, rounds=10**9)",
            "ValueError: rounds must be at most 155344",
        ),
        ("tridec_circuit(0.001, rounds=10**9)", "ValueError: rounds must be at most 310689"),
        (
            "memory_circuit(BivariateBicycleCode(100, 100, '1+x', '1+y', distance=10**4), 0.001)",
            "ValueError: rounds must be at most 838",
        ),
        ("adapters.matrices(loop)", UNROLLED),
        ("validation.model_fingerprint(loop)", UNROLLED),
        ("tridec.from_dem(Dem('repeat 4294967296 {\\n' * 2 + '}\\n' * 2))", UNROLLED),
        ("validation.run_matched(long, ours, 10, 1)", UNROLLED),
        ("extract(Dem('error(0.1) D2000000000'))", "ValueError: the matrix has 2000000001 rows"),
        (
            "tridec.from_matrices(scipy.sparse.coo_array((2 * 10**9, 1)), [0.1])",
            "ValueError: the matrix has 2000000000 rows",
        ),
        ("validation.run_matched(short, ours, 10**15, 1)", "Unable to allocate"),
        ("validation.gap_to_mle_bootstrap([1], [1], n_boot=10**15)", "Unable to allocate"),
    ],
)
def test_a_huge_request_is_refused(request_, refusal):
    child = subprocess.run(
        [sys.executable, "-c", PRELUDE + request_], capture_output=True, text=True
    )
    assert child.returncode == 1
    assert refusal in child.stderr.splitlines()[-1]
