"""Draws estimates, and the points that `collect` sampled, against the strength of the noise."""

from __future__ import annotations

import collections
import importlib
import json
import numbers
from collections.abc import Iterable, Sequence
from typing import Any

from qbaton._estimate.result import Estimate, Rate


def _strength(metadata: Any, key: str) -> float | None:
    value = metadata.get(key) if isinstance(metadata, dict) else None
    return float(value) if isinstance(value, numbers.Real) else None


def _label(decoder: str, metadata: Any, key: str) -> str:
    """Tasks that differ only in their noise have the same label, and so the same colour."""
    rest = {k: v for k, v in metadata.items() if k != key} if isinstance(metadata, dict) else {}
    words = [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in sorted(rest.items())]
    return " ".join([*words, decoder]).replace("$", r"\$")


def _draw_points(ax: Any, strength: float, rates: Sequence[Rate], **style: Any) -> None:
    rates = [each for each in rates if each.rate > 0]
    reach = [[each.rate - each.low for each in rates], [each.high - each.rate for each in rates]]
    xs = [strength * each.noise for each in rates]
    ax.errorbar(xs, [each.rate for each in rates], reach, linestyle="none", **style)


def _draw_estimate(ax: Any, result: Estimate, strength: float, colour: str, label: str) -> None:
    xs, rates, lows, highs = (
        [getattr(level, name) for level in result.levels]
        for name in ("noise", "rate", "low", "high")
    )
    xs = [strength * noise for noise in xs]
    ax.plot(xs, rates, color=colour, label=f"{label}: splitting")
    ax.fill_between(xs, lows, highs, color=colour, alpha=0.2, linewidth=0)
    if far := [each for each in result.spectrum if each.method == "extrapolation"]:
        points = [strength * each.noise for each in far], [each.rate for each in far]
        ax.plot(*points, ":", color=colour, label=f"{label}: extrapolated spectrum")
    marker = {"marker": "x", "label": f"{label}: doubtful"} if result.doubts else {"marker": "s"}
    _draw_points(ax, strength, [result], color=colour, **marker)


def plot_estimates(
    estimates: Estimate | Iterable[Estimate],
    collected: Iterable[Any] = (),
    *,
    key: str = "p",
    ax: Any = None,
) -> Any:
    """Draws each estimate's way down, with the `sinter.TaskStats` in `collected` as points.

    A task's metadata gives the strength of its noise, under `key`. If no task has one, the axis is
    the multiple of each task's noise. Returns Matplotlib's axes, which are `ax` if that is given.
    """
    from qbaton.validation import wilson_ci

    results = [estimates] if isinstance(estimates, Estimate) else list(estimates)
    stats = list(collected)
    tasks = [*(each.metadata for each in results), *(each.json_metadata for each in stats)]
    lacking = [metadata for metadata in tasks if not _strength(metadata, key)]
    if lacking and (stats or len(lacking) < len(tasks)):
        raise ValueError(f"the metadata {lacking[0]} has no strength {key!r} to plot it at")
    ax = ax or importlib.import_module("matplotlib.pyplot").figure().add_subplot()
    colours: dict[str, str] = collections.defaultdict(lambda: f"C{len(colours)}")
    for result in results:
        label = _label(result.decoder, result.metadata, key)
        _draw_estimate(ax, result, _strength(result.metadata, key) or 1, colours[label], label)
    for each in stats:
        label, kept = _label(each.decoder, each.json_metadata, key), each.shots - each.discards
        low, high = wilson_ci(each.errors, kept)
        rate = each.errors / max(kept, 1)
        point = Rate(rate=rate, low=low, high=max(high, rate), noise=1, method="sampling")
        style = {"color": colours[label], "marker": "o", "label": f"{label}: sampled"}
        _draw_points(ax, each.json_metadata[key], [point], **style, fillstyle="none")
    ax.set(xscale="log", yscale="log", ylabel="Failures per shot")
    ax.set_xlabel("Multiple of the task's noise" if lacking else key)
    ax.grid(alpha=0.3)
    handles, labels = ax.get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    ax.legend(once.values(), once.keys(), fontsize="small")
    return ax
