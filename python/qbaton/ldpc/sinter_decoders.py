"""ldpc's two decoders for sinter. Needs the `sinter` extra."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
import stim
from numpy.typing import NDArray

import qbaton
from qbaton._arrays import Array
from qbaton._columns import counts_matrix, matrices
from qbaton.ldpc._base import BpDecoderBase
from qbaton.ldpc._settings import checked_order
from qbaton.ldpc.bplsd_decoder import BpLsdDecoder
from qbaton.ldpc.bposd_decoder import BpOsdDecoder
from qbaton.sinter import CompiledSinterDecoder, SinterDecoder

__all__ = ["SinterBpOsdDecoder", "SinterLsdDecoder"]


def _merged_matrices(dem: stim.DetectorErrorModel, order: Array) -> tuple[Any, Any, Any]:
    """The model's distinct errors, which are what a serial schedule's order numbers."""
    merged: dict[tuple[tuple[int, ...], ...], float] = {}
    checks, priors, observables = matrices(dem)
    columns = zip(checks.T.tolil().rows, priors, observables.T.tolil().rows, strict=True)
    for detectors, p, flips in columns:
        earlier = merged.get(key := (tuple(detectors), tuple(flips)), 0)
        merged[key] = earlier * (1 - p) + p * (1 - earlier)
    places = checked_order(order, len(merged))
    effects = list(merged)
    return (
        counts_matrix([list(effects[k][0]) for k in places], dem.num_detectors),
        np.array(list(merged.values()))[places],
        counts_matrix([list(effects[k][1]) for k in places], dem.num_observables),
    )


class _SinterDecoder(SinterDecoder):
    """Holds ldpc's arguments as attributes, and reads them for each model."""

    _KIND: ClassVar[type[BpDecoderBase]]
    discard_unconverged = False
    serial_schedule_order: Array | None

    def __init__(self, **settings: Any) -> None:
        for name, value in settings.items():
            setattr(self, name, value)
        self._decoder: qbaton.Decoder | None = None
        self._options_for(1)

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self._settings().items())
        return f"qbaton.ldpc.{type(self).__name__}({listed})"

    def _settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _options_for(self, columns: int) -> dict[str, Any]:
        settings = self._settings()
        if priors := settings.keys() & {"error_rate", "error_channel", "channel_probs"}:
            raise ValueError(f"a sinter decoder takes its priors from the model, not {min(priors)}")
        settings.pop("discard_unconverged", None)
        settings["serial_schedule_order"] = None
        settings["max_iter"] = settings["max_iter"] or columns
        return self._KIND([[1]], error_rate=0.1, **settings)._options()

    def compile_decoder_for_dem(self, *, dem: stim.DetectorErrorModel) -> CompiledSinterDecoder:
        options = self._options_for(qbaton.from_dem(dem, "bp", "reference").num_variables)
        if self.serial_schedule_order is None or options["schedule"] == "parallel":
            self._decoder = qbaton.from_dem(dem, **options)
        else:
            model = _merged_matrices(dem, self.serial_schedule_order)
            self._decoder = qbaton.from_matrices(*model, **options)
        return CompiledSinterDecoder(self._decoder)

    def decode_batch(self, syndromes: Array) -> NDArray[np.uint8]:
        """Each row's observable flips, under the model that this decoder was last given."""
        if self._decoder is None:
            raise RuntimeError("this decoder has no model yet; call compile_decoder_for_dem first")
        return self._decoder.decode_detailed(syndromes).observables

    def decode(self, syndrome: Array) -> NDArray[np.uint8]:
        flips: NDArray[np.uint8] = self.decode_batch(np.asarray(syndrome)[np.newaxis])[0]
        return flips


class SinterBpOsdDecoder(_SinterDecoder):
    """`BpOsdDecoder` for sinter's `custom_decoders`. Its defaults differ, as they do in ldpc."""

    _KIND = BpOsdDecoder

    def __init__(
        self,
        max_iter: int = 0,
        bp_method: str | int = "ms",
        ms_scaling_factor: float = 0.625,
        schedule: str | int = "parallel",
        omp_thread_count: int = 1,
        serial_schedule_order: Array | None = None,
        osd_method: str | int = "osd0",
        osd_order: int = 0,
        **others: Any,
    ) -> None:
        super().__init__(**_arguments(locals()), **others)


class SinterLsdDecoder(_SinterDecoder):
    """`BpLsdDecoder` for sinter's `custom_decoders`. Its defaults differ, as they do in ldpc."""

    _KIND = BpLsdDecoder

    def __init__(
        self,
        max_iter: int = 0,
        bp_method: str | int = "ms",
        ms_scaling_factor: float = 0.625,
        schedule: str | int = "parallel",
        omp_thread_count: int = 1,
        serial_schedule_order: Array | None = None,
        lsd_order: int = 0,
        **others: Any,
    ) -> None:
        super().__init__(**_arguments(locals()), **others)


def _arguments(scope: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in scope.items() if k not in ("self", "others", "__class__")}
