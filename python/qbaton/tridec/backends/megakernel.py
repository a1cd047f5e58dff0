"""tridec's two megakernel classes, which in tridec decode a batch in one kernel launch.

As in tridec, each method takes a `device`. Here the device may also be "cpu".
"""

from __future__ import annotations

import time
from typing import Any, Self

import numpy as np
import stim
from numpy.typing import ArrayLike, NDArray

import qbaton
from qbaton import _options
from qbaton._arrays import shaped_shots
from qbaton.adapters import matrices
from qbaton.tridec import _inputs
from qbaton.tridec._devices import place_of

__all__ = ["BpMegaTriton", "RelayBpMegaTriton"]


class _Megakernel:
    """The part that both classes share. It keeps a decoder for each device and set of options."""

    dem: stim.DetectorErrorModel | None = None

    def __init__(self, H: Any, priors: ArrayLike, ms: float, options: dict[str, Any]) -> None:
        _options.resolve(**options)  # Refuses bad options now; decoders are made on first use.
        self._model, self._options = _inputs.model_of(H, priors, None), options
        self._decoders: dict[str, qbaton.Decoder] = {}
        self.n_checks, self.n_bits = self._model.checks.shape
        self.n_edges, self.ms = self._model.checks.nnz, float(ms)
        self.lam = np.log((1 - self._model.priors) / self._model.priors)

    @property
    def H(self) -> NDArray[np.uint8]:
        return np.asarray(self._model.checks.toarray())

    @classmethod
    def from_dem(cls, dem: stim.DetectorErrorModel, *settings: Any, **named: Any) -> Self:
        """Makes a decoder for a stim model. The other arguments go to the constructor."""
        checks, priors, observables = matrices(dem)
        decoder = cls(checks, priors, *settings, **named)
        decoder._model = decoder._model._replace(observables=observables)
        decoder.dem = dem
        return decoder

    def _decode(
        self, shots: ArrayLike, device: object, options: dict[str, Any], posteriors: bool = False
    ) -> qbaton.Results:
        key = repr((device, options))
        if key not in self._decoders:
            place = place_of("torch", device)
            self._decoders[key] = self._model.decoder(**place.options, **options)
        return self._decoders[key].decode_detailed(_inputs.shots_of(shots), posteriors=posteriors)

    def _posteriors(
        self, shots: ArrayLike, iterations: int, device: object, options: dict[str, Any]
    ) -> NDArray[np.float64]:
        if iterations == 0:
            count = len(shaped_shots(_inputs.shots_of(shots), self.n_checks, 0, bit_packed=False))
            return np.tile(self.lam, (count, 1))
        return np.asarray(self._decode(shots, device, options, posteriors=True).posteriors)

    def _predict(self, dets: ArrayLike, device: object) -> qbaton.Results:
        if self._model.observables is None:
            raise RuntimeError("decode_batch needs an observable map; use from_dem")
        return self._decode(dets, device, self._options)

    def decode_batch(self, dets: ArrayLike, device: object = "cuda") -> NDArray[np.bool_]:
        """Each shot's observable flips."""
        return self._predict(dets, device).observables.view(np.bool_)

    @classmethod
    def bench_latency(
        cls,
        dem: stim.DetectorErrorModel,
        shots: int,
        device: object = "cuda",
        n_warmup: int = 10,
        n_iter: int = 100,
        *,
        seed: int = 0,
        **settings: Any,
    ) -> dict[str, Any]:
        """Times calls on uniformly random syndromes, from host memory to host memory."""
        decoder = cls.from_dem(dem, **settings)
        events = np.random.default_rng(seed).random((shots, decoder.n_checks)) < 0.5
        milliseconds = []
        for _ in range(n_warmup + n_iter):
            start = time.perf_counter()
            decoder.decode_batch(events, device)
            milliseconds.append(1000 * (time.perf_counter() - start))
        timed = milliseconds[n_warmup:]
        return settings | {
            "mean_ms": float(np.mean(timed)),
            "p99_9_ms": float(np.percentile(timed, 99.9)),
            "throughput_shots_per_s": float(1000 * shots / np.mean(timed)),
            "per_syndrome_us": float(1000 * np.mean(timed) / shots),
            "used_cuda_events": False,
            "per_rep_ms": timed,
            "device": str(device),
            "shots": shots,
            "n_warmup": n_warmup,
            "n_iter": n_iter,
        }


class BpMegaTriton(_Megakernel):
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
        options = _inputs.bp_options(max_iter, ms_scaling_factor) | {"precision": "float32"}
        super().__init__(H, priors, ms_scaling_factor, options)
        self.max_iter, self.block_s = int(max_iter), block_s
        self.block, self.num_warps = block, num_warps

    def run_iterations_batch(
        self,
        syndromes: ArrayLike,
        n_iter: int | None = None,
        device: object = "cuda",
        return_messages: bool = False,
    ) -> NDArray[np.float64]:
        """Each shot's posteriors."""
        if return_messages:
            raise NotImplementedError("qbaton's kernels do not return their messages")
        count = self.max_iter if n_iter is None else n_iter
        return self._posteriors(syndromes, count, device, self._options | {"max_iter": count})

    def run_iterations(
        self,
        syndrome: ArrayLike,
        n_iter: int | None = None,
        device: object = "cuda",
        return_messages: bool = False,
    ) -> dict[str, NDArray[Any]]:
        """One shot's `posterior`, and its `hard` decisions."""
        posterior = self.run_iterations_batch(syndrome, n_iter, device, return_messages)[0]
        return {"posterior": posterior, "hard": (posterior < 0).astype(np.uint8)}


class RelayBpMegaTriton(_Megakernel):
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
        given = locals()
        params = {name: given[name] for name in _inputs.RELAY_PARAMETERS}
        options = _inputs.relay_options(params) | {"precision": _inputs.precision_of(dtype)}
        super().__init__(H, priors, alpha, options)
        vars(self).update(params, dtype=options["precision"])
        self.gamma_lo, self.gamma_hi = gamma_dist_interval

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
