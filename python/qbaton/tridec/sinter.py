"""tridec's decoders for sinter."""

from __future__ import annotations

import inspect
from typing import Any

import stim

from qbaton.sinter import CompiledSinterDecoder, SinterDecoder
from qbaton.tridec._inputs import RELAY_PARAMETERS
from qbaton.tridec.api import BpDecoder, _decoder_class

__all__ = ["TridecSinterDecoder", "sinter_decoders"]

_BP_KEYWORDS = set(inspect.signature(BpDecoder).parameters)
_RELAY_KEYWORDS = {*RELAY_PARAMETERS, "megakernel", "dtype"}


class TridecSinterDecoder(SinterDecoder):
    """A picklable sinter decoder that takes tridec's arguments.

    The back end and the options are not checked until a worker calls `compile_decoder_for_dem`.
    """

    def __init__(
        self, algorithm: str = "bp", backend: str = "auto", device: object = None, **opts: Any
    ) -> None:
        _decoder_class(algorithm)  # This call refuses an algorithm that tridec does not have.
        super().__init__(algorithm)
        self.backend, self.device, self.opts = backend, device, opts

    def __repr__(self) -> str:
        return (
            f"<TridecSinterDecoder: {self.algorithm}, {self.backend}, {self.device}, {self.opts}>"
        )

    def compile_decoder_for_dem(self, *, dem: stim.DetectorErrorModel) -> CompiledSinterDecoder:
        make = _decoder_class(self.algorithm).from_dem
        decoder = make(dem, self.backend, self.device, **self.opts)
        decoder.qbaton._watch.is_on = False  # tridec has no presets for a warning to suggest.
        return CompiledSinterDecoder(decoder.qbaton)


def sinter_decoders(
    backend: str = "auto", device: object = None, **opts: Any
) -> dict[str, TridecSinterDecoder]:
    """`tridec_bp` and `tridec_relay`. Each ignores the options that only the other has."""
    others = {"bp": _RELAY_KEYWORDS - _BP_KEYWORDS, "relay": _BP_KEYWORDS - _RELAY_KEYWORDS}
    return {
        f"tridec_{algorithm}": TridecSinterDecoder(
            algorithm, backend, device, **{k: v for k, v in opts.items() if k not in foreign}
        )
        for algorithm, foreign in others.items()
    }
