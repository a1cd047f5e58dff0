"""Runs several decoders on the same shots, after checking that the comparison is fair."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np
import stim
from numpy.typing import ArrayLike, NDArray

from qbaton._arrays import int_if_whole, integer
from qbaton._identity import dem_hash, model_fingerprint
from qbaton.validation._paired import per_shot_fails
from qbaton.validation._rates import wilson_ci

# The known rules by which decoders choose among possible answers. `run_matched` refuses a decoder
# whose `tie_break` is not listed, so add the name of your own decoder's rule to this set.
APPROVED_TIE_BREAKS = {
    "astar_beam64_lowest_cost",
    "lsd_cs_order10",
    "min_sum_parallel_hard_decision",
    "mwpm_sparse_blossom",
    "osd0_reliability_order",
    "osd_cs_order10",
    "osd_earliest_lightest",
    "relay_bp_nconv_disjoint_ensemble",
    "sliding_window_bposd_cs_commit",
    "spliced_passes_earliest_on_ties",
    "spliced_passes_majority_on_ties",
}


class Contestant(Protocol):
    """What `run_matched` needs of a decoder. `qbaton.adapters.Adapter` provides all of it."""

    name: str
    config: dict[str, Any]
    dem: Any
    tie_break: str

    def decode_batch(self, dets: NDArray[np.bool_], /) -> ArrayLike: ...


def _require_fair_comparison(decoders: list[Contestant], digest: str) -> None:
    """Requires each decoder to have the circuit's model (gate G1) and a known tie-break (G2)."""
    for decoder in decoders:
        if not hasattr(decoder, "name"):
            raise TypeError(f"{decoder!r} is no adapter; qbaton.adapters.make_qbaton makes one")
        dem = getattr(decoder, "dem", None)
        if dem is None or dem_hash(dem) != digest:
            raise ValueError(
                f"gate G1: the dem of {decoder.name} is not the circuit's; make it from "
                "circuit.detector_error_model(decompose_errors=False), and give PyMatching the "
                "decomposed model as its second argument"
            )
        if decoder.name == "Tesseract" and dem is not decoders[0].dem:
            raise ValueError("gate G1: Tesseract must hold the very dem of the first decoder")
    for decoder in decoders:
        if (rule := getattr(decoder, "tie_break", None)) not in APPROVED_TIE_BREAKS:
            raise ValueError(
                f"gate G2: the tie_break of {decoder.name}, {rule!r}, is not in APPROVED_TIE_BREAKS"
            )


def _git_head() -> str | None:
    try:
        command = ["git", "rev-parse", "HEAD"]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def run_matched(
    circuit: stim.Circuit,
    decoders: Iterable[Contestant],
    shots: int,
    rounds: int,
    seed: int | None = 0,
    label: str | None = None,
    keep_per_shot: bool = False,
) -> dict[str, Any]:
    """Samples the circuit once, and times each decoder on all its shots, without a warm-up.

    Returns a record that is ready for JSON, which docs/validation.md describes. `keep_per_shot`
    adds arrays to the record: the true observable flips, and each decoder's `fail_mask`.

    Raises:
        ValueError: if a decoder has a model that is not the circuit's (gate G1), or a tie-break
            that is not approved (gate G2).
    """
    decoders, shots, seed = list(decoders), integer("shots", shots), int_if_whole(seed)
    if not decoders or rounds <= 0 or shots < 0:
        raise ValueError(
            f"expected one or more decoders and rounds, and no negative shots, but there are "
            f"{len(decoders)} decoders, {rounds} rounds and {shots} shots"
        )
    dem = circuit.detector_error_model(decompose_errors=False)
    # The fingerprint comes first, because it refuses a model that is too large to unroll.
    fingerprint, digest = model_fingerprint(dem), dem_hash(dem)
    _require_fair_comparison(decoders, digest)
    # stim crashes if it cannot allocate the shots. Asking NumPy first gives a MemoryError instead.
    np.empty((shots, max(1, dem.num_detectors + dem.num_observables)), bool)
    sampler = circuit.compile_detector_sampler(seed=seed)
    events, observables = sampler.sample(shots, separate_observables=True)

    entries = []
    for decoder in decoders:
        own_events = events.copy()  # A decoder that writes to its input must not harm the next.
        start = time.perf_counter()
        predictions = decoder.decode_batch(own_events)
        seconds = time.perf_counter() - start
        mask = per_shot_fails(predictions, observables)
        fails = int(mask.sum())
        rate = fails / shots if shots else 0.0
        entry = {
            "name": decoder.name,
            "config": dict(decoder.config),
            "tie_break": decoder.tie_break,
            "fails": fails,
            "ler": rate,
            "ler_ci": list(wilson_ci(fails, shots)),
            "lambda_per_round": float(1 - (1 - rate) ** (1 / rounds)),
            "decode_s": seconds,
        }
        entries.append(entry | ({"fail_mask": mask} if keep_per_shot else {}))
    return {
        "dem_hash": digest,
        "model_fingerprint": fingerprint,
        "n_det": dem.num_detectors,
        "n_obs": dem.num_observables,
        "shots": shots,
        "seed": None if seed is None else int(seed),
        "rounds": np.asarray(rounds).item(),
        "label": label,
        "git_head": _git_head(),
        "decoders": entries,
    } | ({"obs": observables} if keep_per_shot else {})
