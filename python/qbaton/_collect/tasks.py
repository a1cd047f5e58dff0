"""What users hand to `collect`, as models with the names under which their counts are saved."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sinter
import stim

from qbaton import _native, _options
from qbaton.validation.identity import model_fingerprint

ID_PREFIX = "qb1-"  # The format of the id and of the row.
# These change no answer, so a run may go on with others.
_MACHINE_OPTIONS = ("backend", "device", "threads", "instruction_set")
_SINGLE_TASKS = (str, bytes, os.PathLike, stim.Circuit, stim.DetectorErrorModel, sinter.Task)
_USE_A_DECODER = "give sinter.collect a qbaton.sinter.SinterDecoder"
_LONGEST_METADATA = 100_000  # Python's csv reads no field much longer.


@dataclass(frozen=True)
class Task:
    model: str
    metadata: Any
    decoder: str
    strong_id: str
    max_shots: int | None
    max_errors: int | None


def _plain(text: str) -> str:
    """One spelling for each value."""
    words = []
    for word in text.strip("()[] \t").lower().split(","):
        word = {"true": "1", "false": "0"}.get(word.strip(), word.strip())
        with contextlib.suppress(ValueError):
            word = str(int(word)) if word.isdigit() else repr(float(word) + 0.0).removesuffix(".0")
        words.append(word)
    return ",".join(words)


def decoder_name(options: dict[str, Any]) -> str:
    """Like qbaton_relay:num_sets=60, with each option that differs from its default.

    Saved ids rest on this and on `_strong_id`, so neither may change.
    """
    defaults = _options.defaults_under(**options)
    values = {
        name: _plain(value) if isinstance(value, str) else hashlib.sha256(value).hexdigest()[:16]
        for name, value, *_ in _options.encode(**options)
        if name not in _MACHINE_OPTIONS
    }
    algorithm = values.pop("algorithm", "relay")
    if "ms_scaling_factor" in values:
        values["alpha"] = values.pop("ms_scaling_factor")
    if values.get("osd_method", defaults.get("osd_method")) != "osd_cs":
        values.pop("osd_order", None)
    changed = [f"{k}={v}" for k, v in sorted(values.items()) if v != _plain(defaults.get(k, ""))]
    return ":".join([f"qbaton_{algorithm}", *changed])


def _strong_id(model: str, decoder: str, metadata: Any) -> str:
    parts = [hashlib.sha256(model.encode()).hexdigest(), decoder, metadata]
    return ID_PREFIX + hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:60]


def _exact_model(circuit: stim.Circuit) -> stim.DetectorErrorModel:
    try:
        return circuit.detector_error_model()
    except ValueError:
        circuit.detector_error_model(approximate_disjoint_errors=True)  # Raises any other cause.
    raise ValueError(
        "the circuit has disjoint errors, and so no exact model to sample. Give `collect` the "
        f"model with approximate_disjoint_errors=True if that will do, or {_USE_A_DECODER}"
    )


def model_of_task(task: sinter.Task) -> str:
    """sinter samples a task's circuit, whatever model its decoder is given."""
    for mask in task.postselection_mask, task.postselected_observables_mask:
        if mask is not None and mask.any():
            raise ValueError(f"qbaton's sampler does not post-select; {_USE_A_DECODER}")
    model = _exact_model(read_circuit(task.circuit_path) if task.circuit is None else task.circuit)
    given = task.detector_error_model
    if (
        given is not None
        and given != model
        and model_fingerprint(given) != model_fingerprint(model)
    ):
        raise ValueError(
            "the task's model is not its circuit's, but qbaton's sampler draws from the model that "
            f"it decodes with; {_USE_A_DECODER}"
        )
    return str(model)


def read_circuit(path: os.PathLike[str] | str) -> stim.Circuit:
    return stim.Circuit(Path(path).read_text("utf-8-sig"))


def _model_of(source: Any) -> str:
    if isinstance(source, sinter.Task):
        return model_of_task(source)
    if isinstance(source, os.PathLike):
        path = Path(source)
        source = read_circuit(path) if path.suffix.lower() == ".stim" else path.read_bytes()
    if isinstance(source, stim.Circuit):
        return str(_exact_model(source))
    if isinstance(source, stim.DetectorErrorModel):
        return str(source)
    if isinstance(source, str | bytes):
        # Our reader names the place of a mistake. stim's spelling gives all forms one id.
        _native.model_from_dem(source)
        text = source.decode("utf-8", "replace") if isinstance(source, bytes) else source
        return str(stim.DetectorErrorModel(text.removeprefix("\ufeff")))
    raise TypeError(
        "a task is a circuit, a model, a pathlib.Path to either or a sinter.Task, not "
        + type(source).__name__
    )


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"its metadata has a {type(value).__name__}, which is not JSON")
    return value.tolist()


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def _is_pair(task: Any) -> bool:
    return isinstance(task, tuple) and len(task) == 2 and isinstance(task[1], dict)


def _read_task(given: Any, decoder: str, max_shots: int | None, max_errors: int | None) -> Task:
    source, metadata = given if _is_pair(given) else (given, getattr(given, "json_metadata", None))
    if isinstance(source, sinter.Task):
        if source.decoder not in (None, decoder, decoder.partition(":")[0]):
            raise ValueError(f"it asks for the decoder {source.decoder}, but this is {decoder}")
        max_shots = _least(max_shots, source.collection_options.max_shots)
        max_errors = _least(max_errors, source.collection_options.max_errors)
    if max_shots is None and max_errors is None:
        raise ValueError("it would never end: give max_shots, max_errors or both")
    model = _model_of(source)
    if not _native.model_from_dem(model)[2]:
        raise ValueError("the model has no observables, so no prediction could fail")
    if len(text := json.dumps(metadata, default=_from_numpy)) > _LONGEST_METADATA:
        raise ValueError(f"its metadata is longer than {_LONGEST_METADATA} characters")
    metadata = json.loads(text)
    strong_id = _strong_id(model, decoder, metadata)
    return Task(model, metadata, decoder, strong_id, max_shots, max_errors)


def read_tasks(
    given: Any, options: dict[str, Any], max_shots: int | None, max_errors: int | None
) -> list[Task]:
    decoder, tasks = decoder_name(options), []
    is_single = (
        isinstance(given, _SINGLE_TASKS) or _is_pair(given) or not isinstance(given, Iterable)
    )
    indices: dict[str, int] = {}
    for index, each in enumerate([given] if is_single else given):
        source = each[0] if _is_pair(each) else each
        place = os.fspath(source) if isinstance(source, os.PathLike) else f"task {index}"
        try:
            tasks.append(_read_task(each, decoder, max_shots, max_errors))
        except (ValueError, IndexError, TypeError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{place}: {error}") from error
        if (first := indices.setdefault(tasks[-1].strong_id, index)) != index:
            raise ValueError(f"{place} repeats task {first}, so its shots would count twice")
    return tasks
