"""Which shots are discarded, and the curve of failures against the share that is."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qbaton import _native
from qbaton._arrays import packed_bytes

# The least gap of each bin, as QB_GAP_BINS in qbaton.h describes.
_BIN_GAPS = np.arange(_native.GAP_BINS, dtype=np.float64) / 2


class Postselection(NamedTuple):
    """The rules for discarding a shot. A mask is packed, and is None if it is empty."""

    detectors: bytes | None = None
    observables: bytes | None = None
    min_gap: float = 0


def checked_min_gap(value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"min_gap must be a number, not {value!r}")
    if not float(value) >= 0:
        raise ValueError(f"min_gap must be 0 or more, not {value}")
    return float(value)


def checked_mask(name: str, mask: Any, bits: int) -> bytes | None:
    """Takes a mask as sinter does, as packed bytes."""
    if mask is None:
        return None
    array = np.asarray(mask)
    if array.dtype != np.uint8 or array.shape != (packed_bytes(bits),):
        raise ValueError(
            f"{name} must be {packed_bytes(bits)} bytes of uint8, as from numpy.packbits(flags, "
            f"bitorder='little'), not {array.dtype} of shape {array.shape}"
        )
    flags = np.unpackbits(array, count=bits, bitorder="little")
    return np.packbits(flags, bitorder="little").tobytes() if flags.any() else None


def postselection_of(task: Any, detectors: int, observables: int, min_gap: float) -> Postselection:
    """The rules for a task, which has masks only if it is a `sinter.Task`."""
    sizes = {"postselection_mask": detectors, "postselected_observables_mask": observables}
    first, second = (checked_mask(k, getattr(task, k, None), bits) for k, bits in sizes.items())
    return Postselection(first, second, min_gap)


def gap_counts(shots: Sequence[int], failures: Sequence[int]) -> dict[str, int]:
    """Names each bin's numbers, for sinter's custom counts."""
    counts = {f"gap_{gap:g}": count for gap, count in zip(_BIN_GAPS, shots, strict=True)}
    return counts | {f"gap_{gap:g}_errors": n for gap, n in zip(_BIN_GAPS, failures, strict=True)}


@dataclass(frozen=True, eq=False, kw_only=True)
class DiscardCurve:
    """What `discard_curve` returns: arrays with an entry for each threshold that keeps a shot."""

    min_gap: NDArray[np.float64]
    """Shots with a smaller gap are discarded."""
    discarded: NDArray[np.float64]
    """The share of all shots that is then discarded, for any reason."""
    kept: NDArray[np.int64]
    errors: NDArray[np.int64]
    """The failures among the kept shots. Their rate is `errors / kept`."""


def discard_curve(stats: Any) -> DiscardCurve:
    """Failures against the share discarded, from a run with `gap_curve=True`.

    `stats` is a `sinter.TaskStats`, or the `Counts` of `Decoder.count_failures`.

    >>> import qbaton
    >>> decoder = qbaton.from_dem("error(0.1) D0 L0\\nerror(0.2) D0", preset="auto")
    >>> curve = discard_curve(decoder.count_failures(1000, seed=1, gap_curve=True))
    >>> bool(curve.discarded[0] == 0 and curve.errors[-1] < curve.errors[0])
    True
    """
    if getattr(stats, "gap_shots", None):
        counts: Mapping[str, int] = gap_counts(stats.gap_shots, stats.gap_failures)
    else:
        counts = getattr(stats, "custom_counts", {})
    shots, errors = (
        np.array([counts.get(f"gap_{gap:g}{suffix}", 0) for gap in _BIN_GAPS], np.int64)
        for suffix in ("", "_errors")
    )
    if not shots.any():
        raise ValueError("these statistics have no gaps of kept shots: run with gap_curve=True")
    kept, kept_errors = (np.cumsum(each[::-1])[::-1] for each in (shots, errors))
    share_kept = kept / kept[0] * (1 - stats.discards / stats.shots)
    used = shots > 0
    return DiscardCurve(
        min_gap=_BIN_GAPS[used],
        discarded=1 - share_kept[used],
        kept=kept[used],
        errors=kept_errors[used],
    )
