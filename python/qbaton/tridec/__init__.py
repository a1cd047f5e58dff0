"""tridec's interface, on qbaton's decoders. docs/tridec.md lists the differences.

>>> import stim
>>> from qbaton import tridec
>>> dem = stim.DetectorErrorModel("error(0.1) D0 L0\\nerror(0.1) D0 D1\\nerror(0.1) D1")
>>> tridec.from_dem(dem, algorithm="relay").decode_batch([[1, 0], [1, 1]]).tolist()
[[True], [False]]
"""

from qbaton import __version__
from qbaton.tridec._devices import available_backends, resolve_backend
from qbaton.tridec.api import BpDecoder, RelayBpDecoder, from_dem, from_matrices
from qbaton.tridec.dem import extract

__all__ = [
    "BpDecoder",
    "RelayBpDecoder",
    "__version__",
    "available_backends",
    "extract",
    "from_dem",
    "from_matrices",
    "resolve_backend",
]
