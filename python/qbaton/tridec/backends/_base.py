"""What tridec's lower-level classes have in common.

As in tridec, each method takes a `device`. Here the device may always be "cpu".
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
from qbaton.tridec.backends._messages import trace


class Backend:
    """The part that all classes share. It keeps a decoder for each device and set of options."""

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

    def _shots(self, shots: ArrayLike) -> NDArray[np.bool_]:
        return np.asarray(shaped_shots(_inputs.shots_of(shots), self.n_checks, 0, bit_packed=False))

    def _posteriors(
        self, shots: ArrayLike, iterations: int, device: object, options: dict[str, Any]
    ) -> NDArray[np.float64]:
        if iterations == 0:
            return np.tile(self.lam, (len(self._shots(shots)), 1))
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


class MinSum(Backend):
    """Min-sum BP for a fixed number of iterations."""

    def __init__(
        self, H: Any, priors: ArrayLike, max_iter: int, ms_scaling_factor: float, dtype: object
    ) -> None:
        options = _inputs.bp_options(max_iter, ms_scaling_factor)
        options["precision"] = _inputs.precision_of(dtype)
        super().__init__(H, priors, ms_scaling_factor, options)
        self.max_iter = int(max_iter)

    def run_iterations_batch(
        self,
        syndromes: ArrayLike,
        n_iter: int | None = None,
        device: object = "cuda",
        return_messages: bool = False,
    ) -> Any:
        """Each shot's posteriors, or a dict of `posterior`, `hard`, `mu` and `nu`.

        The last two are the messages to and from the checks, with the edges listed check by check.
        """
        count = self.max_iter if n_iter is None else int(n_iter)
        if return_messages:
            return trace(self._model.checks, self.lam, self._shots(syndromes), self.ms, count)
        return self._posteriors(syndromes, count, device, self._options | {"max_iter": count})

    def run_iterations(
        self,
        syndrome: ArrayLike,
        n_iter: int | None = None,
        device: object = "cuda",
        return_messages: bool = False,
    ) -> dict[str, Any]:
        """One shot's `posterior` and `hard` decisions, and on request `bit_to_check` and
        `check_to_bit`, which map (check, bit) to a message."""
        rows = self.run_iterations_batch(np.ravel(syndrome) % 2, n_iter, device, return_messages)
        posterior = rows["posterior"][0] if return_messages else rows[0]
        result = {"posterior": posterior, "hard": (posterior < 0).astype(np.uint8)}
        if return_messages:
            edges = list(
                zip(*(each.tolist() for each in self._model.checks.nonzero()), strict=True)
            )
            for name, key in ("bit_to_check", "mu"), ("check_to_bit", "nu"):
                result[name] = dict(zip(edges, rows[key][0].tolist(), strict=True))
        return result


class MinSumOnCpu(MinSum):
    """`MinSum` for the classes whose default device in tridec is "cpu"."""

    def decode_batch(self, dets: ArrayLike, device: object = "cpu") -> NDArray[np.bool_]:
        return super().decode_batch(dets, device)

    def run_iterations_batch(
        self,
        syndromes: ArrayLike,
        n_iter: int | None = None,
        device: object = "cpu",
        return_messages: bool = False,
    ) -> Any:
        return super().run_iterations_batch(syndromes, n_iter, device, return_messages)

    def run_iterations(
        self,
        syndrome: ArrayLike,
        n_iter: int | None = None,
        device: object = "cpu",
        return_messages: bool = False,
    ) -> dict[str, Any]:
        return super().run_iterations(syndrome, n_iter, device, return_messages)
