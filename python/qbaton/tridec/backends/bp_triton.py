"""tridec's two-kernel BP, which here needs no Triton."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from qbaton.tridec.backends._base import MinSum

__all__ = ["BpTriton"]


class BpTriton(MinSum):
    """Min-sum BP in float32. `block_s` and the `cuda_graph` options are ignored."""

    def __init__(
        self,
        H: Any,
        priors: ArrayLike,
        max_iter: int = 30,
        ms_scaling_factor: float = 0.625,
        block_s: int = 256,
        cuda_graph: bool | str = "auto",
        cuda_graph_max_s: int = 256,
        cuda_graph_cache: int = 16,
    ) -> None:
        super().__init__(H, priors, max_iter, ms_scaling_factor, "float32")
        self.block_s, self.cuda_graph = block_s, cuda_graph
