"""tridec's two megakernel classes, which in tridec decode a batch in one kernel launch."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbaton.tridec.backends._base import MinSum
from qbaton.tridec.backends.relay_triton import RelayBpTriton

__all__ = ["BpMegaTriton", "RelayBpMegaTriton"]


class BpMegaTriton(MinSum):
    """Min-sum BP in float32. `block_s`, `block` and `num_warps` are ignored."""

    def __init__(
        self,
        H: Any,
        priors: ArrayLike,
        max_iter: int = 30,
        ms_scaling_factor: float = 0.625,
        block_s: int = 256,
        block: int | None = None,
        num_warps: int | None = None,
    ) -> None:
        super().__init__(H, priors, max_iter, ms_scaling_factor, "float32")
        self.block_s = block_s
        self.block, self.num_warps = block, num_warps


class RelayBpMegaTriton(RelayBpTriton):
    """Relay-BP as published. `block_s`, `block` and `num_warps` are ignored."""

    last_stats: dict[str, NDArray[Any]] | None = None
    """After `decode_batch`, each shot's `nconv`, `legs`, `iters` and `best_w`."""

    def __init__(
        self,
        H: Any,
        priors: ArrayLike,
        gamma0: float = 0.1,
        pre_iter: int = 80,
        num_sets: int = 60,
        set_max_iter: int = 60,
        gamma_dist_interval: tuple[float, float] = (-0.24, 0.66),
        stop_nconv: int = 5,
        stopping_criterion: str = "nconv",
        alpha: float = 1.0,
        gamma_seed: int = 12345,
        block_s: int = 256,
        dtype: object = "float64",
        block: int | None = None,
        early_exit: bool = True,
        num_warps: int | None = None,
    ) -> None:
        self._configure(locals(), megakernel=True)

    def decode_batch(self, dets: ArrayLike, device: object = "cuda") -> NDArray[np.bool_]:
        results = self._predict(dets, device)
        # qbaton measures a weight from the likeliest error pattern, and tridec from the pattern
        # with no errors. The two differ by the weights of the errors with p > 1/2.
        weights = results.weight + self.lam[self.lam < 0].sum()
        self.last_stats = {
            "nconv": results.solutions.astype(np.int32),
            "legs": results.legs.astype(np.int32),
            "iters": results.iterations.astype(np.int32),
            "best_w": np.where(results.converged, weights, np.inf),
        }
        return results.observables.view(np.bool_)
