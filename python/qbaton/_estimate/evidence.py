"""All that has been measured of one task, and the file that keeps it."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qbaton._estimate.trials import Tally
from qbaton._files import replacing

_FORMAT_KEY, _FORMAT = "qbaton_estimate_format", 1
# The user's errors, in rising order.
Errors = tuple[int, ...]


class Descent(NamedTuple):
    """One pass down the ladder."""

    walkers: int
    seconds: float
    log_ratios: list[list[float]]
    """For each level and each group, the logarithm of the rate's ratio to that at the top."""


class LightSetBound(NamedTuple):
    """What more sets like the lightest that are known could add to the rate."""

    ratio: float = 0
    """Their rate of failures at the last level, over that at the top."""
    ceiling: float = 0
    """The known sets' rate times the number of errors, as a bound on their symmetric copies."""


@dataclass
class Evidence:
    noises: list[float]
    """The ladder's levels, from the top down to 1."""
    samples: list[Tally]
    """What sampling has given at each level."""
    descents: list[Descent] = field(default_factory=list)
    spectrum: dict[int, Tally] = field(default_factory=dict)
    lightest: dict[Errors, float] = field(default_factory=dict)
    """Failing sets, each with its probability."""
    overlooked: dict[Errors, float] = field(default_factory=dict)
    """Failing sets that are lighter than any of the walkers', each with its rate of failures."""
    light_sets: LightSetBound = field(default_factory=LightSetBound)

    def to_json(self) -> dict[str, Any]:
        return {k: list(v.items()) if isinstance(v, dict) else v for k, v in vars(self).items()}

    @staticmethod
    def from_json(saved: dict[str, Any]) -> Evidence:
        evidence = Evidence(
            [float(noise) for noise in saved["noises"]],
            [Tally(*map(int, tally)) for tally in saved["samples"]],
            [Descent(*descent) for descent in saved["descents"]],
            {int(faults): Tally(*map(int, tally)) for faults, tally in saved["spectrum"]},
            {tuple(errors): float(chance) for errors, chance in saved["lightest"]},
            {tuple(errors): float(rate) for errors, rate in saved["overlooked"]},
            LightSetBound(*map(float, saved.get("light_sets", ()))),
        )
        ratios = [np.array(descent.log_ratios, float) for descent in evidence.descents]
        if {len(evidence.samples), *map(len, ratios)} != {len(evidence.noises)}:
            raise ValueError("its lists differ in their numbers of levels")
        return evidence


class EvidenceFile:
    """One task's entry in a JSON file, which may hold other tasks' too."""

    def __init__(self, path: os.PathLike[str] | str, key: str, labels: dict[str, Any]) -> None:
        self._path, self._key, self._labels = Path(path), key, labels

    def _refusal(self, cause: object) -> ValueError:
        return ValueError(f"{self._path} is not a file that estimate can resume from: {cause}")

    def _read_all(self) -> dict[str, Any]:
        if self._path.exists() and not self._path.is_file():
            raise self._refusal("it is not a regular file")
        data = self._path.read_bytes() if self._path.exists() else b""
        try:
            content = json.loads(data) if data.strip() else {_FORMAT_KEY: _FORMAT}
        except ValueError as error:
            raise self._refusal(f"it is not JSON ({error})") from error
        if not isinstance(content, dict) or _FORMAT_KEY not in content:
            raise self._refusal(f"it has no {_FORMAT_KEY}")
        if content[_FORMAT_KEY] != _FORMAT:
            raise self._refusal(f"a later qbaton wrote it, in format {content[_FORMAT_KEY]}")
        return content

    def read(self) -> Evidence | None:
        saved = self._read_all().get(self._key)
        try:
            return None if saved is None else Evidence.from_json(saved)
        except (KeyError, TypeError, ValueError) as error:
            raise self._refusal(f"the entry {self._key} is damaged ({error!r})") from error

    def write(self, evidence: Evidence) -> None:
        content = self._read_all() | {self._key: self._labels | evidence.to_json()}
        try:
            with replacing(self._path) as file:
                file.write(json.dumps(content).encode())
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(self._path)) from error
