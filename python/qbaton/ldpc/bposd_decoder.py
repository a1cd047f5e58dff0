"""ldpc's BP+OSD decoder."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbaton._arrays import Array
from qbaton.ldpc._base import BpDecoderBase
from qbaton.ldpc._settings import Setting, at_least, word

__all__ = ["BpOsdDecoder", "bposd_decoder"]


class BpOsdDecoder(BpDecoderBase):
    """BP and, where it does not converge, ordered statistics decoding."""

    osd_method = Setting(
        word(
            {
                "OSD_0": "osd0,0",
                "OSD_E": "osde,e,exhaustive",
                "OSD_CS": "osdcs,cs,combination_sweep,1",
            },
            lacked="off,osd_off,deactivated",
        )
    )
    osd_order = Setting(at_least(0))

    def __init__(
        self, pcm: Array, *, osd_method: str | int = 0, osd_order: int = 0, **settings: Any
    ) -> None:
        super().__init__(pcm, **settings)
        self.osd_method, self.osd_order = osd_method, osd_order
        self._check_settings()

    def _change(self, **settings: Any) -> None:
        if settings.get("osd_method") == "OSD_0":
            settings["osd_order"] = 0
        if settings.get("osd_order") and self.osd_method == "OSD_0":
            raise ValueError(f"osd_order {settings['osd_order']} needs osd_method osd_cs or osd_e")
        super()._change(**settings)

    def _fallback_options(self) -> dict[str, Any]:
        return {"algorithm": "bposd", "osd_method": self.osd_method, "osd_order": self.osd_order}

    @property
    def osd0_decoding(self) -> NDArray[np.int_]:
        return self._again(osd_method="osd_0", osd_order=0)[0]

    @property
    def osdw_decoding(self) -> NDArray[np.int_]:
        return self.decoding


class bposd_decoder(BpOsdDecoder):
    """`BpOsdDecoder`, with the arguments of ldpc's version 1, which numbers OSD's methods anew."""

    def __init__(
        self,
        parity_check_matrix: Array,
        error_rate: float | None = None,
        max_iter: int = 0,
        bp_method: str | int = "ps",
        ms_scaling_factor: float = 1.0,
        channel_probs: Any = None,
        osd_method: str | int = "osd_0",
        osd_order: int = 0,
        **settings: Any,
    ) -> None:
        super().__init__(
            parity_check_matrix,
            error_rate=error_rate,
            max_iter=int(max_iter),
            bp_method=bp_method,
            ms_scaling_factor=ms_scaling_factor,
            channel_probs=channel_probs,
            osd_method={"1": "osd_e", "2": "osd_cs"}.get(str(osd_method), osd_method),
            osd_order=osd_order,
            **settings,
        )
