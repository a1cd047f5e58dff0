"""One interface to qbaton's and other packages' decoders, for `qbaton.validation.run_matched`.

This module needs stim and SciPy. Another package is imported only when its adapter is made.

>>> dem = stim.DetectorErrorModel("error(0.1) D0 L0\\nerror(0.1) D0 D1\\nerror(0.1) D1")
>>> adapter = make_qbaton(dem, algorithm="bp")
>>> adapter.name, adapter.decode_batch([[1, 0], [1, 1]]).tolist()
('qbaton-bp', [[True], [False]])
"""

from __future__ import annotations

import functools
import importlib
import importlib.metadata
import importlib.util
from collections.abc import Callable, Iterable
from types import MappingProxyType
from typing import Any

import numpy as np
import stim
from numpy.typing import ArrayLike, NDArray

import qbaton
from qbaton._arrays import checked_shots
from qbaton._columns import matrices, require_dem, unrolled
from qbaton._identity import model_fingerprint
from qbaton._options import for_json, resolve

__all__ = [
    "DEFAULT_DECODERS",
    "RELAY_DEFAULTS",
    "Adapter",
    "build_decoders",
    "ldpc_available",
    "make_bp",
    "make_bplsd",
    "make_bposd0",
    "make_bposd10",
    "make_pymatching",
    "make_qbaton",
    "make_relay_bp",
    "make_tesseract",
    "matrices",
    "relay_bp_available",
]

_TIE_BREAKS = {
    "auto": "spliced_passes_majority_on_ties",
    "correlated": "spliced_passes_earliest_on_ties",
    "bp": "min_sum_parallel_hard_decision",
    "bposd": "osd_earliest_lightest",
    "relay": "relay_bp_nconv_disjoint_ensemble",
}
# These are tridec's defaults, used for relay-bp and `qbaton.tridec`. qbaton's own defaults differ.
RELAY_DEFAULTS = MappingProxyType(
    {
        "gamma0": 0.1,
        "pre_iter": 80,
        "num_sets": 60,
        "set_max_iter": 60,
        "gamma_dist_interval": (-0.24, 0.66),
        "stop_nconv": 5,
        "stopping_criterion": "nconv",
    }
)
_LDPC_SETTINGS = {
    "bp_method": "minimum_sum",
    "ms_scaling_factor": 0.625,
    "max_iter": 30,
    "schedule": "parallel",
}
_LDPC_SMALLEST_PRIOR = 1e-6


class Adapter:
    """A decoder for `dem`, with the name and settings that `run_matched` records for the decoder.

    Args:
        config: the decoder's settings, ready for JSON.
        tie_break: the name of the rule by which the decoder chooses among possible answers.
        decode: takes shots as a C-ordered uint8 array of 0 and 1, and returns observable flips.
    """

    def __init__(
        self,
        dem: stim.DetectorErrorModel,
        name: str,
        config: dict[str, Any],
        tie_break: str,
        decode: Callable[[NDArray[np.uint8]], ArrayLike],
    ) -> None:
        self.dem, self.name, self.config, self.tie_break = dem, name, config, tie_break
        self._decode = decode
        self._detectors, self._observables = dem.num_detectors, dem.num_observables

    def __repr__(self) -> str:
        return f"<qbaton.adapters.Adapter: {self.name}>"

    def decode_batch(self, dets: ArrayLike) -> NDArray[np.bool_]:
        """Predicts a row of observable flips for each row of detection events."""
        shots = checked_shots(
            np.atleast_2d(dets), self._detectors, self._observables, bit_packed=False
        )
        if not len(shots):
            return np.zeros((0, self._observables), bool)
        flips = self._decode(np.ascontiguousarray(shots).view(np.uint8))
        return np.asarray(flips, bool).reshape(len(shots), self._observables)


