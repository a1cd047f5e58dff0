"""Preset auto's options, what it says of its choice, and what is stored of it."""

import pickle
import warnings

import numpy as np
import pytest
import stim
from auto_models import MODELS, auto, large_whole

import qbaton
from qbaton import adapters, validation
from qbaton.sinter import sinter_decoders, sinter_samplers
from support import REP3, interrupted_after, run_program

CPU = {"backend": "cpu", "threads": 1}


@pytest.mark.parametrize(
    ("model", "phrases"),
    [
        (MODELS["chain"], ["graphlike model taken whole", "precision float32, alpha 1, gamma0 0,"]),
        (MODELS["toric"], ["passes with LSD until 4 to 12 agree", "precision fixed"]),
        (MODELS["crowded"], ["crowded graphlike", "passes with LSD until 4 to 8 agree"]),
        (MODELS["crowded halves"], ["crowded graphlike model in two correlated halves"]),
        (MODELS["halves"], ["two correlated halves", "49 passes", "from -0.3 up to 0.8"]),
        (MODELS["product"], ["small model taken whole", "look-up of single faults"]),
        (large_whole, ["large model taken whole", "legs of Relay-BP", "then a rescue with LSD"]),
        (lambda: large_whole(0.0002), ["large and quiet model", "for heavy shots, passes"]),
    ],
)
def test_the_decoder_says_what_it_chose(model, phrases):
    recipe = auto(model()).recipe
    assert recipe.startswith("auto version 1,")
    assert [phrase for phrase in phrases if phrase not in recipe] == []


def test_other_presets_have_no_recipe():
    assert qbaton.from_dem(REP3, preset="balanced", **CPU).recipe is None


def test_a_float_precision_is_kept():
    assert "precision float64" in auto(REP3, precision="float64").recipe


def test_the_program_says_what_it_chose_and_predicts_alike(tmp_path):
    dem = MODELS["halves"]()
    dem.to_file(tmp_path / "model.dem")
    flags = ["--dem", tmp_path / "model.dem", "--preset", "auto", "--backend", "cpu"]
    assert f"recipe: {auto(dem).recipe}\n" in run_program("info", *flags).stdout.decode()
    shots, _ = auto(dem).sample(100, seed=1)
    text = "".join("".join(map(str, shot)) + "\n" for shot in shots)
    predicted = run_program("predict", *flags, stdin=text.encode()).stdout.split()
    assert list(map(int, predicted)) == auto(dem).decode_batch(shots).ravel().tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma0": 0.3}, "preset auto chooses gamma0 itself"),
        ({"jitter": 2}, "preset auto chooses jitter itself"),
        ({"osd_method": "osd_0"}, "preset auto chooses osd_method itself"),
        ({"algorithm": "bp"}, "preset is an option of algorithm relay,correlated"),
        ({"auto_version": 2}, "auto_version must be"),
        ({"preset": "fast", "confidence": "thorough"}, "confidence needs preset auto, not fast"),
    ],
)
def test_options_that_contradict_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        auto(REP3, **options)


def test_fit_has_nothing_to_find():
    with pytest.raises(ValueError, match="preset auto chooses its own"):
        qbaton.fit(REP3, preset="auto")


def test_a_pickle_names_the_version():
    decoder = auto(MODELS["toric"]())
    copy = pickle.loads(pickle.dumps(decoder))
    assert ("auto_version", "1") in copy._options
    assert pickle.dumps(copy).count(b"auto_version") == 1
    assert copy.count_failures(200, seed=1) == decoder.count_failures(200, seed=1)
    assert b"auto_version" not in pickle.dumps(qbaton.from_dem(REP3, **CPU))


def test_collect_names_the_version():
    def collected(**options):
        (stats,) = qbaton.collect(REP3, max_shots=500, seed=3, preset="auto", **CPU, **options)
        return stats

    stats = collected()
    assert stats.decoder == "qbaton_relay:auto_version=1:preset=auto"
    assert stats.errors == auto(REP3).count_failures(500, seed=3).failures > 0
    assert collected(auto_version=1).strong_id == stats.strong_id
    assert collected(confidence="thorough").strong_id != stats.strong_id


@pytest.mark.parametrize("make_all", [sinter_decoders, sinter_samplers])
def test_sinters_auto_takes_only_its_own_options(make_all):
    made = make_all(preset="fast", num_sets=9, confidence="thorough", threads=1)
    own = {"preset": "auto", "auto_version": 1, "confidence": "thorough", "threads": 1}
    assert made["qbaton_auto"].options == own
    assert made["qbaton_relay"].options == {"preset": "fast", "num_sets": 9, "threads": 1}


def test_sinters_auto_decodes():
    decoder = sinter_decoders(**CPU)["qbaton_auto"]
    compiled = decoder.compile_decoder_for_dem(dem=stim.DetectorErrorModel(REP3))
    shots = np.array([[0b01], [0b11]], np.uint8)
    flips = compiled.decode_shots_bit_packed(bit_packed_detection_event_data=shots)
    assert flips.tolist() == [[1], [0]]


def test_only_shots_that_do_not_fit_the_model_bring_a_warning():
    decoder = auto(MODELS["toric"]())
    shots, _ = decoder.sample(100, seed=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        decoder.decode_batch(shots)
    shots[:, 0] ^= 1  # No errors cause an odd number of events on a torus.
    with pytest.warns(qbaton.ConvergenceWarning, match="do not fit the model"):
        decoder.decode_batch(shots)


def test_ctrl_c_stops_a_long_call():
    decoder = auto(large_whole(), confidence="thorough")
    shots, _ = decoder.sample(20_000, seed=1)
    with interrupted_after(0.3):
        decoder.decode_batch(shots)
    assert decoder.decode_detailed(shots[:1]).converged.all()


@pytest.mark.parametrize("options", [{"preset": "auto"}, {"algorithm": "correlated"}])
def test_a_matched_run_takes_it(options):
    adapter = adapters.make_qbaton(stim.DetectorErrorModel(REP3), **options, **CPU)
    assert adapter.tie_break in validation.APPROVED_TIE_BREAKS
    assert ("gamma0" in adapter.config) != ("recipe" in adapter.config)
