"""tridec's lists of a Tanner graph's edges."""

from __future__ import annotations

from typing import Any

import numpy as np

from qbaton._columns import binary

__all__ = ["tanner_adjacency"]


def tanner_adjacency(H: Any) -> dict[str, Any]:
    """Each check's bits and each bit's checks, in rising order, as CSR and CSC arrays.

    >>> tanner_adjacency([[1, 1, 0], [0, 1, 1]])["bit_to_check_ptr"].tolist()
    [0, 1, 3, 4]
    """
    by_check = binary(H)
    result = {"n_checks": by_check.shape[0], "n_bits": by_check.shape[1]}
    for name, matrix in ("check_to_bit", by_check), ("bit_to_check", by_check.tocsc()):
        result[f"{name}_ptr"] = matrix.indptr.astype(np.int64)
        result[f"{name}_idx"] = matrix.indices.astype(np.int64)
    return result
