"""The decoder names and ids under which counts are saved.

A saved file can only be resumed while the same task gets the same id, so the names and ids
that this module makes must never change.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

from qbaton import _options
from qbaton._postselection import Postselection

ID_PREFIX = "qb1-"  # The prefix gives the version of the id. Rows of formats 1 and 2 share it.
TASK_MARK = "task_"


def _format_value(value: Any) -> str:
    """Formats an option's value for a decoder's name. A table is replaced by a short digest."""
    if isinstance(value, list):
        return ",".join(map(_format_value, value))
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()[:16]
    if isinstance(value, float):
        return repr(value + 0.0).removesuffix(".0")  # Adding 0.0 turns -0.0 into 0.0.
    return str(int(value) if isinstance(value, bool) else value)


def decoder_name(options: dict[str, Any], min_gap: float = 0) -> str:
    """Returns the name that a decoder's counts are saved under, like qbaton_relay:num_sets=60.

    The name lists each option that can change an answer and differs from its default. So a run can
    be resumed on another back end, say, or with a default written out.
    """
    settings = _options.resolve(**options)
    algorithm = settings.pop("algorithm").value
    changed = [
        f"{name}={_format_value(setting.value)}"
        for name, setting in sorted(settings.items())
        if setting.affects_answers and setting.value != setting.default
    ]
    discarding = [f"min_gap={_format_value(min_gap)}"] if min_gap else []
    return ":".join([f"qbaton_{algorithm}", *changed, *discarding])


def with_masks(model: str, postselection: Postselection) -> str:
    """Adds a task's masks to the text that its id is made from. Without any, the text stays."""
    masks = postselection.detectors, postselection.observables
    return "\n".join([model, *((mask or b"").hex() for mask in masks)]) if any(masks) else model


def strong_id(model: str, decoder: str, metadata: Any) -> str:
    """The id by which sinter's tools tell tasks apart, and add up the rows of one task."""
    parts = [hashlib.sha256(model.encode()).hexdigest(), decoder, metadata]
    return ID_PREFIX + hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:60]


def task_mark(rounded_model: str, decoder: str, metadata: Any) -> str:
    """The name of a custom count by which any processor recognises the task's rows."""
    return TASK_MARK + strong_id(rounded_model, decoder, metadata)[-16:]
