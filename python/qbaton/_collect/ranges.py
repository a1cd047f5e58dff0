"""Ranges of consecutive shots, which are the units of work that `collect` gives to its workers."""

from __future__ import annotations

import functools
import queue
import threading
import time
import uuid
from collections.abc import Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field

from qbaton import _native
from qbaton._arrays import whole_number
from qbaton._decoder import Counts, Decoder
from qbaton._postselection import Postselection

# The length of the first range, and the largest factor by which one timing can lengthen a range.
FEWEST_SHOTS, _GROWTH = 256, 16
_KEPT_DECODERS = 4


class RangeSizer:
    """Chooses `shots`, the length of the next range, so that a range takes about `seconds`.

    Short ranges waste time, because most of a device is idle while a range's slowest shots finish.
    Long ranges delay saving and stopping.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds, self.shots = seconds, FEWEST_SHOTS

    def observe(self, shots: int, seconds: float) -> None:
        """Adjusts the length after a range of `shots` shots took `seconds`."""
        fitting = int(shots * self._seconds / max(seconds, self._seconds / _GROWTH))
        self.shots = max(fitting, self.shots if seconds < self._seconds else FEWEST_SHOTS)


@dataclass(frozen=True)
class Range:
    """All that a worker needs to decode a range. An executor may pickle it for another process."""

    model: str
    options: tuple[_native.Option, ...]
    seed: int
    first_shot: int
    shots: int
    run: uuid.UUID | None = None  # Names the call of `collect` that wants the range.
    # Dask takes calls with equal arguments for one call, and would cancel them together.
    ticket: uuid.UUID = field(default_factory=uuid.uuid4)
    postselection: Postselection = field(default_factory=Postselection)
    gap_curve: bool = False


class _Worker(threading.local):
    """A worker thread's state: the device option from `device_pool`, and its recent decoders."""

    def __init__(self) -> None:
        self.device: tuple[_native.Option, ...] = ()
        self.decoder = functools.lru_cache(_KEPT_DECODERS)(Decoder)


_WORKER = _Worker()
# The calls of `collect` in this process that have ended. Their ranges stop if they still run here.
ENDED_RUNS: set[uuid.UUID] = set()


def timed_count(
    decoder: Decoder, span: _native.ShotRange, postselection: Postselection, gap_curve: bool
) -> tuple[Counts, float]:
    start = time.perf_counter()
    return decoder._count(span, postselection, gap_curve), time.perf_counter() - start


def count_range(work: Range) -> tuple[Counts, float]:
    """Samples and decodes a range on a worker, and returns the counts and the seconds taken.

    Making a decoder can be slow, so each worker thread keeps its last few for later ranges.
    """
    if _WORKER.device and any(option[0] == "device" for option in work.options):
        raise ValueError("the option device and a device_pool (--devices) exclude each other")

    def stop_if_unwanted() -> None:
        if work.run in ENDED_RUNS:
            raise CancelledError

    _native.set_thread_check(stop_if_unwanted)
    try:
        decoder = _WORKER.decoder(work.model, work.options + _WORKER.device)
        decoder._watch.is_on = False  # `collect` warns, once for all of its workers.
        span = work.seed, work.first_shot, work.shots
        return timed_count(decoder, span, work.postselection, work.gap_curve)
    finally:
        _native.set_thread_check(None)


def forget_decoders() -> None:
    """Frees the decoders that the calling thread has kept, and so their memory on the device."""
    _WORKER.decoder.cache_clear()


def device_pool(devices: Iterable[int]) -> ThreadPoolExecutor:
    """An executor for `collect` with a thread for each of this machine's given devices."""
    unclaimed: queue.SimpleQueue[int] = queue.SimpleQueue()
    for device in devices:
        unclaimed.put(whole_number("a device", device))
    if unclaimed.empty():
        raise ValueError("device_pool needs at least one device")

    def claim() -> None:
        _WORKER.device = (("device", str(unclaimed.get())),)

    return ThreadPoolExecutor(unclaimed.qsize(), "qbaton-device", claim)
