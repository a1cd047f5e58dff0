"""Checks the tasks given to `collect`, and converts each to a model with an id and limits."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import sinter
import stim

from qbaton import _native
from qbaton._collect.digits import texts_of
from qbaton._collect.models import model_of
from qbaton._collect.names import decoder_name, strong_id, task_mark, with_masks
from qbaton._matrices import is_matrices
from qbaton._postselection import Postselection, postselection_of

_SINGLE_TASKS = (str, bytes, os.PathLike, stim.Circuit, stim.DetectorErrorModel, sinter.Task)
_LONGEST_METADATA = 100_000  # Python's csv module could not read back a much longer field.


@dataclass(frozen=True)
class Task:
    """A checked task. Its id is the first of `ids`. Release 0.1.0 made the others on Arm."""

    model: str
    metadata: Any
    decoder: str
    ids: tuple[str, ...]
    mark: str
    max_shots: int | None
    max_errors: int | None
    postselection: Postselection


class _Limits(NamedTuple):
    max_shots: int | None
    max_errors: int | None


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"its metadata has a {type(value).__name__}, which is not JSON")
    return value.tolist()


def _tightest_limit(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def _is_paired_with_metadata(task: Any) -> bool:
    return isinstance(task, tuple) and len(task) == 2 and isinstance(task[1], dict)


def _read_task(given: Any, decoder: str, min_gap: float, limits: _Limits | None) -> Task:
    """`limits` is None if the caller has its own way to end."""
    max_shots, max_errors = limits or (None, None)
    source, metadata = (
        given if _is_paired_with_metadata(given) else (given, getattr(given, "json_metadata", None))
    )
    if isinstance(source, sinter.Task):
        if source.decoder not in (None, decoder, decoder.partition(":")[0]):
            raise ValueError(f"it asks for the decoder {source.decoder}, but this is {decoder}")
        max_shots = _tightest_limit(max_shots, source.collection_options.max_shots)
        max_errors = _tightest_limit(max_errors, source.collection_options.max_errors)
    if limits and max_shots is None and max_errors is None:
        raise ValueError("it would never end: give max_shots, max_errors or both")
    texts = texts_of(model_of(source))
    detectors, observables, errors = _native.model_from_dem(texts.x86)[1:4]
    if not observables:
        raise ValueError("the model has no observables, so no prediction could fail")
    if limits and not errors and max_shots is None:
        raise ValueError("the model has no errors, so it would never end: give max_shots")
    if len(text := json.dumps(metadata, default=_from_numpy)) > _LONGEST_METADATA:
        raise ValueError(f"its metadata is longer than {_LONGEST_METADATA} characters")
    metadata = json.loads(text)
    postselection = postselection_of(source, detectors, observables, min_gap)
    printed = texts.x86, texts.arm_linux, texts.apple_silicon
    ids = tuple(strong_id(with_masks(model, postselection), decoder, metadata) for model in printed)
    mark = task_mark(with_masks(texts.rounded, postselection), decoder, metadata)
    return Task(texts.x86, metadata, decoder, ids, mark, max_shots, max_errors, postselection)


def _is_single(given: Any) -> bool:
    return (
        isinstance(given, _SINGLE_TASKS)
        or _is_paired_with_metadata(given)
        or is_matrices(given)
        or not isinstance(given, Iterable)
    )


@contextlib.contextmanager
def _naming(task: Any, otherwise: str) -> Iterator[str]:
    """Starts an error's message with the task's file, or with `otherwise`, and yields that name."""
    source = task[0] if _is_paired_with_metadata(task) else task
    place = os.fspath(source) if isinstance(source, os.PathLike) else otherwise
    try:
        yield place
    except (ValueError, IndexError, TypeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{place}: {error}") from error


def read_one_task(given: Any, options: dict[str, Any], min_gap: float) -> Task:
    decoder = decoder_name(options, min_gap)
    with _naming(given, "the task"):
        return _read_task(given, decoder, min_gap, None)


def read_tasks(
    given: Any,
    options: dict[str, Any],
    max_shots: int | None,
    max_errors: int | None,
    min_gap: float = 0,
) -> list[Task]:
    decoder, tasks = decoder_name(options, min_gap), []
    indices: dict[str, int] = {}
    for index, each in enumerate([given] if _is_single(given) else given):
        with _naming(each, f"task {index}") as place:
            tasks.append(_read_task(each, decoder, min_gap, _Limits(max_shots, max_errors)))
        if (first := indices.setdefault(tasks[-1].mark, index)) != index:
            raise ValueError(f"{place} repeats task {first}, so its shots would count twice")
    return tasks
