"""tridec's classes `BpDecoder` and `RelayBpDecoder`, implemented with qbaton's decoders."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
import stim
from numpy.typing import ArrayLike, NDArray

import qbaton
from qbaton._options import for_json
from qbaton.adapters import _TIE_BREAKS, RELAY_DEFAULTS, matrices
from qbaton.tridec import _inputs
from qbaton.tridec._devices import Place, available_backends, place_of, resolve_backend

__all__ = [
    "BpDecoder",
    "RelayBpDecoder",
    "available_backends",
    "from_dem",
    "from_matrices",
    "resolve_backend",
]


class _Decoder:
    algorithm: ClassVar[str]
    tie_break: str
    name: str
    config: dict[str, Any]
    qbaton: qbaton.Decoder
    """The decoder that does the work, with qbaton's own interface."""

    def __init__(self, model: _inputs.Model, place: Place, dem: Any, **options: Any) -> None:
        self.qbaton = model.decoder(**place.options, **options)
        self.backend, self.device, self.dem = place.backend, place.device, dem
        self.n_checks, self.n_bits = model.checks.shape
        self.n_obs = None if model.observables is None else model.observables.shape[0]
        implementation = f"{qbaton.__version__}, {self.qbaton.backend}, {options['precision']}"
        self.config = {
            "decoder": f"tridec.{type(self).__name__}",
            "backend": self.backend,
            "qbaton": implementation,
        }

    @classmethod
    def from_dem(
        cls, dem: stim.DetectorErrorModel, backend: str = "auto", device: object = None, **opts: Any
    ) -> Self:
        make: Any = cls
        decoder: Self = make(*matrices(dem), backend=backend, device=device, dem=dem, **opts)
        return decoder

    def decode_batch(self, detection_events: ArrayLike) -> NDArray[Any]:
        """Returns the observable flips as bool, or uint8 error estimates without observables."""
        estimates = self.n_obs is None
        shots = _inputs.shots_of(detection_events, modulo_2=estimates and self.algorithm == "bp")
        # qbaton's `decode_batch` could give a warning that suggests a preset, and tridec has none.
        name = "errors" if estimates else "observables"
        rows: NDArray[Any] = self.qbaton._decode(shots, [name], None, False, False)[name]
        return rows if estimates else rows.view(np.bool_)

    def decode(self, detection_events: ArrayLike) -> NDArray[Any]:
        """Decodes one shot, and returns the row that `decode_batch` would give for it."""
        row: NDArray[Any] = self.decode_batch(np.reshape(detection_events, (1, -1)))[0]
        return row


class BpDecoder(_Decoder):
    """Min-sum BP, for exactly `max_iter` iterations.

    `block_s` and the `cuda_graph` options are accepted and ignored. `dtype` is qbaton's addition:
    by default "float32" on a GPU and "float64" otherwise, as in tridec; "fixed" is the fastest.
    """

    algorithm = "bp"
    tie_break = _TIE_BREAKS[algorithm]

    def __init__(
        self,
        H: Any,
        priors: ArrayLike,
        observables: Any = None,
        backend: str = "auto",
        device: object = None,
        max_iter: int = 30,
        ms_scaling_factor: float = 0.625,
        block_s: int = 256,
        dem: stim.DetectorErrorModel | None = None,
        cuda_graph: bool | str = "auto",
        cuda_graph_max_s: int = 256,
        cuda_graph_cache: int = 16,
        dtype: object = None,
    ) -> None:
        if cuda_graph not in (True, False, "auto"):
            raise ValueError(f"cuda_graph must be True, False or 'auto', not {cuda_graph!r}")
        place = place_of(backend, device)
        on_gpu = place.backend in ("triton", "metal", "cuda", "opencl")
        default_precision = "float32" if on_gpu else "float64"
        super().__init__(
            _inputs.model_of(H, priors, observables),
            place,
            dem,
            precision=_inputs.precision_of(dtype or default_precision),
            **_inputs.bp_options(max_iter, ms_scaling_factor),
        )
        self.max_iter, self.ms_scaling_factor = int(max_iter), float(ms_scaling_factor)
        self.name = f"portable-bp[{self.backend}]"
        self.config |= {
            "bp_method": "minimum_sum",
            "ms_scaling_factor": self.ms_scaling_factor,
            "max_iter": self.max_iter,
            "schedule": "parallel",
        }


class RelayBpDecoder(_Decoder):
    """Relay-BP as published, on any back end.

    `block_s`, `block` and `num_warps` are accepted and ignored. `dtype` is by default
    "float64", or "float32" on "metal", as in tridec; "fixed" is several times faster.
    """

    algorithm = "relay"
    tie_break = _TIE_BREAKS[algorithm]

    def __init__(
        self,
        H: Any,
        priors: ArrayLike,
        observables: Any = None,
        backend: str = "auto",
        device: object = None,
        block_s: int = 256,
        dtype: object = None,
        dem: stim.DetectorErrorModel | None = None,
        megakernel: bool = True,
        **relay_params: Any,
    ) -> None:
        options, place = _inputs.relay_options(relay_params, megakernel), place_of(backend, device)
        default_precision = "float32" if place.backend == "metal" else "float64"
        precision = _inputs.precision_of(dtype or default_precision)
        model = _inputs.model_of(H, priors, observables)
        super().__init__(model, place, dem, precision=precision, **options)
        self.megakernel = bool(megakernel)
        impl = "megakernel" if megakernel else "two-kernel"
        self.name = f"portable-relay-bp[{self.backend},{impl}]"
        self.config |= {"impl": impl, "dtype": precision, **for_json(RELAY_DEFAULTS | relay_params)}


def _decoder_class(algorithm: str) -> type[BpDecoder | RelayBpDecoder]:
    if algorithm not in ("bp", "relay"):
        raise ValueError(f"algorithm must be bp or relay, not {algorithm!r}")
    return BpDecoder if algorithm == "bp" else RelayBpDecoder


def from_dem(
    dem: stim.DetectorErrorModel,
    backend: str = "auto",
    algorithm: str = "bp",
    device: object = None,
    **opts: Any,
) -> BpDecoder | RelayBpDecoder:
    """A `BpDecoder` or a `RelayBpDecoder` for a stim model."""
    return _decoder_class(algorithm).from_dem(dem, backend, device, **opts)


def from_matrices(
    H: Any,
    priors: ArrayLike,
    observables: Any = None,
    backend: str = "auto",
    algorithm: str = "bp",
    device: object = None,
    **opts: Any,
) -> BpDecoder | RelayBpDecoder:
    """A `BpDecoder` or a `RelayBpDecoder` for dense or sparse matrices."""
    return _decoder_class(algorithm)(H, priors, observables, backend, device, **opts)
