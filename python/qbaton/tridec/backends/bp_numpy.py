"""tridec's baseline, which here runs on the `cpu` back end."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbaton.tridec.backends._base import MinSumOnCpu

__all__ = ["BpBaseline"]


class BpBaseline(MinSumOnCpu):
    """Min-sum BP in float64."""

    def __init__(
        self,
        H: Any,
        priors: ArrayLike,
        max_iter: int = 30,
        ms_scaling_factor: float = 0.625,
        schedule: str = "parallel",
    ) -> None:
        if schedule != "parallel":
            raise ValueError(f"BpBaseline's schedule must be parallel, not {schedule!r}")
        super().__init__(H, priors, max_iter, ms_scaling_factor, "float64")
        self.schedule = schedule

    def run_iterations(  # type: ignore[override]
        self, syndrome: ArrayLike, n_iter: int | None = None, return_messages: bool = False
    ) -> dict[str, Any]:
        """As for the other classes, but without a device."""
        return super().run_iterations(syndrome, n_iter, "cpu", return_messages)

    def decode(self, syndrome: ArrayLike, max_iter: int | None = None) -> NDArray[np.uint8]:
        """One shot's error estimate."""
        return np.asarray(self.run_iterations(syndrome, max_iter)["hard"])
