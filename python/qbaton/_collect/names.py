"""The names under which counts are saved. Saved files rest on these, so they never change."""

from __future__ import annotations

import contextlib
import hashlib
import json
from typing import Any

from qbaton import _options

ID_PREFIX = "qb1-"  # The format of the id and of the row.
# These change no answer, so a run may go on with others.
_MACHINE_OPTIONS = ("backend", "device", "threads", "instruction_set")


def _plain(text: str) -> str:
    """One spelling for each value."""
    words = []
    for word in text.strip("()[] \t").lower().split(","):
        word = {"true": "1", "false": "0"}.get(word.strip(), word.strip())
        with contextlib.suppress(ValueError):
            word = str(int(word)) if word.isdigit() else repr(float(word) + 0.0).removesuffix(".0")
        words.append(word)
    return ",".join(words)


def _without_effect(values: dict[str, str]) -> set[str]:
    """Among all of a decoder's options, those that the others make idle."""
    idle = set(_MACHINE_OPTIONS)
    if values.get("osd_method") != "osd_cs":
        idle.add("osd_order")
    if values.get("stopping_criterion") in ("all", "pre_iter"):
        idle.add("stop_nconv")
    if values["algorithm"] != "relay" or "explicit_gammas" in values:
        idle |= {"seed", "gamma_dist_interval"}
    return idle


def decoder_name(options: dict[str, Any]) -> str:
    """Like qbaton_relay:num_sets=60, with each option that differs from its default."""
    defaults = {name: _plain(text) for name, text in _options.defaults_under(**options).items()}
    values = defaults | {
        name: _plain(value) if isinstance(value, str) else hashlib.sha256(value).hexdigest()[:16]
        for name, value, *_ in _options.encode(**options)
    }
    values["alpha"] = values.pop("ms_scaling_factor", values["alpha"])
    if values.get("osd_method") == "osd_cs" and values["osd_order"] == "0":
        values["osd_method"] = "osd_0"
    named = sorted(values.keys() - _without_effect(values) - {"algorithm"})
    changed = [f"{name}={values[name]}" for name in named if values[name] != defaults.get(name)]
    return ":".join([f"qbaton_{values['algorithm']}", *changed])


def strong_id(model: str, decoder: str, metadata: Any) -> str:
    parts = [hashlib.sha256(model.encode()).hexdigest(), decoder, metadata]
    return ID_PREFIX + hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:60]
