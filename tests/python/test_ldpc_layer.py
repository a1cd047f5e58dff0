"""qbaton.ldpc, on its own and beside the installed ldpc."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
import sinter

import qbaton
from qbaton import ldpc
from support import REPETITION_CIRCUIT, bb72, matrices, sample, surface_code

CHAIN = np.eye(4, 5, dtype=int) + np.eye(4, 5, 1, dtype=int)
KINDS = [ldpc.BpDecoder, ldpc.BpOsdDecoder, ldpc.BpLsdDecoder, ldpc.bp_decoder, ldpc.bposd_decoder]
MIN_SUM = {"bp_method": "ms", "ms_scaling_factor": 0.625}


@pytest.fixture
def original():
    return pytest.importorskip("ldpc", reason="it has no wheel for this Python")


def uneven_model():
    """Returns checks with some equal columns, priors that leave no ties, and shots."""
    checks, priors, _ = matrices(bb72(0.005))
    checks, priors = np.hstack([checks, checks[:, :40]]), np.append(priors, priors[:40] / 3)
    priors *= np.random.default_rng(0).uniform(0.8, 1.2, len(priors))
    return scipy.sparse.csr_matrix(checks), priors, sample(bb72(0.005), 25)[0].astype(np.uint8)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("BpDecoder", {}),
        ("BpDecoder", {"bp_method": "ms", "ms_scaling_factor": 0}),
        ("BpDecoder", {"schedule": "serial"}),
        ("BpDecoder", MIN_SUM | {"schedule": "s", "serial_schedule_order": [*range(1623, -1, -1)]}),
        ("BpOsdDecoder", MIN_SUM),
        ("BpOsdDecoder", MIN_SUM | {"osd_method": 1, "osd_order": 5}),
        ("BpOsdDecoder", {"osd_method": "osd_e", "osd_order": 5}),
    ],
)
def test_answers_and_attributes_are_ldpcs(original, kind, settings):
    checks, priors, shots = uneven_model()
    ours, theirs = (
        getattr(package, kind)(checks, error_channel=list(priors), max_iter=4, **settings)
        for package in (ldpc, original)
    )
    names = ["converge", "iter", "error_channel", "bp_method", "schedule", "max_iter", "bit_count"]
    names += ["decoding"] if kind == "BpDecoder" else ["osd0_decoding", "bp_decoding"]
    for k, shot in enumerate(shots):
        if k == 15:
            for decoder in ours, theirs:
                decoder.update_channel_probs(priors * np.linspace(0.5, 1.5, len(priors)))
        errors, their_errors = ours.decode(shot), theirs.decode(shot)
        np.testing.assert_array_equal(ours.decoding, errors)
        if "osd_order" in settings:
            # ldpc's sweep weighs an error by ln(1 / p), so it may prefer a heavier candidate.
            weights = np.log(1 / ours.error_channel - 1)
            assert errors @ weights <= their_errors @ weights + 1e-4
            np.testing.assert_array_equal(checks @ errors % 2, shot)
        else:
            np.testing.assert_array_equal(errors, their_errors, strict=True)
        for name in names:
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), name)
        modest = abs(theirs.log_prob_ratios) < 20  # ldpc's tanh loses the digits of larger ones.
        np.testing.assert_allclose(
            ours.log_prob_ratios[modest], theirs.log_prob_ratios[modest], atol=1e-4
        )


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_is_the_loop(kind):
    checks, priors, shots = uneven_model()
    shots[3] = 0
    decoder = kind(checks, channel_probs=priors, max_iter=3, schedule="serial")
    decoder.serial_schedule_order = np.random.default_rng(0).permutation(len(priors))
    for channel in priors, np.where(np.arange(len(priors)) == 5, 0.9, priors[::-1]):
        decoder.update_channel_probs(channel)
        loop = [decoder.decode(shot) for shot in shots]
        np.testing.assert_array_equal(decoder.decode_batch(shots), loop, strict=True)
        assert not loop[3].any()
    assert decoder.decode_batch(shots[:0]).shape == (0, len(priors))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, ">i4", int, np.float32, float])
def test_decode_keeps_the_dtype(dtype):
    syndromes = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], dtype)
    errors = ldpc.BpOsdDecoder(CHAIN, error_rate=0.1).decode(syndromes[:, 0])
    np.testing.assert_array_equal(errors, np.array([0, 0, 1, 0, 0], dtype), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.longdouble])
def test_a_negative_zero_is_a_zero(dtype):
    decoder = ldpc.BpOsdDecoder(CHAIN, error_rate=0.1, input_vector_type="auto")
    errors = decoder.decode(np.array([-0.0, 1, 1, 0], dtype))
    np.testing.assert_array_equal(errors, np.array([0, 0, 1, 0, 0], dtype), strict=True)


def test_attributes_describe_the_last_shot_whatever_changes_later():
    decoder, syndrome = ldpc.BpOsdDecoder(CHAIN, error_rate=0.1), np.array([0, 1, 0, 0])
    assert (decoder.converge, decoder.iter, decoder.decoding.any()) == (False, 0, False)
    errors, ratios = decoder.decode(syndrome), decoder.log_prob_ratios
    syndrome[:] = 0
    decoder.error_rate, decoder.bp_method = 0.3, "ms"
    assert decoder.decoding.tolist() == errors.tolist() == [1, 1, 0, 0, 0]
    assert decoder.log_prob_ratios.tolist() == ratios.tolist()
    assert not decoder.decode(syndrome).any()
    assert (decoder.converge, decoder.iter, decoder.decoding.any()) == (True, 0, False)


def test_a_new_channel_may_allow_what_the_first_ruled_out():
    decoder = ldpc.BpDecoder(CHAIN, error_channel=[0.1, 0.1, 0, 0.1, 0.1])
    assert decoder.decode([0, 1, 1, 0]).tolist() == [1, 1, 0, 1, 1]
    decoder.update_channel_probs([0.1] * 5)
    assert decoder.decode([0, 1, 1, 0]).tolist() == [0, 0, 1, 0, 0]


def test_a_received_vector_is_corrected_to_a_codeword():
    decoder, received = ldpc.BpDecoder(CHAIN, error_rate=0.1), np.array([1, 0, 1, 1, 0])
    assert decoder.decode(received).tolist() == decoder.decoding.tolist() == [1] * 5
    assert decoder.decode_batch([received, 1 - received]).tolist() == [[1] * 5, [0] * 5]
    with pytest.raises(ValueError, match="square"):
        ldpc.BpDecoder(np.eye(3), error_rate=0.1)


def test_version_1_numbers_osds_methods_otherwise():
    assert ldpc.bposd_decoder(CHAIN, 0.1, osd_method=1, channel_probs=[None]).osd_method == "OSD_E"
    assert ldpc.BpOsdDecoder(CHAIN, error_rate=0.1, osd_method=1).osd_method == "OSD_CS"


@pytest.mark.parametrize(
    ("kind", "settings", "error", "message"),
    [
        ("BpDecoder", {"schedule": "serial_relative"}, NotImplementedError, "serial_relative"),
        ("BpLsdDecoder", {"bits_per_step": 0}, NotImplementedError, "bits_per_step=0"),
        ("BpLsdDecoder", {"always_run_lsd": True}, NotImplementedError, "always_run_lsd"),
        ("BpOsdDecoder", {"osd_method": "off"}, NotImplementedError, "osd_method='off'"),
        ("BpLsdDecoder", {"lsd_ordr": 1}, ValueError, "lsd_ordr"),
        ("BpOsdDecoder", {"osd_order": 3}, ValueError, "needs osd_method"),
        ("BpOsdDecoder", {"osd_method": "e", "osd_order": 40}, ValueError, "at most 24"),
        ("BpDecoder", {"bp_method": "ms", "ms_scaling_factor": 2}, ValueError, "ms_scaling_factor"),
        ("BpDecoder", {"max_iter": "many"}, TypeError, "max_iter"),
        ("BpDecoder", {"serial_schedule_order": [0, 0, 1, 2, 3]}, ValueError, "each bit"),
        ("BpDecoder", {"error_channel": [0.1] * 4}, ValueError, r"shape \(5,\)"),
        ("BpDecoder", {"error_channel": [0.1, 0.1, np.nan, 0, 0]}, ValueError, "bit 2 is nan"),
        ("BpDecoder", {"error_rate": None}, ValueError, "give error_rate"),
    ],
)
def test_settings_are_refused_by_name(kind, settings, error, message):
    with pytest.raises(error, match=message):
        getattr(ldpc, kind)(CHAIN, **{"error_rate": 0.1} | settings)


def test_an_order_that_ldpc_drops_draws_a_warning():
    with pytest.warns(UserWarning, match="lsd_order 3 has no effect"):
        decoder = ldpc.BpLsdDecoder(CHAIN, error_rate=0.1, osd_order=3)
    assert decoder.lsd_order == 0
    with pytest.raises(NotImplementedError, match="do_stats"):
        decoder.set_do_stats(True)
    with pytest.raises(NotImplementedError, match="statistics"):
        decoder.reset_cluster_stats()


@pytest.mark.parametrize(
    ("syndrome", "message"),
    [([0, 0, 2, 0], "entry 2"), ([0.5, 0, 0, 0], "entry 0"), ([[0, 1], [1, 0]], "length 4")],
)
def test_bad_syndromes_are_refused(syndrome, message):
    with pytest.raises(ValueError, match=message):
        ldpc.BpOsdDecoder(CHAIN, error_rate=0.1).decode(syndrome)


def test_a_used_decoder_can_go_to_another_process():
    decoder = ldpc.BpOsdDecoder(CHAIN, error_rate=0.1, osd_method="cs", osd_order=2)
    errors = decoder.decode([0, 1, 0, 0])
    assert pickle.loads(pickle.dumps(decoder)).decode([0, 1, 0, 0]).tolist() == errors.tolist()


def test_the_layer_needs_only_numpy():
    program = "import sys, qbaton.ldpc; print({'ldpc', 'scipy', 'sinter', 'stim'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"set()\n"


@pytest.mark.gpu
@pytest.mark.cuda
def test_only_large_batches_go_to_a_gpu_unless_it_is_named(monkeypatch):
    monkeypatch.setattr(ldpc._engine, "_GPU_WORK", 100)
    shots = np.eye(4, dtype=int)

    def backends(decoder):
        return {made.backend for made, _ in decoder._engine._made.values()}

    decoder, named = (ldpc.BpOsdDecoder(CHAIN, error_rate=0.1, backend=b) for b in ("auto", "cuda"))
    expected = decoder.decode_batch(shots)
    assert named.decode(shots[1]).tolist() == decoder.decode(shots[1]).tolist()
    assert (backends(decoder), backends(named)) == ({"cpu"}, {"cuda"})
    assert decoder.decode_batch(np.tile(shots, (9, 1)))[:4].tolist() == expected.tolist()
    assert backends(decoder) == {"cpu", "cuda"}


@pytest.mark.parametrize("is_serial", [False, True])
def test_the_sinter_decoder_gives_ldpcs_predictions(original, is_serial):
    dem = surface_code(3, 0.01, decompose=True)
    events, flips = sample(dem, 300)
    settings = {"max_iter": 10, "osd_method": "osd_cs", "osd_order": 4}
    if is_serial:
        bits = qbaton.from_dem(dem, backend="cpu").num_variables
        settings |= {"schedule": "serial", "serial_schedule_order": [*range(bits)][::-1]}
    ours, theirs = (
        sinter.predict_observables(
            dem=dem,
            dets=events,
            decoder="it",
            custom_decoders={"it": package.SinterBpOsdDecoder(**settings)},
        )
        for package in (ldpc, original)
    )
    assert (ours != theirs).sum() <= 2 < flips.sum() / 10  # OSD breaks ties in its own way.


def test_a_sinter_decoder_ignores_no_setting():
    decoder = ldpc.sinter_decoders.SinterLsdDecoder()
    decoder.lsd_method, decoder.lsd_order = "lsd_cs", 3
    assert decoder._options_for(1)["osd_order"] == 3
    with pytest.raises(ValueError, match="channel_probs"):
        ldpc.SinterBpOsdDecoder(channel_probs=[0.1])


def test_an_error_decoder_does_not_join_rows_into_one_shot():
    with pytest.raises(ValueError, match="decode_batch"):
        qbaton.ErrorDecoder(CHAIN, backend="cpu").decode([[1, 0], [0, 1]])


def test_sinter_collects_with_both_decoders_and_counts_their_events():
    decoders = {"osd": ldpc.SinterBpOsdDecoder(), "lsd": ldpc.SinterLsdDecoder(bp_method="ps")}
    all_stats = sinter.collect(
        num_workers=1,
        tasks=[sinter.Task(circuit=REPETITION_CIRCUIT)],
        decoders=list(decoders),
        custom_decoders=decoders,
        max_shots=2000,
        count_detection_events=True,
        count_observable_error_combos=True,
    )
    assert len(all_stats) == 2
    for stats in all_stats:
        assert 0 < stats.errors == stats.custom_counts["obs_mistake_mask=E"] < 200
        assert stats.custom_counts["detection_events"] > 0
    dem = REPETITION_CIRCUIT.detector_error_model()
    decoders["osd"].compile_decoder_for_dem(dem=dem)
    assert decoders["osd"].decode(np.zeros(dem.num_detectors, bool)).tolist() == [0]
