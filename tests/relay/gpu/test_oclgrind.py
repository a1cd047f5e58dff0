"""The kernels under Oclgrind, which finds races, bad accesses and divergent barriers."""

import os
import shutil

import numpy as np
import pytest

from same_bits import small_matrices
from support import REP3, ROOT, run_program

pytestmark = pytest.mark.gpu

APPLE = ["--local-mem-size", "32768", "--max-wgsize", "256"]
SHAPES = {
    "resident": "threads=32,launch_iterations=6",
    "tiled": "tiled=1,threads=32,tile_kib=1,piece_quads=2,launch_iterations=6",
}
BRIEF = ["--num_sets=2", "--pre_iter=3", "--set_max_iter=2", "--stop_nconv=2"]


@pytest.fixture(autouse=True)
def _oclgrind(request):
    if not shutil.which("oclgrind"):
        stop = pytest.fail if request.config.getoption("--gpu") == "simulated" else pytest.skip
        stop("needs Oclgrind")


def small_model():
    checks, priors, observables, shots = small_matrices()
    names = [f"D{k}" for k in range(len(checks))] + [f"L{k}" for k in range(len(observables))]
    columns = np.vstack([checks, observables]).T.astype(bool)
    lines = [
        f"error({p}) {' '.join(np.array(names)[c])}" for p, c in zip(priors, columns, strict=True)
    ]
    return "\n".join([*lines, f"detector D{len(checks) - 1}"]), shots[:7]


def findings(folder, dem, shots, flags, oclgrind_flags=(), **variables):
    """Oclgrind's log, and whether the predictions were right. The library's own known-answer test
    runs too, and compares every result."""
    (folder / "model.dem").write_text(dem)
    command = ["predict", "--dem", folder / "model.dem", *flags]
    stdin = "".join("".join(map(str, map(int, row))) + "\n" for row in shots).encode()
    log = folder / "log"
    wrapper = ["oclgrind", "--data-races", "--uniform-writes", "--check-api", "--log", log]
    wrapper += ["--compute-units", "2", "--num-threads", "1", *oclgrind_flags]
    environment = os.environ | {"QBATON_CACHE_DIR": ""} | variables
    result = run_program(
        *command, "--backend=opencl", stdin=stdin, env=environment, wrapper=wrapper
    )
    expected = run_program(*command, "--backend=reference", stdin=stdin).stdout
    return log.read_text(), result.stdout == expected or result.stderr.decode()


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_clean(tmp_path, precision, shape):
    flags = [*BRIEF, "--alpha=0", f"--precision={precision}", "--min_nconv=2", "--preset=fast"]
    assert findings(tmp_path, *small_model(), flags, QBATON_KERNEL_SHAPE=shape) == ("", True)


@pytest.mark.parametrize("way", ["held_edges=64,piece_quads=2", "slices=3"])
def test_clean_with_held_edges_or_slices(tmp_path, way):
    shape = f"{SHAPES['resident']},{way}"
    assert findings(tmp_path, *small_model(), BRIEF, QBATON_KERNEL_SHAPE=shape) == ("", True)


@pytest.mark.parametrize(("length", "tiled"), [(1500, 0), (2600, 1)], ids=SHAPES)
def test_clean_within_apples_limits(tmp_path, length, tiled):
    """With the planner's own choices, on chains that only just fit on chip and that do not."""
    dem = f"error(0.1) D0 L0\nrepeat {length} {{\nerror(0.01) D0 D1\nshift_detectors 1\n}}"
    shots = np.random.default_rng(0).random((1, length + 1)) < 0.002
    flags = ["--algorithm=bp", "--max_iter=2"]
    assert findings(tmp_path, dem, shots, flags, APPLE) == ("", True)
    info = ["info", "--dem", tmp_path / "model.dem", "--backend=opencl", *flags]
    output = run_program(*info, wrapper=["oclgrind", *APPLE]).stdout.decode()
    assert f"kernel shape: tiled={tiled}" in output


@pytest.mark.parametrize("kernel", SHAPES)
def test_a_missing_barrier_is_flagged(tmp_path, kernel):
    """That between the checks' messages and the variables that read them."""
    name = "resident/whole_rows.cl" if kernel == "resident" else "tiled/main.cl"
    lines = (ROOT / "src/relay/gpu/kernels" / name).read_text().splitlines()
    line = next(k for k, text in enumerate(lines) if "update_variables(" in text)
    assert "barrier()" in lines[line - 1]
    header = tmp_path / "without.h"
    header.write_text(f"#define barrier(flags) (__LINE__ == {line} ? (void)0 : barrier(flags))\n")
    log, _ = findings(
        tmp_path,
        REP3,
        [],
        ["--algorithm=bp", "--max_iter=1"],
        ["--max-errors", "5", "--build-options", f"-include {header}"],
        QBATON_KERNEL_SHAPE=SHAPES[kernel],
    )
    assert "data race at local memory" in log
