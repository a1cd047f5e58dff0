"""tridec's two-kernel Relay-BP, which here needs no Triton."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbaton.tridec import _inputs
from qbaton.tridec.backends._base import Backend

__all__ = ["RelayBpTriton"]


class RelayBpTriton(Backend):
    """Relay-BP as published. `block_s` is ignored."""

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
    ) -> None:
        self._configure(locals(), megakernel=False)

    def _configure(self, given: dict[str, Any], megakernel: bool) -> None:
        """`given` has the constructor's arguments by name."""
        params = {name: given[name] for name in _inputs.RELAY_PARAMETERS & given.keys()}
        options = _inputs.relay_options(params, megakernel)
        options["precision"] = _inputs.precision_of(given["dtype"])
        super().__init__(given["H"], given["priors"], given["alpha"], options)
        vars(self).update(params, dtype=options["precision"])
        self.gamma_lo, self.gamma_hi = given["gamma_dist_interval"]

    def minsum_posterior_batch(
        self,
        syndromes: ArrayLike,
        n_iter: int,
        gamma: float = 0.0,
        alpha: float | None = None,
        device: object = "cuda",
    ) -> NDArray[np.float64]:
        """Each shot's posteriors after `n_iter` iterations of plain min-sum."""
        if gamma != 0:
            raise NotImplementedError("tridec's memory term is not the paper's, so gamma must be 0")
        options = _inputs.bp_options(n_iter, self.ms if alpha is None else alpha)
        options["precision"] = self._options["precision"]
        return self._posteriors(syndromes, n_iter, device, options)
