"""A stim model as tridec's dict of matrices."""

from __future__ import annotations

from typing import Any

import numpy as np
import stim

from qbaton._columns import columns_of, counts_matrix


def extract(dem: stim.DetectorErrorModel) -> dict[str, Any]:
    """Returns the model's check matrix `H`, observable matrix `Lo`, priors and sizes.

    The matrices have a column per error. A target that an error lists twice gets the entry 2, so
    read the matrices modulo 2.
    """
    columns = list(columns_of(dem))
    return {
        "H": counts_matrix([column.detectors for column in columns], dem.num_detectors),
        "Lo": counts_matrix([column.observables for column in columns], dem.num_observables),
        "priors": np.array([column.probability for column in columns], np.float64),
        "n_det": dem.num_detectors,
        "n_obs": dem.num_observables,
        "n_err": len(columns),
        "edges": [(frozenset(column.detectors), tuple(column.observables)) for column in columns],
    }
