"""Product-sum BP and the serial schedules, against plain definitions and across back ends."""

import itertools

import numpy as np
import pytest

import qbaton
import same_bits
from support import REP3, assert_same_bits, bb72, everything, interrupted_after, matrices, sample

PRODUCT_SUM = {"algorithm": "bp", "bp_method": "product_sum"}
VARIANTS = [
    {"algorithm": "bp", "bp_method": method, "schedule": schedule}
    for method in ("product_sum", "min_sum")
    for schedule in ("parallel", "serial", "shuffled")
]
CPU_VARIANTS = [{"backend": "cpu", "threads": 3}] + [
    {"backend": "cpu", "threads": 1, "instruction_set": name}
    for name in ("portable", "sse4.1", "avx2")
]
GPUS = [
    pytest.param(name, marks=[pytest.mark.gpu, getattr(pytest.mark, name)])
    for name in ("cuda", "opencl")
]


def plain_bp(checks, priors, shot, iterations, bp_method, schedule):
    """Returns the posteriors, by the textbook's rules. Min-sum is scaled by 0.75."""
    llrs = np.log(1 / priors - 1)
    told, sent = checks * llrs, np.zeros(checks.shape)

    def listen(v):
        for c in np.flatnonzero(checks[:, v]):
            others = told[c, [u for u in np.flatnonzero(checks[c]) if u != v]]
            if bp_method == "product_sum":
                sent[c, v] = (-1) ** shot[c] * 2 * np.arctanh(np.tanh(others / 2).prod())
            else:
                sent[c, v] = (-1) ** shot[c] * 0.75 * np.sign(others).prod() * abs(others).min()

    for _, v in itertools.product(range(iterations), range(len(priors))):
        listen(v)
        if schedule == "serial" or v == len(priors) - 1:
            done = [v] if schedule == "serial" else slice(None)
            told[:, done] = (llrs + sent.sum(axis=0) - sent)[:, done]
    return llrs + sent.sum(axis=0)


@pytest.mark.parametrize("schedule", ["parallel", "serial"])
@pytest.mark.parametrize("bp_method", ["product_sum", "min_sum"])
def test_against_the_definition(bp_method, schedule):
    rng = np.random.default_rng(1)
    checks = np.unique(rng.random((12, 40)) < 0.25, axis=1)
    checks = rng.permutation(checks[:, checks.any(axis=0)], axis=1).astype(int)
    priors = rng.uniform(0.02, 0.7, checks.shape[1])
    shots = rng.integers(0, 2, (5, 12))
    options = {"bp_method": bp_method, "schedule": schedule, "early_exit": False, "max_iter": 4}
    options["alpha"] = 0.75 if bp_method == "min_sum" else None
    decoder = qbaton.from_matrices(checks, priors, None, "bp", "cpu", "float64", **options)
    expected = [plain_bp(checks, priors, shot, 4, bp_method, schedule) for shot in shots]
    np.testing.assert_allclose(everything(decoder, shots)["posteriors"], expected, atol=1e-9)


@pytest.mark.parametrize("schedule", ["parallel", "serial", "shuffled"])
def test_product_sum_is_exact_on_a_tree_even_where_tanh_rounds_to_1(schedule):
    priors = np.array([1e-20, 1e-18, 0.1, 1e-25])
    checks = np.eye(3, 4) + np.eye(3, 4, 1)
    options = PRODUCT_SUM | {"schedule": schedule, "early_exit": False, "max_iter": 9}
    decoder = qbaton.from_matrices(checks, priors, backend="cpu", **options)
    signs = np.array([1, 1, -1, -1])  # The two solutions are the first two errors, and the rest.
    expected = signs * (signs @ np.log(1 / priors - 1))
    np.testing.assert_allclose(everything(decoder, [[0, 1, 0]])["posteriors"][0], expected)


@pytest.mark.parametrize("options", VARIANTS[:3] + VARIANTS[4:], ids=str)
def test_no_prior_gives_a_nan(options):
    checks, _, _, shots = same_bits.small_matrices()
    extremes = [0, 5e-324, 1e-300, 1e-40, 0.5, 1 - 1e-16, 1]
    priors = np.random.default_rng(0).choice(extremes, (len(shots), checks.shape[1]))
    options = options | {"backend": "cpu", "max_iter": 300, "early_exit": False}
    for model_priors, own in (priors[0], None), (0.1, priors):
        results = everything(qbaton.from_matrices(checks, model_priors, **options), shots, own)
        assert not np.isnan(results["posteriors"]).any()
        assert not np.isnan(results["weight"]).any()


