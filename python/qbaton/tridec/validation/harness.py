"""Another name for `qbaton.validation`."""

from qbaton.validation import *  # noqa: F403
