"""tridec's class for torch, which here needs none."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from qbaton.tridec.backends._base import MinSumOnCpu

__all__ = ["BpGpu"]


class BpGpu(MinSumOnCpu):
    """Min-sum BP. `dtype` is torch's, NumPy's or a name. The default device is "cpu"."""

    def __init__(
        self,
        H: Any,
        priors: ArrayLike,
        max_iter: int = 30,
        ms_scaling_factor: float = 0.625,
        dtype: object = "float64",
    ) -> None:
        super().__init__(H, priors, max_iter, ms_scaling_factor, dtype)
        self.dtype = dtype
