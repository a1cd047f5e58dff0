"""tridec's validation harness, which is `qbaton.validation`."""

from qbaton.validation import *  # noqa: F403
from qbaton.validation import __all__ as __all__
