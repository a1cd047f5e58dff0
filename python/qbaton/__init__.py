"""Relay-BP, min-sum BP and BP+OSD decoders for quantum LDPC codes.

>>> import qbaton
>>> decoder = qbaton.from_dem("error(0.1) D0 L0\\nerror(0.1) D0 D1\\nerror(0.1) D1")
>>> decoder.decode_batch([[1, 0], [1, 1]]).tolist()
[[1], [0]]
"""

from qbaton import _native
from qbaton._collect.ranges import device_pool
from qbaton._collect.run import collect
from qbaton._decoder import Counts, Decoder, Results
from qbaton._error_decoder import ErrorDecoder
from qbaton._errors import BackendError, ConvergenceWarning, DoubtWarning, FallbackWarning
from qbaton._estimate.plot import plot_estimates
from qbaton._estimate.result import Estimate, Rate
from qbaton._estimate.run import estimate
from qbaton._factories import (
    available_backends,
    circuit_model,
    from_circuit,
    from_dem,
    from_matrices,
)
from qbaton._fit import fit
from qbaton._postselection import DiscardCurve, discard_curve
from qbaton._stream import Stream

__version__: str = _native.VERSION

__all__ = [
    "BackendError",
    "ConvergenceWarning",
    "Counts",
    "Decoder",
    "DiscardCurve",
    "DoubtWarning",
    "ErrorDecoder",
    "Estimate",
    "FallbackWarning",
    "Rate",
    "Results",
    "Stream",
    "__version__",
    "available_backends",
    "circuit_model",
    "collect",
    "device_pool",
    "discard_curve",
    "estimate",
    "fit",
    "from_circuit",
    "from_dem",
    "from_matrices",
    "plot_estimates",
]
