"""Converts a circuit, a file, matrices or a sinter task to the model that `collect` samples."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sinter
import stim

from qbaton import _native
from qbaton._heralds import model_of_circuit
from qbaton._identity import model_fingerprint
from qbaton._matrices import is_matrices, model_text

_USE_A_DECODER = "give sinter.collect a qbaton.sinter.SinterDecoder"


@dataclass(frozen=True)
class TaskFile(os.PathLike[str]):
    """A path from --circuits or --dems. The flag tells what the file holds, whatever its suffix."""

    path: str
    is_circuit: bool

    def __fspath__(self) -> str:
        return self.path


def _is_model_of(
    circuit: stim.Circuit, given: stim.DetectorErrorModel, exact: stim.DetectorErrorModel
) -> bool:
    """sinter gives a task stim's model of its circuit, which only approximates heralded noise."""
    if given == exact:
        return True
    stims = circuit.detector_error_model(approximate_disjoint_errors=True)
    return given == stims or model_fingerprint(given) in map(model_fingerprint, (stims, exact))


def model_of_task(task: sinter.Task) -> stim.DetectorErrorModel:
    """Returns the model of a sinter task's circuit.

    sinter samples the circuit and decodes with the task's model, but qbaton uses one model for
    both jobs. A task is refused if that difference would change its statistics.
    """
    circuit = _read_circuit(task.circuit_path) if task.circuit is None else task.circuit
    model, given = model_of_circuit(circuit), task.detector_error_model
    if given is not None and not _is_model_of(circuit, given, model):
        raise ValueError(
            "the task's model is not its circuit's, but qbaton's sampler draws from the model that "
            f"it decodes with; {_USE_A_DECODER}"
        )
    return model


def _circuit_parse_error(text: str) -> str | None:
    try:
        stim.Circuit(text)
    except ValueError as error:
        return str(error)
    return None


def _read_circuit(path: os.PathLike[str] | str) -> stim.Circuit:
    text = Path(path).read_text("utf-8-sig")
    try:
        return stim.Circuit(text)
    except ValueError as error:
        # stim's message has no line number, so find the line that alone gives the same message.
        for number, line in enumerate(text.split("\n"), 1):
            if "{" not in line and _circuit_parse_error(line) == str(error):
                is_model = line.lstrip().lower().startswith(("error(", "error["))
                hint = "this looks like a detector error model, not a circuit: " if is_model else ""
                raise ValueError(f"line {number}: {hint}{error}") from error
        raise


def _parsed(source: str | bytes) -> stim.DetectorErrorModel | str:
    """Has stim parse a model's text, so that spacing and comments change no id."""
    _native.model_from_dem(source)  # Unlike stim, qbaton's parser says where a mistake is.
    text = source.decode("utf-8", "replace") if isinstance(source, bytes) else source
    try:
        return stim.DetectorErrorModel(text.removeprefix("\ufeff").replace("\r", "\n"))
    except (ValueError, IndexError):
        return text  # qbaton's parser accepts a few texts that stim's refuses.


def model_of(source: Any) -> stim.DetectorErrorModel | str:
    if isinstance(source, sinter.Task):
        return model_of_task(source)
    if isinstance(source, os.PathLike):
        path = Path(source)
        is_circuit = getattr(source, "is_circuit", path.suffix.lower() == ".stim")
        source = _read_circuit(path) if is_circuit else path.read_bytes()
    if isinstance(source, stim.Circuit):
        return model_of_circuit(source)
    if isinstance(source, stim.DetectorErrorModel):
        return source
    if is_matrices(source):
        return _parsed(model_text(source))
    if isinstance(source, str | bytes):
        return _parsed(source)
    raise TypeError(
        "a task is a circuit, a model, a pathlib.Path to either or a sinter.Task, not "
        f"{type(source).__name__}; matrices go in one tuple, (H, priors, observables)"
    )
