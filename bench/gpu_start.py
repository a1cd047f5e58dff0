"""The time to make a decoder, with an empty cache and with a full one."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import circuit_named, parser, write_receipt

WORKLOADS = ["bb72_si1000_p0.003", "gross_xz_p0.003", "twogross_xz_p0.003", "gross_xyz_p0.003"]
WORKLOADS += ["surface_d25_p0.001"]

# This program runs in a new process. It first makes a decoder for a tiny model, which starts the
# driver, so that the driver's start is timed apart from the making of the real decoder.
TIMING_PROGRAM = """
import json, pathlib, sys, time, qbaton
dem, backend = pathlib.Path(sys.argv[1]).read_text(), sys.argv[2]
times = [time.perf_counter()]
other = qbaton.from_dem("error(0.1) D0 L0", backend=backend)
times.append(time.perf_counter())
decoder = qbaton.from_dem(dem, backend=backend)
times.append(time.perf_counter())
print(json.dumps([decoder.device_name, times[1] - times[0], times[2] - times[1]]))
"""


def time_start(path, backend):
    # NVIDIA's driver has a cache too, which its OpenCL needs to load a kernel without compiling.
    caches = {"QBATON_CACHE_DIR": str(path.parent), "CUDA_CACHE_PATH": str(path.parent / "nvidia")}
    environment = os.environ | caches
    command = [sys.executable, "-c", TIMING_PROGRAM, path, backend]
    return json.loads(subprocess.check_output(command, env=environment))


def main():
    arguments = parser(__doc__).parse_args()
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for name in WORKLOADS:
            path = Path(folder) / "model.dem"
            circuit_named(arguments, name).detector_error_model().to_file(path)
            for backend in "cuda", "opencl":
                (device, _, first), (_, driver, second) = (
                    time_start(path, backend) for _ in range(2)
                )
                seconds = {"driver": driver, "first_start": first, "second_start": second}
                runs.append({"workload": name, "backend": backend, "seconds": seconds})
                print(name, backend, *(f"{k} {v:.3f} s" for k, v in seconds.items()), flush=True)
    write_receipt(arguments, "start", device, [], {"runs": runs})


if __name__ == "__main__":
    main()
