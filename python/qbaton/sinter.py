"""Decoders for sinter. Needs the `sinter` extra.

    sinter collect --custom_decoders_module_function qbaton.sinter:sinter_decoders \\
        --decoders qbaton_relay ...

>>> sorted(sinter_decoders(num_sets=60, max_iter=50))
['qbaton_bp', 'qbaton_bposd', 'qbaton_relay']
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import sinter
import stim
from numpy.typing import NDArray

from qbaton import _native, _options
from qbaton._arrays import packed_bytes
from qbaton._decoder import Decoder
from qbaton._factories import from_dem

__all__ = ["CompiledSinterDecoder", "SinterDecoder", "sinter_decoders"]

_FILE_BATCH_BYTES = 1 << 25


class CompiledSinterDecoder(sinter.CompiledDecoder):  # type: ignore[misc]
    """A `qbaton.Decoder` behind sinter's interface."""

    def __init__(self, decoder: Decoder, discard_unconverged: bool = False) -> None:
        self.decoder, self.discard_unconverged = decoder, discard_unconverged

    def decode_shots_bit_packed(
        self, *, bit_packed_detection_event_data: NDArray[np.uint8]
    ) -> NDArray[np.uint8]:
        results = self.decoder.decode_detailed(
            bit_packed_detection_event_data, bit_packed_shots=True, bit_packed_predictions=True
        )
        if not self.discard_unconverged:
            return results.observables
        # sinter discards a shot whose extra byte is set.
        return np.column_stack([results.observables, (~results.converged).view(np.uint8)])


class SinterDecoder(sinter.Decoder):  # type: ignore[misc]
    """Holds options alone, so it can be pickled. A device is first used when a worker compiles it.

    Args:
        discard_unconverged: if true, a shot with no solution counts as a discard, which flatters
            the error rate. By default its guess counts, as right or wrong.
        options: those of `qbaton.from_dem`. They are checked at once.
    """

    def __init__(
        self, algorithm: str = "relay", *, discard_unconverged: bool = False, **options: Any
    ) -> None:
        _native.check_options(_options.encode(algorithm=algorithm, **options))
        self.algorithm, self.options = algorithm, options
        self.discard_unconverged = discard_unconverged

    def __repr__(self) -> str:
        settings = self.options | {"discard_unconverged": self.discard_unconverged}
        listed = ", ".join(f"{name}={value!r}" for name, value in settings.items())
        return f"qbaton.sinter.SinterDecoder({self.algorithm!r}, {listed})"

    def compile_decoder_for_dem(self, *, dem: stim.DetectorErrorModel) -> CompiledSinterDecoder:
        decoder = from_dem(dem, self.algorithm, **self.options)
        return CompiledSinterDecoder(decoder, self.discard_unconverged)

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
        """Unlike sinter's own, this streams, and can read a named pipe."""
        if self.discard_unconverged:
            raise ValueError("sinter's files cannot hold discards; turn discard_unconverged off")
        compiled = self.compile_decoder_for_dem(dem=stim.DetectorErrorModel.from_file(dem_path))
        width = packed_bytes(num_dets)
        batch = max(1, _FILE_BATCH_BYTES // (width + packed_bytes(num_obs) + 32))
        with (
            Path(dets_b8_in_path).open("rb") as events,
            Path(obs_predictions_b8_out_path).open("wb") as predictions,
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


def sinter_decoders(**options: Any) -> dict[str, SinterDecoder]:
    """`qbaton_relay`, `qbaton_bp` and `qbaton_bposd`, for sinter's `custom_decoders`.

    Each gets those of the options of `SinterDecoder` that its algorithm has. sinter tells saved
    results apart by the decoder's name alone, so put other options under other names.
    """
    if "algorithm" in options:
        raise TypeError("sinter_decoders makes every algorithm; for one, use SinterDecoder")
    return {
        f"qbaton_{algorithm}": SinterDecoder(algorithm, **_options.those_of(algorithm, options))
        for algorithm in ("relay", "bp", "bposd")
    }
