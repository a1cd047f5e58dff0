"""Decoders and samplers for sinter. Needs the `sinter` extra.

    sinter collect --custom_decoders_module_function qbaton.sinter:sinter_decoders \\
        --decoders qbaton_auto ...

>>> sorted(sinter_decoders(num_sets=60, max_iter=50))
['qbaton_auto', 'qbaton_bp', 'qbaton_bposd', 'qbaton_correlated', 'qbaton_relay']
"""

from __future__ import annotations

import dataclasses
import secrets
import shutil
import tempfile
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import sinter
import stim
from numpy.typing import NDArray

from qbaton import _options
from qbaton._arrays import packed_bytes
from qbaton._collect.models import model_of_task
from qbaton._collect.ranges import RangeSizer, timed_count
from qbaton._collect.tally import anonymous_stats
from qbaton._decoder import Decoder
from qbaton._factories import from_dem
from qbaton._files import replacing
from qbaton._postselection import Postselection, checked_min_gap, postselection_of

__all__ = [
    "CompiledSinterDecoder",
    "SinterDecoder",
    "SinterSampler",
    "sinter_decoders",
    "sinter_samplers",
]

_FILE_BATCH_BYTES = 1 << 25
# A call to a sampler lasts about this long. The time is short because sinter can stop a worker, at
# max_errors or on Ctrl-C, only between calls.
_SAMPLE_SECONDS = 3
_ONLY_FOR_AUTO = ("confidence", "auto_version")
_NO_OPTIONS = ("discard_unconverged", "min_gap", "gap_curve")
_Kind = TypeVar("_Kind", "SinterDecoder", "SinterSampler")


class CompiledSinterDecoder(sinter.CompiledDecoder):  # type: ignore[misc]
    """A `qbaton.Decoder` behind sinter's interface."""

    min_gap: float = 0  # For an object that was pickled without one.

    def __init__(
        self, decoder: Decoder, discard_unconverged: bool = False, min_gap: float = 0
    ) -> None:
        self.decoder, self.discard_unconverged, self.min_gap = decoder, discard_unconverged, min_gap

    def decode_shots_bit_packed(
        self, *, bit_packed_detection_event_data: NDArray[np.uint8]
    ) -> NDArray[np.uint8]:
        results = self.decoder.decode_detailed(
            bit_packed_detection_event_data, bit_packed_shots=True, bit_packed_predictions=True
        )
        if not (self.discard_unconverged or self.min_gap):
            shots = len(results.converged)
            self.decoder._watch.add(shots, shots - int(np.count_nonzero(results.converged)))
            return results.observables
        # sinter discards a shot whose extra byte is set. An unconverged shot's gap is 0.
        discarded = ~results.converged | (results.gap < self.min_gap)
        return np.column_stack([results.observables, discarded.view(np.uint8)])


class _OptionHolder:
    """The checked options that `SinterDecoder` and `SinterSampler` both hold."""

    # These are the values of an object that was pickled without them.
    min_gap: float = 0
    gap_curve = False

    def __init__(
        self,
        algorithm: str = "relay",
        *,
        discard_unconverged: bool = False,
        min_gap: float = 0,
        **options: Any,
    ) -> None:
        settings = _options.resolve(algorithm=algorithm, **options)  # Refuses bad options early.
        self.algorithm, self.options = algorithm, options | _options.implied_auto_version(settings)
        self.discard_unconverged, self.min_gap = discard_unconverged, checked_min_gap(min_gap)

    def __repr__(self) -> str:
        settings = self.options | {"discard_unconverged": self.discard_unconverged}
        settings |= {k: v for k in ("min_gap", "gap_curve") if (v := getattr(self, k))}
        listed = ", ".join(f"{name}={value!r}" for name, value in settings.items())
        return f"qbaton.sinter.{type(self).__name__}({self.algorithm!r}, {listed})"


