"""tridec's decoders for sinter."""

from __future__ import annotations

import inspect
from typing import Any

import stim

from qbaton.sinter import CompiledSinterDecoder, SinterDecoder
from qbaton.tridec._inputs import RELAY_PARAMETERS
from qbaton.tridec.api import BpDecoder, decoder_class

__all__ = ["TridecSinterDecoder", "sinter_decoders"]

_BP = set(inspect.signature(BpDecoder).parameters)
_RELAY = {*RELAY_PARAMETERS, "megakernel", "dtype"}


class TridecSinterDecoder(SinterDecoder):
    """Picklable. The back end and the options are checked when a worker compiles it."""

    def __init__(
        self, algorithm: str = "bp", backend: str = "auto", device: object = None, **opts: Any
    ) -> None:
        decoder_class(algorithm)
        super().__init__(algorithm)
        self.backend, self.device, self.opts = backend, device, opts

    def __repr__(self) -> str:
        return (
            f"<TridecSinterDecoder: {self.algorithm}, {self.backend}, {self.device}, {self.opts}>"
        )

    def compile_decoder_for_dem(self, *, dem: stim.DetectorErrorModel) -> CompiledSinterDecoder:
        others = _RELAY - _BP if self.algorithm == "bp" else _BP - _RELAY
        opts = {name: value for name, value in self.opts.items() if name not in others}
        decoder = decoder_class(self.algorithm).from_dem(dem, self.backend, self.device, **opts)
        return CompiledSinterDecoder(decoder.qbaton)


def sinter_decoders(
    backend: str = "auto", device: object = None, **opts: Any
) -> dict[str, TridecSinterDecoder]:
    """`tridec_bp` and `tridec_relay`. Each ignores the options that only the other has."""
    return {
        f"tridec_{algorithm}": TridecSinterDecoder(algorithm, backend, device, **opts)
        for algorithm in ("bp", "relay")
    }
