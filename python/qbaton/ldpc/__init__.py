"""ldpc's BP decoders, on qbaton's. docs/ldpc.md lists the differences.

>>> import numpy as np
>>> from qbaton import ldpc
>>> decoder = ldpc.BpOsdDecoder(np.array([[1, 1, 0], [0, 1, 1]]), error_rate=0.1)
>>> decoder.decode(np.array([1, 1])).tolist()
[0, 1, 0]
"""

import importlib
from typing import Any

from qbaton.ldpc.bp_decoder import BpDecoder
from qbaton.ldpc.bplsd_decoder import BpLsdDecoder
from qbaton.ldpc.bposd_decoder import BpOsdDecoder

# isort: split
# As in ldpc, the classes of version 1 hide the modules of the same names, so they come last.
from qbaton.ldpc.bp_decoder import bp_decoder
from qbaton.ldpc.bposd_decoder import bposd_decoder

__all__ = ["BpDecoder", "BpLsdDecoder", "BpOsdDecoder", "bp_decoder", "bposd_decoder"]


def __getattr__(name: str) -> Any:
    """Imports sinter only for those who ask for its decoders."""
    if name not in ("sinter_decoders", "SinterBpOsdDecoder", "SinterLsdDecoder"):
        raise AttributeError(f"qbaton.ldpc has no {name}; it has only ldpc's BP decoders")
    module = importlib.import_module("qbaton.ldpc.sinter_decoders")
    return module if name == "sinter_decoders" else getattr(module, name)