class SinterDecoder(_OptionHolder, sinter.Decoder):  # type: ignore[misc]
    """A qbaton decoder for sinter's `custom_decoders`.

    The object holds only options, so sinter can pickle it for its workers. No device is used until
    a worker calls `compile_decoder_for_dem`.

    Args:
        discard_unconverged: if true, a shot with no solution counts as a discard, which makes the
            error rate look lower. By default such a shot's guess is scored like any prediction.
        min_gap: a shot whose gap is smaller counts as a discard.
        options: the options of `qbaton.from_dem`. The constructor checks them.
    """

    def compile_decoder_for_dem(self, *, dem: stim.DetectorErrorModel) -> CompiledSinterDecoder:
        decoder = from_dem(dem, self.algorithm, **self.options)
        return CompiledSinterDecoder(decoder, self.discard_unconverged, self.min_gap)

    def decode_via_files(
        self,
        *,
        num_shots: int,
        num_dets: int,
        num_obs: int,
        dem_path: Path,
        dets_b8_in_path: Path,
        obs_predictions_b8_out_path: Path,
        tmp_dir: Path,
    ) -> None:
        """Decodes a file of shots in batches, so the input may be large or a named pipe.

        Nothing is written until every shot is decoded. A regular output file is then replaced
        whole, so no failure harms the earlier predictions in it.
        """
        if self.discard_unconverged or self.min_gap:
            raise ValueError(
                "sinter's files cannot hold discards; turn discard_unconverged off, and min_gap too"
            )
        compiled = self.compile_decoder_for_dem(dem=stim.DetectorErrorModel.from_file(dem_path))
        width = packed_bytes(num_dets)
        batch = max(1, _FILE_BATCH_BYTES // (width + packed_bytes(num_obs) + 32))
        with (
            Path(dets_b8_in_path).open("rb") as events,
            tempfile.TemporaryFile(dir=tmp_dir) as predictions,
        ):
            for done in range(0, num_shots, batch):
                count = min(batch, num_shots - done)
                data = events.read(count * width)
                if len(data) < count * width:
                    found = done + len(data) // width
                    raise ValueError(f"{dets_b8_in_path} ends after {found} of {num_shots} shots")
                shots = np.frombuffer(data, np.uint8).reshape(count, width)
                flips = compiled.decode_shots_bit_packed(bit_packed_detection_event_data=shots)
                predictions.write(flips.tobytes())
            predictions.seek(0)
            with replacing(Path(obs_predictions_b8_out_path)) as output:
                shutil.copyfileobj(predictions, output)


class _CompiledSampler(sinter.CompiledSampler):  # type: ignore[misc]
    def __init__(
        self, decoder: Decoder, postselection: Postselection, owner: SinterSampler
    ) -> None:
        self._decoder, self._postselection = decoder, postselection
        self._discard_unconverged, self._gap_curve = owner.discard_unconverged, owner.gap_curve
        decoder._watch.is_on = not owner.discard_unconverged  # sinter reports the discards itself.
        self._sizer = RangeSizer(_SAMPLE_SECONDS)

    def handles_throttling(self) -> bool:
        return True

    def sample(self, suggested_shots: int) -> sinter.AnonTaskStats:
        shots = max(1, min(suggested_shots, self._sizer.shots))
        span = secrets.randbits(64), 0, shots
        counts, seconds = timed_count(self._decoder, span, self._postselection, self._gap_curve)
        self._sizer.observe(shots, seconds)
        stats = anonymous_stats(counts, seconds)
        if not self._discard_unconverged:
            return stats
        errors = counts.failures - counts.unconverged_failures
        return dataclasses.replace(
            stats, errors=errors, discards=counts.discards + counts.unconverged
        )


class SinterSampler(_OptionHolder, sinter.Sampler):  # type: ignore[misc]
    """Like `SinterDecoder`, but it samples the task's model itself, on the GPU if there is one.

    The sampler refuses a task for which sampling the model would differ from sampling the circuit:
    a task with disjoint errors that no herald reveals, or with a model that is not its circuit's.
    It honours the task's masks. With `gap_curve`, its custom counts serve `qbaton.discard_curve`.
    """

    def __init__(
        self,
        algorithm: str = "relay",
        *,
        discard_unconverged: bool = False,
        gap_curve: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(algorithm, discard_unconverged=discard_unconverged, **options)
        self.gap_curve = bool(gap_curve)
        if self.gap_curve and self.discard_unconverged:
            raise ValueError("gap_curve has unconverged shots at 0; turn discard_unconverged off")

    def compiled_sampler_for_task(self, task: sinter.Task) -> sinter.CompiledSampler:
        decoder = from_dem(model_of_task(task), self.algorithm, **self.options)
        sizes = decoder.num_detectors, decoder.num_observables
        return _CompiledSampler(decoder, postselection_of(task, *sizes, self.min_gap), self)


def _one_per_algorithm(kind: type[_Kind], options: dict[str, Any]) -> dict[str, _Kind]:
    if "algorithm" in options:
        raise TypeError(f"this makes every algorithm; for one, use {kind.__name__}")
    shared = {name: value for name, value in options.items() if name not in _ONLY_FOR_AUTO}
    if str(options.get("preset")).strip().lower() == "auto":
        shared = options
    chosen = {name: _options.for_algorithm(name, shared) for name in _options.ALGORITHMS}
    # If osd_method is missing or "none", relay and correlated run without OSD and would refuse an
    # osd_order. bposd cannot run without OSD, so it keeps its default and takes the order.
    if str(options.get("osd_method")).lower() == "none":
        chosen["relay"].pop("osd_order", None)
        chosen["correlated"].pop("osd_order", None)
        chosen["bposd"].pop("osd_method", None)
    made = {f"qbaton_{name}": kind(name, **own) for name, own in chosen.items()}
    for_auto = {
        name: value
        for name, value in options.items()
        if name in (*_ONLY_FOR_AUTO, "seed", "precision", *_NO_OPTIONS)
        or _options.OPTIONS[name].subject == "machine"
    }
    return made | {"qbaton_auto": kind(preset="auto", **for_auto)}


def sinter_decoders(**options: Any) -> dict[str, SinterDecoder]:
    """`qbaton_auto`, `qbaton_relay`, `qbaton_correlated`, `qbaton_bp` and `qbaton_bposd`.

    They are for sinter's `custom_decoders`. `options` are as for `SinterDecoder`, and each decoder
    gets the options that it has.
    sinter's saved results record a decoder's name but not its options, so give a decoder a new
    name when you change its options.
    """
    return _one_per_algorithm(SinterDecoder, options)


def sinter_samplers(**options: Any) -> dict[str, SinterSampler]:
    """Like `sinter_decoders`, with the same names, but each value is a `SinterSampler`."""
    return _one_per_algorithm(SinterSampler, options)
