"""The adapters of `qbaton.adapters`, under the names that tridec gives them."""

from __future__ import annotations

from typing import Any

import stim

from qbaton import adapters
from qbaton.adapters import (
    DEFAULT_DECODERS,
    Adapter,
    build_decoders,
    ldpc_available,
    make_bp,
    make_bplsd,
    make_bposd0,
    make_bposd10,
    relay_bp_available,
)

__all__ = [
    "DEFAULT_DECODERS",
    "RelayBPAdapter",
    "build_decoders",
    "ldpc_available",
    "make_bp",
    "make_bplsd",
    "make_bposd0",
    "make_bposd10",
    "make_relay_bp",
    "relay_bp_available",
]


class RelayBPAdapter(Adapter):
    """`qbaton.adapters.make_relay_bp`, as a class."""

    def __init__(self, dem: stim.DetectorErrorModel, **params: Any) -> None:
        made = adapters.make_relay_bp(dem, **params)
        super().__init__(dem, made.name, made.config, made.tie_break, made.decode_batch)


make_relay_bp = RelayBPAdapter