def _import_or_explain(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        message = f"this adapter needs {module}: install qbaton with its `{extra}` extra"
        raise ImportError(message, name=module) from error


def ldpc_available() -> bool:
    return importlib.util.find_spec("ldpc") is not None


def relay_bp_available() -> bool:
    return importlib.util.find_spec("relay_bp") is not None


def _observables_by(decoder: qbaton.Decoder, shots: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Predicts the observables. Pickled adapters name this function, so it may not be renamed."""
    return decoder.decode_detailed(shots.view(bool)).observables


def make_qbaton(dem: stim.DetectorErrorModel, name: str | None = None, **options: Any) -> Adapter:
    """Wraps `qbaton.from_dem(dem, **options)`. The config also lists the defaults that apply."""
    require_dem(dem)
    decoder = qbaton.from_dem(dem, **options)
    given = {key: value for key, value in options.items() if value is not None}
    settings = resolve(**given)
    algorithm = "auto" if decoder.recipe else settings["algorithm"].value
    config: dict[str, Any] = {"decoder": "qbaton", "version": qbaton.__version__}
    defaults = {k: s.default for k, s in settings.items() if not s.is_set and s.default is not None}
    config |= {"recipe": decoder.recipe} if decoder.recipe else defaults
    config |= for_json(given) | {"backend": decoder.backend, "device_name": decoder.device_name}
    decode = functools.partial(_observables_by, decoder)
    return Adapter(dem, name or f"qbaton-{algorithm}", config, _TIE_BREAKS[algorithm], decode)


def _make_ldpc(
    dem: stim.DetectorErrorModel, name: str, kind: str, tie_break: str, **settings: Any
) -> Adapter:
    decoder_class = getattr(_import_or_explain("ldpc", "ldpc"), kind)
    checks, priors, observables = matrices(dem)
    priors = priors.clip(_LDPC_SMALLEST_PRIOR, 1 - _LDPC_SMALLEST_PRIOR)
    settings = _LDPC_SETTINGS | settings
    # ldpc's BpDecoder tells a syndrome from a received word by its length, which is ambiguous when
    # the model has as many errors as detectors.
    hint = {"input_vector_type": "syndrome"} if kind == "BpDecoder" else {}
    decoder = decoder_class(checks, error_channel=priors.tolist(), **settings, **hint)
    return Adapter(
        dem,
        name,
        {"decoder": kind, **settings},
        tie_break,
        lambda shots: [observables @ decoder.decode(shot) % 2 for shot in shots],
    )


def make_bp(dem: stim.DetectorErrorModel) -> Adapter:
    """ldpc's min-sum BP: 30 iterations, scaled by 0.625."""
    return _make_ldpc(dem, "BP", "BpDecoder", _TIE_BREAKS["bp"])


def make_bposd0(dem: stim.DetectorErrorModel) -> Adapter:
    """`make_bp`, followed by OSD of order 0."""
    settings = {"osd_method": "osd_0", "osd_order": 0}
    return _make_ldpc(dem, "BPOSD-0", "BpOsdDecoder", "osd0_reliability_order", **settings)


def make_bposd10(dem: stim.DetectorErrorModel) -> Adapter:
    """`make_bp`, followed by OSD with a combination sweep of order 10."""
    settings = {"osd_method": "osd_cs", "osd_order": 10}
    return _make_ldpc(dem, "BPOSD-10", "BpOsdDecoder", "osd_cs_order10", **settings)


def make_bplsd(dem: stim.DetectorErrorModel) -> Adapter:
    """`make_bp`, followed by LSD with a combination sweep of order 10."""
    settings = {"lsd_method": "lsd_cs", "lsd_order": 10}
    return _make_ldpc(dem, "BPLSD", "BpLsdDecoder", "lsd_cs_order10", **settings)


def make_relay_bp(dem: stim.DetectorErrorModel, **params: Any) -> Adapter:
    """IBM's relay-bp in float64, with `RELAY_DEFAULTS` updated by `params`."""
    relay_bp = _import_or_explain("relay_bp", "relay-bp")
    checks, priors, observables = matrices(dem)
    settings = RELAY_DEFAULTS | params
    decoder = relay_bp.RelayDecoderF64(checks, priors, **settings)
    config = {"decoder": "RelayBP", "relay_bp_version": importlib.metadata.version("relay-bp")}
    return Adapter(
        dem,
        "RelayBP",
        config | for_json(settings),
        _TIE_BREAKS["relay"],
        lambda shots: [observables @ decoder.decode(shot) % 2 for shot in shots],
    )


def make_pymatching(
    dem: stim.DetectorErrorModel,
    decomposed: stim.DetectorErrorModel | None = None,
    *,
    enable_correlations: bool = False,
) -> Adapter:
    """PyMatching, which needs every error in parts that flip one or two detectors.

    Args:
        decomposed: the same model with `decompose_errors=True`, if `dem` is not decomposed.
        enable_correlations: use two-pass correlated matching, if PyMatching's version has it.
    """
    pymatching = _import_or_explain("pymatching", "pymatching")
    if decomposed is not None and model_fingerprint(decomposed) != model_fingerprint(dem):
        raise ValueError("decomposed is not the same model as dem")
    graphlike: Any = dem if decomposed is None else decomposed
    # PyMatching silently ignores an error that flips more than two detectors, so refuse one here.
    for line in unrolled(graphlike):
        for part in line.target_groups() if line.type == "error" else ():
            if sum(target.is_relative_detector_id() for target in part) > 2:
                raise ValueError(
                    f"PyMatching cannot take `{line}`: also pass "
                    "decomposed=circuit.detector_error_model(decompose_errors=True)"
                )
    settings = {"enable_correlations": True} if enable_correlations else {}
    matching = pymatching.Matching.from_detector_error_model(graphlike, **settings)
    config = {"decoder": "PyMatching", "pymatching_version": pymatching.__version__, **settings}
    name = "PyMatching-correlated" if enable_correlations else "PyMatching"
    decode = functools.partial(matching.decode_batch, **settings)
    return Adapter(dem, name, config, "mwpm_sparse_blossom", decode)


def make_tesseract(dem: stim.DetectorErrorModel, det_beam: int = 64, **params: Any) -> Adapter:
    """Google's Tesseract, a search for the likeliest error. `params` go to its TesseractConfig.

    If `det_beam` is not 64, add the adapter's `tie_break` to `validation.APPROVED_TIE_BREAKS`.
    """
    tesseract = _import_or_explain("tesseract_decoder", "tesseract").tesseract
    decoder = tesseract.TesseractConfig(dem=dem, det_beam=det_beam, **params).compile_decoder()
    config = {"decoder": "Tesseract", "det_beam": det_beam, **for_json(params)}
    config["tesseract_version"] = importlib.metadata.version("tesseract-decoder")

    def decode(shots: NDArray[np.uint8]) -> NDArray[np.bool_]:
        # Tesseract omits trailing observables that no error flips, so its rows are padded.
        flips = decoder.decode_batch(shots.view(bool))
        return np.pad(np.asarray(flips, bool), ((0, 0), (0, dem.num_observables - flips.shape[1])))

    return Adapter(dem, "Tesseract", config, f"astar_beam{det_beam}_lowest_cost", decode)


_LDPC_MAKERS = {
    "BPOSD-0": make_bposd0,
    "BPOSD-10": make_bposd10,
    "BPLSD": make_bplsd,
    "BP": make_bp,
}
DEFAULT_DECODERS = tuple(_LDPC_MAKERS)


def build_decoders(
    dem: stim.DetectorErrorModel,
    which: Iterable[str] = DEFAULT_DECODERS,
    include_relay: bool = False,
) -> list[Adapter]:
    """Makes the ldpc decoders named in `which`, then relay-bp if it is asked for and installed."""
    names = list(which)
    if unknown := [name for name in names if name not in _LDPC_MAKERS]:
        raise KeyError(f"unknown decoder {unknown[0]!r}; the names are {', '.join(_LDPC_MAKERS)}")
    relay = [make_relay_bp] if include_relay and relay_bp_available() else []
    return [make(dem) for make in [*map(_LDPC_MAKERS.__getitem__, names), *relay]]
