"""Compares decoders on the same shots, and tells which differences are real. Needs stim and SciPy.

>>> from qbaton import adapters, circuits
>>> circuit = circuits.memory_circuit("bb72", p=0.004)
>>> dem = circuit.detector_error_model()
>>> decoders = [adapters.make_qbaton(dem, algorithm=name) for name in ("relay", "bp")]
>>> relay, bp = run_matched(circuit, decoders, shots=1000, rounds=6)["decoders"]
>>> beat(relay["fails"], 1000, bp["fails"], 1000, failure_target=1)
True
"""

from qbaton._identity import dem_hash, model_fingerprint
from qbaton.validation._harness import APPROVED_TIE_BREAKS, run_matched
from qbaton.validation._paired import gap_to_mle_bootstrap, gate_a, per_shot_fails
from qbaton.validation._rates import (
    beat,
    bh_fdr,
    failures_to_shots,
    holm_bonferroni,
    multiplicity_grid,
    tie,
    tost_equivalent,
    wilson_ci,
    wilson_consistent,
)

__all__ = [
    "APPROVED_TIE_BREAKS",
    "beat",
    "bh_fdr",
    "dem_hash",
    "failures_to_shots",
    "gap_to_mle_bootstrap",
    "gate_a",
    "holm_bonferroni",
    "model_fingerprint",
    "multiplicity_grid",
    "per_shot_fails",
    "run_matched",
    "tie",
    "tost_equivalent",
    "wilson_ci",
    "wilson_consistent",
]
