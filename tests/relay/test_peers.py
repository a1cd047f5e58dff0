"""The reference in float64 against relay-bp and ldpc, shot by shot."""

import numpy as np
import pytest
import scipy.sparse

import qbaton
from support import bb72, matrices, sample


@pytest.fixture(scope="module")
def workload():
    checks, priors, _ = matrices(bb72(0.005))
    return scipy.sparse.csr_matrix(checks), priors, sample(bb72(0.005), 300)[0].astype(np.uint8)


@pytest.mark.parametrize(
    "options",
    [
        {"stop_nconv": 5},
        {"stop_nconv": 1, "alpha": 0.8},
        {"stop_nconv": 2, "alpha": 0.0},
        {"stopping_criterion": "pre_iter", "pre_iter": 5, "num_sets": 6},
        {"stopping_criterion": "all", "num_sets": 4},
    ],
    ids=str,
)
def test_relay_bp(workload, options):
    relay_bp = pytest.importorskip("relay_bp", reason="relay-bp has no wheel for this Python")
    checks, priors, shots = workload
    gammas = np.random.default_rng(0).uniform(-0.24, 0.66, (20, len(priors)))
    options = {"gamma0": 0.1, "num_sets": 20, "explicit_gammas": gammas} | options
    peer = relay_bp.RelayDecoderF64(checks, priors, **options)
    theirs = [peer.decode_detailed(shot) for shot in shots]
    decoder = qbaton.from_matrices(
        checks, priors, backend="reference", precision="float64", **options
    )
    ours = decoder.decode_detailed(shots, errors=True, posteriors=True)

    assert ours.converged.tolist() == [result.success for result in theirs]
    if options.get("stop_nconv") == 1:
        np.testing.assert_array_equal(ours.posteriors, [r.posterior_ratios for r in theirs])
    # Between solutions of equal weight, the rounding of relay-bp's floating-point sum decides.
    corrections = np.array([result.decoding for result in theirs])
    differing = (ours.errors != corrections).any(axis=1)
    llrs = np.log((1 - priors) / priors)
    np.testing.assert_allclose(ours.errors @ llrs, corrections @ llrs, rtol=0, atol=1e-9)
    assert ours.converged[differing].all()
    assert differing.mean() < 0.04


@pytest.mark.parametrize("scale", [0.625, 1.0, 0.0])
def test_ldpc(workload, scale):
    ldpc = pytest.importorskip("ldpc", reason="ldpc has no wheel for this Python")
    checks, priors, shots = workload
    options = {"max_iter": 30, "ms_scaling_factor": scale}
    peer = ldpc.BpDecoder(checks, error_channel=list(priors), bp_method="minimum_sum", **options)
    decoder = qbaton.from_matrices(checks, priors, None, "bp", "reference", "float64", **options)
    ours = decoder.decode_detailed(shots, errors=True, posteriors=True)
    assert 0 < ours.converged.sum() < len(shots)
    # ldpc answers an empty shot without iterating.
    for k in np.flatnonzero(shots.any(axis=1)):
        np.testing.assert_array_equal(ours.errors[k], peer.decode(shots[k]))
        np.testing.assert_array_equal(ours.posteriors[k], peer.log_prob_ratios)
        assert (ours.converged[k], ours.iterations[k]) == (peer.converge, peer.iter)
