"""Statistics on two decoders' failures on the same shots."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbaton._arrays import int_if_whole, integer


def per_shot_fails(pred: ArrayLike, obs: ArrayLike) -> NDArray[np.bool_]:
    """Tells which shots have a wrong prediction. With one observable, either array may be 1-D."""
    predicted, actual = (
        array[:, None] if array.ndim == 1 else array
        for array in (np.asarray(pred, bool), np.asarray(obs, bool))
    )
    if predicted.shape != actual.shape or actual.ndim != 2:
        raise ValueError(
            f"the predictions have shape {predicted.shape}, but the observables {actual.shape}"
        )
    return np.asarray((predicted != actual).any(axis=1))


def _masks(first: ArrayLike, second: ArrayLike) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    a, b = np.asarray(first, bool), np.asarray(second, bool)
    if a.shape != b.shape:
        raise ValueError(f"the masks must have one shape, not {a.shape} and {b.shape}")
    return a, b


def _failure_ratio(a: NDArray[np.bool_], b: NDArray[np.bool_]) -> float:
    above, below = int(np.count_nonzero(a)), int(np.count_nonzero(b))
    return above / below if below else math.inf if above else 1.0


def gap_to_mle_bootstrap(
    decoder_fail_mask: ArrayLike, anchor_fail_mask: ArrayLike, n_boot: int = 10_000, seed: int = 0
) -> dict[str, float]:
    """Compares a decoder's failures with those of an anchor, a reference decoder on the same shots.

    Returns `ratio`, the decoder's failures divided by the anchor's, and the ends `lo` and `hi` of
    a 95% interval for the ratio from a paired bootstrap.

    >>> gap_to_mle_bootstrap([1, 0, 1, 0], [1, 0, 1, 0], n_boot=100)
    {'ratio': 1.0, 'lo': 1.0, 'hi': 1.0}
    """
    decoder, anchor = _masks(decoder_fail_mask, anchor_fail_mask)
    n_boot = integer("n_boot", n_boot)
    if decoder.ndim != 1 or not decoder.size or n_boot < 1:
        raise ValueError(
            f"the masks must be 1-D and not empty, and n_boot positive, but their shape is "
            f"{decoder.shape} and n_boot is {n_boot}"
        )
    # Drawing each resample with its own call gives the same interval as tridec for the same seed.
    # scipy.stats.bootstrap draws differently, so it would not.
    rng = np.random.default_rng(int_if_whole(seed))
    draws = (rng.integers(0, decoder.size, size=decoder.size) for _ in range(n_boot))
    ratios = np.fromiter((_failure_ratio(decoder[k], anchor[k]) for k in draws), float, n_boot)
    low, high = np.percentile(ratios, [2.5, 97.5], method="nearest")
    return {"ratio": _failure_ratio(decoder, anchor), "lo": float(low), "hi": float(high)}


def gate_a(bp_osd_fail_mask: ArrayLike, tesseract_fail_mask: ArrayLike) -> dict[str, Any]:
    """Counts the shots that only decoder A, only decoder B, both or neither get right.

    The first mask is A's and the second is B's. `oracle_ler_bound` is the logical error rate of an
    oracle that takes the right answer whenever either decoder has it.
    """
    a, b = _masks(bp_osd_fail_mask, tesseract_fail_mask)
    both_wrong, only_b_right = int((a & b).sum()), int((a & ~b).sum())
    return {
        "n": a.size,
        "both_correct": int((~a & ~b).sum()),
        "both_wrong": both_wrong,
        "only_a_right": int((~a & b).sum()),
        "only_b_right": only_b_right,
        "p_tesseract_succeeds_given_bposd_fails": only_b_right / int(a.sum()) if a.any() else None,
        "oracle_ler_bound": both_wrong / a.size if a.size else 0.0,
    }