@pytest.mark.parametrize("seed", range(24))
def test_the_cpu_has_the_references_bits(seed):
    make, shots = same_bits.random_case(seed, with_options=False)
    options = VARIANTS[seed % 6 * (seed > 11)] | {"max_iter": 1 + seed, "early_exit": seed % 5 > 0}
    if seed % 2:
        options |= {"algorithm": "bposd", "osd_method": "osd_e", "osd_order": 4}
    decoder, expected = same_bits.compare_with_reference(make, shots, CPU_VARIANTS, **options)
    same_bits.assert_same_in_parts(decoder, shots, [1, 7], expected)


@pytest.mark.parametrize("backend", GPUS)
def test_a_gpu_has_the_references_bits_in_float64(backend):
    cases = [
        same_bits.small_case(),
        same_bits.high_degree_case(40),
        same_bits.random_case(3, False),
    ]
    settings = [{}, {"early_exit": False, "max_iter": 5}, {"algorithm": "bposd", "max_iter": 8}]
    for (make, shots), more in itertools.product(cases, settings):
        options = PRODUCT_SUM | more
        decoder, _ = same_bits.compare_with_reference(
            make, shots, [{"backend": backend}], **options
        )
        priors = np.random.default_rng(0).choice(
            [0, 0.01, 0.2, 0.8], (len(shots), decoder.num_errors)
        )
        expected = everything(make(backend="reference", **options), shots, priors)
        assert_same_bits(everything(decoder, shots, priors), expected)


@pytest.mark.parametrize("backend", GPUS)
def test_a_gpu_counts_the_same_failures_in_float64(backend, simulated):
    shots = 40 if simulated else 20_000
    counts = [
        qbaton.from_dem(bb72(0.005), backend=name, **PRODUCT_SUM).count_failures(shots, seed=1)
        for name in (backend, "cpu")
    ]
    assert counts[0] == counts[1]
    assert counts[0].unconverged > 0


@pytest.mark.parametrize("backend", GPUS)
def test_a_named_gpu_refuses_the_serial_schedule(backend):
    with pytest.raises(qbaton.BackendError, match="serial"):
        qbaton.from_dem(REP3, "bp", backend, schedule="serial")
    assert qbaton.from_dem(REP3, "bp", schedule="serial").backend == "cpu"


@pytest.mark.parametrize("options", VARIANTS[:3] + VARIANTS[4:], ids=str)
def test_own_priors_give_the_bits_of_a_decoder_made_with_them(options):
    checks, priors, _ = matrices(bb72())
    shots, other = sample(bb72(), 8)[0], priors * np.linspace(0.5, 2, len(priors))
    made, given = (
        qbaton.from_matrices(checks, p, backend="cpu", **options) for p in (other, priors)
    )
    assert_same_bits(everything(given, shots, np.tile(other, (8, 1))), everything(made, shots))


def test_the_seed_picks_the_shuffled_orders():
    shots = sample(bb72(), 50)[0]
    first, again, other = (
        qbaton.from_dem(bb72(), "bp", schedule="shuffled", seed=seed).decode_detailed(shots)
        for seed in (1, 1, 2)
    )
    assert first.iterations.tolist() == again.iterations.tolist() != other.iterations.tolist()


def test_windows_take_product_sum():
    events, flips = sample(bb72(0.002), 200)
    decoder = qbaton.from_dem(bb72(0.002), backend="cpu", window=4, commit=1, **PRODUCT_SUM)
    results = decoder.decode_detailed(events)
    assert results.converged.all()
    assert (results.observables != flips).any(axis=1).sum() < 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (PRODUCT_SUM | {"ms_scaling_factor": 0.5}, "product_sum"),
        ({"algorithm": "relay", "bp_method": "product_sum"}, "bp_method"),
        ({"algorithm": "bposd", "schedule": "serial", "osd_ranking": "average"}, "osd_ranking"),
        ({"algorithm": "bposd", "osd_method": "osd_e", "osd_order": 25}, "at most 24"),
    ],
)
def test_what_does_not_go_together_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        qbaton.from_dem(REP3, **options)


@pytest.mark.parametrize("options", VARIANTS[:2], ids=str)
def test_ctrl_c_ends_an_endless_shot(options):
    decoder = qbaton.from_dem(bb72(), backend="cpu", max_iter=10**9, early_exit=False, **options)
    with interrupted_after(0.1):
        decoder.decode_batch(sample(bb72(), 1)[0])
