"""ldpc's BP+LSD decoder."""

from __future__ import annotations

from typing import Any, NoReturn

from qbaton._arrays import Array
from qbaton._errors import warn_caller
from qbaton.ldpc._base import BpDecoderBase
from qbaton.ldpc._settings import Setting, at_least, lacking, only, word

__all__ = ["BpLsdDecoder"]


class BpLsdDecoder(BpDecoderBase):
    """BP and, where it does not converge, localized statistics decoding."""

    lsd_method = Setting(
        word(
            {
                "LSD_0": "lsd0,osd_0,osd0,0",
                "LSD_E": "lsde,osd_e,osde,e,exhaustive",
                "LSD_CS": "lsdcs,osd_cs,osdcs,cs,combination_sweep,1",
            },
            lacked="off,lsd_off,osd_off,deactivated",
        )
    )
    lsd_order = Setting(at_least(0))
    bits_per_step = Setting(only(1))
    always_run_lsd = Setting(only(False))
    do_stats = Setting(only(False))

    def __init__(
        self,
        pcm: Array,
        *,
        bits_per_step: int = 1,
        lsd_order: int = 0,
        lsd_method: str | int = 0,
        always_run_lsd: bool = False,
        **settings: Any,
    ) -> None:
        method, order = settings.pop("osd_method", lsd_method), settings.pop("osd_order", lsd_order)
        super().__init__(pcm, **settings)
        self.bits_per_step, self.always_run_lsd, self.do_stats = (
            bits_per_step,
            always_run_lsd,
            False,
        )
        self.lsd_method = method
        if at_least(0)("lsd_order", order) and self.lsd_method == "LSD_0":
            warn_caller(
                f"lsd_order {order} has no effect, as in ldpc, unless lsd_method is lsd_cs or lsd_e"
            )
        else:
            self.lsd_order = order
        self._check_settings()

    def _change(self, **settings: Any) -> None:
        if settings.get("lsd_method") == "LSD_0":
            settings["lsd_order"] = 0
        if settings.get("lsd_order") and self.lsd_method == "LSD_0":
            raise ValueError(f"lsd_order {settings['lsd_order']} needs lsd_method lsd_cs or lsd_e")
        super()._change(**settings)

    def _fallback_options(self) -> dict[str, Any]:
        return {"algorithm": "bposd", "osd_method": self.lsd_method, "osd_order": self.lsd_order}

    def set_do_stats(self, value: bool) -> None:
        self.do_stats = value

    def reset_cluster_stats(self, *_: Any, **__: Any) -> NoReturn:
        raise lacking("LSD's statistics")

    set_additional_stat_fields = reset_cluster_stats
    statistics = property(reset_cluster_stats)
