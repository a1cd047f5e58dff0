"""The ways to make a decoder."""

from __future__ import annotations

from typing import Any, Protocol

from qbaton import _matrices, _native, _options
from qbaton._arrays import Array
from qbaton._decoder import Decoder


class DetectorErrorModel(Protocol):
    """Stands for `stim.DetectorErrorModel` in annotations, so that stim need not be installed."""

    @property
    def num_errors(self) -> int: ...


class Circuit(Protocol):
    """Stands for `stim.Circuit` in the same way."""

    @property
    def num_measurements(self) -> int: ...


def available_backends() -> list[str]:
    """Lists the back ends that can run on this machine, with the GPU back ends first."""
    return _native.available_backends()


def dem_text(dem: DetectorErrorModel | str | bytes) -> str | bytes:
    if isinstance(dem, str | bytes):
        return dem
    # A decoder has `num_errors` too, but no text of its own: its `str` is only its `repr`.
    if not hasattr(dem, "num_errors") or type(dem).__str__ is object.__str__:
        raise TypeError(
            f"dem must be a stim.DetectorErrorModel or its text, not {type(dem).__name__}: "
            "use qbaton.circuit_model(circuit) for a circuit, and read a file first"
        )
    return str(dem)


def from_dem(
    dem: DetectorErrorModel | str | bytes,
    algorithm: str = "relay",
    backend: str = "auto",
    precision: str = "fixed",
    **options: object,
) -> Decoder:
    """Makes a decoder for a stim detector error model, or for its text.

    Args:
        algorithm: "relay", "correlated", "bp" or "bposd".
        backend: "auto", or one of `available_backends()`.
        precision: "fixed", "float32" or "float64".
        options: such as `preset="accurate"`; `qbaton --help` lists them. None means the default.

    >>> from_dem("error(0.1) D0 L0\\nerror(0.2) D0 D1", num_sets=60).decode([1, 0]).tolist()
    [1]
    """
    settings = _options.encode(algorithm=algorithm, backend=backend, precision=precision, **options)
    return Decoder(dem_text(dem), settings)


def circuit_model(circuit: Circuit, *, approximate_disjoint_errors: bool = False) -> Any:
    """Returns the `stim.DetectorErrorModel` that `from_circuit` decodes with. Needs stim.

    For a circuit without heralded noise this is stim's own model. Otherwise each herald's cases
    are errors with the tag `qbaton-herald`, which docs/priors.md describes.

    Args:
        approximate_disjoint_errors: as in stim, for disjoint errors that no herald reveals.

    >>> import stim
    >>> circuit = stim.Circuit("HERALDED_ERASE(0.5) 0\\nM 0\\nDETECTOR rec[-2]\\nDETECTOR rec[-1]")
    >>> print(circuit_model(circuit))
    error[qbaton-herald=0.0](0.25) D0
    error[qbaton-herald=0.5](0.25) D0 D1
    detector D1
    """
    from qbaton._heralds import model_of_circuit  # That module imports stim.

    return model_of_circuit(circuit, approximate_disjoint_errors)


def from_circuit(
    circuit: Circuit,
    algorithm: str = "relay",
    backend: str = "auto",
    precision: str = "fixed",
    **options: object,
) -> Decoder:
    """Makes a decoder for a `stim.Circuit`. The other arguments are those of `from_dem`.

    The decoder takes stim's shots as they are. The heralds of `HERALDED_ERASE` and
    `HERALDED_PAULI_CHANNEL_1` that fire in a shot set that shot's priors.
    """
    settings = _options.encode(algorithm=algorithm, backend=backend, precision=precision, **options)
    return Decoder(str(circuit_model(circuit)), settings)


def from_matrices(
    H: Array,
    priors: Array,
    observables: Array | None = None,
    algorithm: str = "relay",
    backend: str = "auto",
    precision: str = "fixed",
    **options: object,
) -> Decoder:
    """Makes a decoder for a parity-check matrix. The other arguments are those of `from_dem`.

    Args:
        H: a row per detector and a column per error, dense or SciPy sparse, taken modulo 2.
            Rows that look like lists of column indices draw a warning.
        priors: each error's probability, or one number for all.
        observables: a row per observable. If this is None, the decoder returns error estimates.

    >>> from_matrices([[1, 1, 0], [0, 1, 1]], 0.1).decode([1, 1]).tolist()
    [0, 1, 0]
    """
    source = _matrices.encode(H, priors, observables)
    settings = _options.encode(algorithm=algorithm, backend=backend, precision=precision, **options)
    return Decoder(source, settings)
