"""The program's time and memory on models past the limits, on large models and on a long stream.

Needs Linux and GNU time.
"""

import resource
import statistics
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np

import qbaton
from harness import PACKED, circuit_named, load, parser, processor, write_receipt

PROGRAM = f"{sysconfig.get_path('scripts')}/qbaton"
ADDRESS_SPACE_BYTES = 10**9
REPEATS = 5
STREAM_WORKLOAD, STREAM_BLOCK_SHOTS, STREAM_SAMPLED_SHOTS = "gross_xz_p0.001", 100_000, 100


def nested(depth, repetitions, body):
    return f"repeat {repetitions} {{\n" * depth + body + "\n}" * depth + "\n"


# Each entry has a model's text, and whether the program must refuse it as past a limit.
LOOPS = {
    "10^9 errors": (nested(3, 1000, "error(0.1) D0 D1\nshift_detectors 1"), True),
    "2^64 errors": (nested(2, 2**32, "error(0.1) D0"), True),
    "10^9 detectors": (nested(3, 1000, "detector D0\nshift_detectors 1"), True),
    "5.8 * 10^8 targets": (nested(2, 8000, "error(0.1)" + " D0" * 9), True),
    "100,000 levels": (nested(100_000, 1, ""), True),
    "10^162 empty passes": (nested(9, 10**18, ""), False),
    "10^162 passes that only shift": (nested(9, 10**18, "shift_detectors 1"), False),
}


def cap_address_space():
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE_BYTES, ADDRESS_SPACE_BYTES))


def run_program(folder, *flags, blocks=(), **more):
    """Pipes the blocks to the program. Returns its exit code, messages, seconds and peak bytes.

    Linux starts a child's peak memory at its parent's size, so the program runs under GNU time,
    which is small, and not directly under Python.
    """
    command = ["time", "--quiet", "--format=%M", "--output=peak", PROGRAM, *flags]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, **pipes, **more) as process:
        for block in blocks:
            process.stdin.write(block)
        messages = process.communicate()[1].decode().strip()
    seconds = time.perf_counter() - start
    return process.returncode, messages, seconds, int((folder / "peak").read_text()) << 10


def time_reading(folder, name, text, refused=False, **more):
    """Times `predict` with no shots: it starts, reads the model and makes a reference decoder."""
    (folder / "model.dem").write_text(text)
    flags = ["predict", "--dem=model.dem", "--backend=reference"]
    codes, messages, seconds, peaks = zip(
        *(run_program(folder, *flags, **more) for _ in range(REPEATS)), strict=True
    )
    assert set(codes) == {int(refused)}, messages
    assert ("limit" in messages[0]) == refused, messages
    median = statistics.median(seconds)
    print(f"{name:32} {median:8.3f} s {max(peaks) / 1e6:7.1f} MB  {messages[0]}", flush=True)
    record = {"model": name, "text_bytes": len(text), "message": messages[0]}
    return record | {"seconds": seconds, "peak_bytes": max(peaks)}


def measure_reading(arguments, folder):
    """Times a model and ten copies of it. Each copy has its own detectors, so no errors merge."""
    dem = circuit_named(arguments, "gross_xyz_p0.003").detector_error_model().flattened()
    copy = f"{dem}\nshift_detectors {dem.num_detectors}\n"
    models = [("1x", 1, copy), ("10x", 10, copy * 10), ("10x as a loop", 10, nested(1, 10, copy))]
    return [
        time_reading(folder, f"gross_xyz_p0.003, {name}", text)
        | {"errors": copies * dem.num_errors}
        for name, copies, text in models
    ]


def measure_stream(arguments, folder):
    """Pipes gigabytes of shots to the program, and checks every prediction.

    Nearly all the shots are empty, so that the run takes only minutes.
    """
    workload = load(arguments, STREAM_WORKLOAD, STREAM_SAMPLED_SHOTS)
    workload.dem.to_file(folder / "model.dem")
    block = np.zeros((STREAM_BLOCK_SHOTS, workload.events.shape[1]), np.uint8)
    block[:: STREAM_BLOCK_SHOTS // STREAM_SAMPLED_SHOTS] = workload.events
    options = {"backend": "cpu", "stop_nconv": 1}
    decoder = qbaton.from_dem(workload.dem, **options)
    expected = decoder.decode_batch(block, **PACKED).tobytes()
    flags = ["predict", "--dem=model.dem", "--in_format=b8", "--out=out", "--out_format=b8"]
    flags += [f"--{name}={value}" for name, value in options.items()]
    runs = []
    for gigabytes in arguments.gigabytes / 10, arguments.gigabytes:
        count = int(np.ceil(gigabytes * 1e9 / block.nbytes))
        code, messages, seconds, peak = run_program(
            folder, *flags, blocks=[block.tobytes()] * count
        )
        assert code == 0, messages
        assert (folder / "out").read_bytes() == expected * count
        print(f"{gigabytes:g} GB of shots {seconds:8.1f} s {peak / 1e6:7.1f} MB", flush=True)
        runs.append({"stream_bytes": count * block.nbytes, "shots": count * len(block)})
        runs[-1] |= {"seconds": [seconds], "peak_bytes": peak}
    share = STREAM_SAMPLED_SHOTS / STREAM_BLOCK_SHOTS
    details = {"options": options, "device": decoder.device_name, "share_of_sampled_shots": share}
    return workload.describe() | details | {"runs": runs}


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--gigabytes", type=float, default=10, help="the stream's length")
    arguments = command_line.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        loops = [
            time_reading(folder, name, *case, preexec_fn=cap_address_space)
            for name, case in LOOPS.items()
        ]
        content = {"address_space_bytes": ADDRESS_SPACE_BYTES, "loops": loops}
        content["reading"] = measure_reading(arguments, folder)
        content["stream"] = measure_stream(arguments, folder)
    write_receipt(arguments, "input-scaling", processor(), [], content)


if __name__ == "__main__":
    main()
