"""Without a GPU: the real compiler on the real kernels, and drivers that fail or have limits."""

import ctypes
import importlib.util
import re
import shutil
import subprocess

import pytest

from support import PRECISIONS, PROGRAM, REP3, ROOT, bb72, run_program, sample

CAPABILITIES = [70, 75, 80, 86, 89, 90, 100, 120]
EM_CUDA = 190


@pytest.fixture
def real_nvrtc(simulator_environment):
    """NVIDIA's wheel, which the program must find by itself."""
    if not (importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.cuda_nvrtc")):
        pytest.skip("needs the `cuda` extra")
    del simulator_environment["QBATON_NVRTC"]
    return simulator_environment | {"SIMULATOR_DRIVER_VERSION": "12080"}


@pytest.mark.parametrize("tiled", [0, 1])
@pytest.mark.parametrize(
    ("capability", "precision"),
    [(c, p) for c in CAPABILITIES for p in PRECISIONS if p == "fixed" or c in (75, 90)],
)
def test_kernels_compile(real_nvrtc, tmp_path, capability, precision, tiled):
    # An error of high degree and a changing scale bring in the rest of the kernel's code.
    wide = "".join(f"error(0.01) {' '.join(f'D{k}' for k in range(n))}\n" for n in (14, 17))
    (tmp_path / "model.dem").write_text(f"{bb72()}\n{wide}")
    flags = ["--backend=cuda", "--alpha=0", f"--precision={precision}"]
    environment = real_nvrtc | {
        "SIMULATOR_CAPABILITY": str(capability),
        "QBATON_KERNEL_SHAPE": f"tiled={tiled}",
    }
    result = run_program("predict", "--dem", tmp_path / "model.dem", *flags, env=environment)
    # The simulator takes the machine code, but cannot run its known-answer test.
    assert b"cuLaunchKernel failed" in result.stderr, result.stderr
    assert (tmp_path / "kernel.cubin").read_bytes()[18] == EM_CUDA


@pytest.mark.parametrize(
    ("capability", "shape"),
    [
        (75, "slices=2"),
        (89, "slices=2"),
        (75, "held_edges=9"),
        (90, "held_edges=9,blocks=2"),
        (120, "blocks=3"),
    ],
)
def test_the_resident_kernels_other_forms_compile(real_nvrtc, tmp_path, capability, shape):
    (tmp_path / "model.dem").write_text(str(bb72()))
    environment = real_nvrtc | {
        "SIMULATOR_CAPABILITY": str(capability),
        "QBATON_KERNEL_SHAPE": shape,
    }
    result = run_program(
        "predict", "--dem", tmp_path / "model.dem", "--backend=cuda", env=environment
    )
    assert b"cuLaunchKernel failed" in result.stderr, result.stderr


@pytest.mark.parametrize("tiled", [0, 1])
@pytest.mark.parametrize("precision", PRECISIONS)
def test_kernels_for_shots_with_their_own_priors_compile(real_nvrtc, tmp_path, precision, tiled):
    (tmp_path / "model.dem").write_text(f"{bb72()}\nerror[qbaton-herald=0.5](0.1) D999 D0")
    flags = ["--dem", tmp_path / "model.dem", "--backend=cuda", f"--precision={precision}"]
    result = run_program(
        "predict", *flags, env=real_nvrtc | {"QBATON_KERNEL_SHAPE": f"tiled={tiled}"}
    )
    assert b"cuLaunchKernel failed" in result.stderr, result.stderr


def kernel_text(name, seen):
    """Joins a file of src/ with those that it includes, as cmake/embed.cmake does."""
    if name in seen or name == "base/portable.h":
        return ""
    seen.add(name)
    text = (ROOT / "src" / name).read_text()
    return re.sub(r'#include "(.*)"', lambda found: kernel_text(found[1], seen), text)


@pytest.mark.usefixtures("real_nvrtc")
@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("src/*/*_operation.h")), ids=lambda path: path.stem
)
def test_operations_compile(path):
    """The simulator's compiler has its own prelude, so it misses a clash with the real one."""
    name, seen = path.stem.removesuffix("_operation"), set()
    defines = {"SCALAR_BITS": 32, "THREADS": 128, "BLOCKS": 1, "GROUPS_PER_UNIT": 1}
    defines |= {"ITEM_FUNCTION": f"qb_{name}_item", "ITEM_NUMBERS": f"qb_{name}_numbers"}
    prelude = "prelude_cuda", "arithmetic_ptx", "memory_ptx", "blocks_cuda"
    files = [f"device/kernels/{part}.h" for part in prelude]
    files += [f"{path.parent.name}/{path.name}", "device/kernels/each_item.cl"]
    text = "".join(f"#define {k} {v}\n" for k, v in defines.items())
    text += "".join(kernel_text(file, seen) for file in files)
    (wheel,) = importlib.util.find_spec("nvidia.cuda_nvrtc").submodule_search_locations
    nvrtc, program = ctypes.CDLL(f"{wheel}/lib/libnvrtc.so.12"), ctypes.c_void_p()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), text.encode(), None, 0, None, None) == 0
    status = nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=sm_90"))
    log = ctypes.create_string_buffer(1 << 20)
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == 0, log.value.decode()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"QBATON_NVRTC": "missing.so"}, "QBATON_NVRTC: missing.so"),
        ({"SIMULATOR_DRIVER_VERSION": "11080"}, "install one for CUDA 12 or later"),
        ({"SIMULATOR_INIT_RESULT": "803"}, "cuInit failed"),
        ({"SIMULATOR_CAPABILITY": "61"}, "compute capability 6.1 is too old for the kernels"),
        ({"SIMULATOR_CAPABILITY": "70"}, "7.0 is too old for NVRTC 13.0: install qbaton's `cuda`"),
        ({"SIMULATOR_LARGEST_ALLOCATION": "1000"}, "out of memory for the model and its num_sets"),
        ({"SIMULATOR_IS_FULL": "1"}, "out of memory: stop other programs that use the GPU"),
        ({"SIMULATOR_CRASHES": "1"}, "cuLaunchKernel failed"),
        ({"SIMULATOR_DOES_NOTHING": "1"}, "the kernel makes no progress"),
        ({"SIMULATOR_DOES_NOTHING": "1", "QBATON_KERNEL_SHAPE": "tiled=1"}, "no progress"),
        ({"SIMULATOR_WRONG_ANSWERS": "1"}, "failed a known-answer test: the result `weight` is"),
        (
            {"QBATON_KERNEL_SHAPE": "blocks=9", "SIMULATOR_LARGEST_CLUSTER": "8"},
            "clusters of 9 blocks",
        ),
        ({"QBATON_KERNEL_SHAPE": "blocks=2", "QBATON_CUDA_ARCH": "80"}, "'blocks=2' is unknown"),
        ({"QBATON_KERNEL_SHAPE": "threads=7"}, "'threads=7' is unknown or out of range"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_cuda_is_refused_and_auto_falls_back(simulator_environment, tmp_path, fault, cause):
    (tmp_path / "rep3.dem").write_text(REP3)
    command = ["predict", "--dem", tmp_path / "rep3.dem"]
    more = {"stdin": b"10\n", "env": simulator_environment | fault}
    named, automatic = (
        run_program(*command, "--backend=cuda", **more),
        run_program(*command, **more),
    )
    assert (named.returncode, named.stdout) == (1, b"")
    assert (automatic.returncode, automatic.stdout) == (0, b"1\n")
    assert cause in named.stderr.decode()
    assert cause in automatic.stderr.decode()


def test_a_driver_with_no_gpu_is_no_cause_for_a_warning(simulator_environment, tmp_path):
    (tmp_path / "rep3.dem").write_text(REP3)
    environment = simulator_environment | {"SIMULATOR_INIT_RESULT": "100"}
    result = run_program("predict", "--dem", tmp_path / "rep3.dem", stdin=b"10\n", env=environment)
    assert (result.stdout, result.stderr) == (b"1\n", b"")


def test_missing_nvrtc_says_what_to_install(simulator_environment, tmp_path):
    del simulator_environment["QBATON_NVRTC"]
    # A copy of the program does not lie beside NVIDIA's wheel.
    program = shutil.copy(PROGRAM, tmp_path)
    environment = simulator_environment | {"SIMULATOR_DRIVER_VERSION": "12000"}
    result = subprocess.run([program, "info"], env=environment, capture_output=True)
    if b"backend cuda, device 0" in result.stdout:
        pytest.skip("this machine has a CUDA 12 toolkit")
    assert b"install qbaton's `cuda` extra or a CUDA toolkit" in result.stdout


@pytest.mark.parametrize(
    ("card", "version"),
    [
        ({"SIMULATOR_CAPABILITY": "70"}, 12),
        ({"SIMULATOR_CAPABILITY": "75"}, 13),
        ({"SIMULATOR_CAPABILITY": "90", "QBATON_CUDA_ARCH": "70"}, 12),
    ],
)
def test_the_newest_nvrtc_that_knows_the_card(simulator_environment, tmp_path, card, version):
    # Both stand-ins go beside the simulated driver, which is on the library path.
    shutil.copy(simulator_environment.pop("QBATON_NVRTC"), tmp_path / "libnvrtc.so.13")
    older = ["-DCUDA_12", ROOT / "tests/simulator/nvrtc.c", "-o", tmp_path / "libnvrtc.so.12"]
    subprocess.run(["cc", "-shared", "-fPIC", *older], check=True)
    (tmp_path / "rep3.dem").write_text(REP3)
    environment = simulator_environment | card
    command = ["predict", "--dem", tmp_path / "rep3.dem", "--backend=cuda"]
    result = run_program(*command, stdin=b"10\n", env=environment)
    assert result.stdout == b"1\n", result.stderr
    assert f"NVRTC {version}.0" in run_program("info", env=environment).stdout.decode()


def test_device_is_used_or_refused(simulator_environment):
    environment = simulator_environment | {"SIMULATOR_DEVICES": "2"}
    second = run_program("info", "--device=1", env=environment)
    assert b"backend cuda, device 1: Simulated GPU 1" in second.stdout
    assert b"decode on backend cuda: Simulated GPU 1" in second.stdout
    for flags in ["--device=2"], ["--device=1", "--backend=cpu"]:
        refused = run_program("info", *flags, env=environment)
        assert refused.returncode == 1
        assert b"there is no device" in refused.stderr


class Bb72:
    """Runs the program on a few shots, on the simulator and on the CPU."""

    def __init__(self, folder, environment, shots):
        self.environment = environment | {"SIMULATOR_LOG_LAUNCHES": "1"}
        (folder / "model.dem").write_text(str(bb72()))
        self.command = ["predict", "--dem", folder / "model.dem"]
        self.shots = "".join(
            "".join(map(str, row.astype(int))) + "\n" for row in sample(bb72(), shots)[0]
        ).encode()

    def launches(self, *flags, **variables):
        """The groups of each launch, once the kernel is in the cache."""
        command = [*self.command, *flags]
        expected = run_program(*command, "--backend=cpu", stdin=self.shots).stdout
        for stdin in b"", self.shots:
            result = run_program(
                *command, "--backend=cuda", stdin=stdin, env=self.environment | variables
            )
            assert result.returncode == 0, result.stderr
        assert result.stdout == expected
        return [int(groups) for groups in re.findall(rb"launch of (\d+)", result.stderr)]


@pytest.mark.parametrize("tiled", [0, 1])
def test_a_chunk_is_one_launch_unless_a_watchdog_forbids(simulator_environment, tmp_path, tiled):
    program = Bb72(tmp_path, simulator_environment, 12)
    flags = ["--algorithm=bp", "--early_exit=false", "--max_iter=100"]
    shape = f"tiled={tiled},blocks=1,threads=32,groups_per_unit=16"
    assert program.launches(*flags, QBATON_KERNEL_SHAPE=shape) == [3]
    assert len(program.launches(*flags, QBATON_KERNEL_SHAPE=shape, SIMULATOR_WATCHDOG="1")) > 1


def test_little_memory_means_fewer_groups_and_shorter_chunks(simulator_environment, tmp_path):
    (tmp_path / "model.dem").write_text(REP3)
    command = ["predict", "--dem", tmp_path / "model.dem", "--backend=cuda", "--algorithm=bp"]
    environment = simulator_environment | {
        "SIMULATOR_LARGEST_ALLOCATION": "4096",
        "SIMULATOR_LOG_LAUNCHES": "1",
        "QBATON_KERNEL_SHAPE": "tiled=1,threads=32",
    }
    run_program(*command, env=environment)  # This takes the known-answer test.
    result = run_program(*command, stdin=b"10\n01\n" * 300, env=environment)
    assert result.stdout == b"1\n0\n" * 300, result.stderr
    # 4,096 bytes hold the records of 128 shots.
    assert result.stderr.count(b"launch of 1 groups") == result.stderr.count(b"launch") >= 600 / 128


def test_groups_shrink_until_the_device_takes_them(simulator_environment, tmp_path):
    assert Bb72(tmp_path, simulator_environment, 4).launches(SIMULATOR_LARGEST_BLOCK="64")
