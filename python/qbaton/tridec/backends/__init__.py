"""tridec's lower-level classes. All of them run qbaton's decoders."""

from qbaton.tridec.backends.bp_numpy import BpBaseline

__all__ = ["BpBaseline"]
