"""One side of against_release.py: a process that times one build of qbaton on one case.

Its argument is the job, as JSON. It first prints a line of JSON with a digest of every result
field. Then it makes a timed run for each line that it reads, and prints that run's line of JSON.
It must run on every release, so it uses only the public names that the first release had.
"""

import hashlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import qbaton

PACKED = {"bit_packed_shots": True, "bit_packed_predictions": True}
# Estimates and posteriors have an entry per error, so they are compared on the first shots only.
SHOTS_WITH_POSTERIORS = 256


def digest(*arrays: Any) -> str:
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(np.asarray(array).tobytes())
    return hasher.hexdigest()[:16]


class Batch:
    """Times one call, from packed shots in host memory to packed predictions in host memory."""

    def __init__(self, job: dict[str, Any], decoder: qbaton.Decoder) -> None:
        self.job, self.decoder, self.inputs = job, decoder, Path(job["inputs"])
        self.events = self.read_rows("events.b8", decoder.num_detectors)
        self.actual = self.read_rows("observables.b8", decoder.num_observables)

    def read_rows(self, name: str, bits: int) -> np.ndarray:
        return np.fromfile(self.inputs / name, np.uint8).reshape(-1, (bits + 7) // 8)

    def calls(self, events: np.ndarray) -> list[np.ndarray]:
        return [events]

    def field_digests(self) -> dict[str, str]:
        """Decodes in calls of the size that will be timed, which also warms the decoder up."""

        def digests(events: np.ndarray, **wanted: bool) -> dict[str, str]:
            decode = self.decoder.decode_detailed
            parts = [vars(decode(shots, **wanted, **PACKED)) for shots in self.calls(events)]
            fields = [field for field, array in parts[0].items() if array is not None]
            return {field: digest(*(part[field] for part in parts)) for field in fields}

        large_fields = digests(self.events[:SHOTS_WITH_POSTERIORS], errors=True, posteriors=True)
        return large_fields | digests(self.events)

    def timed_calls(self) -> tuple[np.ndarray, list[float]]:
        """Returns the predictions, and the seconds of each call."""
        predictions, seconds = [], []
        for shots in self.calls(self.events):
            start = time.perf_counter()
            rows = self.decoder.decode_batch(shots, **PACKED)
            seconds.append(time.perf_counter() - start)
            predictions.append(rows)
        return np.concatenate(predictions), seconds

    def timed_run(self) -> dict[str, Any]:
        predictions, seconds = self.timed_calls()
        failures = int((predictions != self.actual).any(axis=1).sum())
        run = {"seconds": sum(seconds), "failures": failures, "digest": digest(predictions)}
        if len(seconds) > 1:
            median, p99 = np.percentile(seconds, [50, 99])
            run |= {"median_call_seconds": median, "p99_call_seconds": p99}
        return run


class OneByOne(Batch):
    """Times a call from Python for each shot."""

    def __init__(self, job: dict[str, Any], decoder: qbaton.Decoder) -> None:
        super().__init__(job, decoder)
        # Release 0.1.0 has no such method, and readies itself during its first calls.
        if hasattr(decoder, "prepare"):
            decoder.prepare()

    def calls(self, events: np.ndarray) -> list[np.ndarray]:
        return np.split(events, len(events))


class OneByOneFromC(OneByOne):
    """Times a call from C for each shot, through this build's bench/call_times.c."""

    def timed_calls(self) -> tuple[np.ndarray, list[float]]:
        output = f"predictions-{os.getpid()}.b8"
        model, events, out = (self.inputs / name for name in ("model.dem", "events.b8", output))
        options = [str(word) for pair in self.job["options"].items() for word in pair]
        lines = subprocess.check_output([self.job["call_times"], model, events, "1", out, *options])
        return self.read_rows(output, self.decoder.num_observables), list(map(float, lines.split()))


class Count:
    """Times `count_failures`, which samples the model itself and returns only totals."""

    def __init__(self, job: dict[str, Any], decoder: qbaton.Decoder) -> None:
        self.shots, self.seed, self.decoder = job["shots"], job["seed"], decoder

    def field_digests(self) -> dict[str, str]:
        counts = self.decoder.count_failures(self.shots, seed=self.seed, max_failing_shots=1000)
        return {field: digest(value) for field, value in vars(counts).items()}

    def timed_run(self) -> dict[str, Any]:
        start = time.perf_counter()
        counts = self.decoder.count_failures(self.shots, seed=self.seed)
        seconds = time.perf_counter() - start
        totals = digest(counts.failures, counts.unconverged, counts.unconverged_failures)
        return {"seconds": seconds, "failures": counts.failures, "digest": totals}


ROUTES = {
    "batch": Batch,
    "one by one": OneByOne,
    "one by one from C": OneByOneFromC,
    "count": Count,
}


def main() -> None:
    job = json.loads(sys.argv[1])
    package = Path(qbaton.__file__).parent
    if not package.samefile(Path(job["folder"]) / "qbaton"):
        sys.exit(f"Python imported qbaton from {package}, and not from {job['folder']}")
    if job["options"]["backend"] == "cpu":
        # Both builds get the same core, since the cores of a shared machine differ in speed.
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    decoder = qbaton.from_dem((Path(job["inputs"]) / "model.dem").read_text(), **job["options"])
    route = ROUTES[job["route"]](job, decoder)
    description = {
        "version": qbaton.__version__,
        "library_digest": digest(next(package.glob("_native.*.so")).read_bytes()),
        "device": decoder.device_name,
        "kernel_shape": decoder.kernel_shape,
        "digests": route.field_digests(),
    }
    print(json.dumps(description), flush=True)
    for _ in sys.stdin:
        print(json.dumps(route.timed_run()), flush=True)


if __name__ == "__main__":
    main()
