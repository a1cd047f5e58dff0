"""Correlated decoding through the program, sinter, `collect` and `fit`."""

import numpy as np
import pytest
import sinter
import stim
from css_models import OPTIONS, STARVED, capacity, lines_of, surface, surface_circuit

import qbaton
from qbaton.sinter import sinter_decoders, sinter_samplers
from support import REP3, interrupted_after, run_program

CPU = {"backend": "cpu", "threads": 1}
# Algorithm relay gets these options too, and takes min_nconv only with a preset.
SHARED = OPTIONS | CPU | {"preset": "fast"}
OWN_OPTIONS = [
    "max_passes",
    "helper_iter",
    "helper_sets",
    "paired_share",
    "unpaired_share",
    "jitter",
]


def test_the_program_predicts_and_counts_mistakes(tmp_path):
    model = surface()
    shots, actual = model.sample(200)
    expected = model.decoder().decode_batch(shots)
    (tmp_path / "model.dem").write_text(model.text())
    (tmp_path / "actual.01").write_bytes(lines_of(actual))
    flags = [f"--{k}={','.join(map(str, np.ravel(value)))}" for k, value in OPTIONS.items()]
    flags += ["--dem", tmp_path / "model.dem", "--algorithm", "correlated", "--backend=cpu"]
    result = run_program("predict", *flags, stdin=lines_of(shots))
    assert (result.returncode, result.stdout) == (0, lines_of(expected)), result.stderr
    flags += ["--obs_in", tmp_path / "actual.01"]
    result = run_program("count_mistakes", *flags, stdin=lines_of(shots))
    assert result.stdout.decode() == f"{(expected != actual).sum()} / 200\n"


@pytest.mark.gpu
def test_tuning_is_kept_and_changes_no_answer(simulator_environment, tmp_path):
    (tmp_path / "model.dem").write_text(capacity(3, 3).text())
    flags = ["--dem", tmp_path / "model.dem", "--algorithm=correlated", "--max_passes=3"]
    flags += ["--pre_iter=2", "--num_sets=1", "--set_max_iter=2", "--precision=float32"]
    environment = simulator_environment
    # The limit leaves few shapes to try. Each half has a kernel, and so has pass 0.
    result = run_program("tune", *flags, env=environment | {"SIMULATOR_LARGEST_BLOCK": "32"})
    assert result.stdout.count(b"kept for backend cuda") == 3, result.stderr
    assert b"(tuned)" in run_program("info", *flags, env=environment).stdout
    shots = lines_of(capacity(3, 3).sample(30)[0])
    ours, theirs = (
        run_program("predict", *flags, f"--backend={backend}", stdin=shots, env=environment).stdout
        for backend in ("cuda", "reference")
    )
    assert ours == theirs != b""


def test_sinters_decoder():
    model = surface()
    shots, _ = model.sample(200)
    decoder = sinter_decoders(max_iter=3, **SHARED)["qbaton_correlated"]
    compiled = decoder.compile_decoder_for_dem(dem=stim.DetectorErrorModel(model.text()))
    packed = np.packbits(shots, axis=1, bitorder="little")
    predictions = compiled.decode_shots_bit_packed(bit_packed_detection_event_data=packed)
    np.testing.assert_array_equal(predictions, model.decoder().decode_batch(shots))


def test_sinters_sampler(monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda _: 5)
    circuit = surface_circuit(3, 0.04, 3)
    task = sinter.Task(circuit=circuit, detector_error_model=circuit.detector_error_model())
    sampler = sinter_samplers(**SHARED)["qbaton_correlated"].compiled_sampler_for_task(task)
    decoder = qbaton.from_circuit(circuit, "correlated", **OPTIONS, **CPU)
    for _ in range(3):  # The first calls take few shots.
        stats = sampler.sample(200)
        assert stats.errors == decoder.count_failures(stats.shots, seed=5).failures
    assert stats.errors


def collected(shots=1, **options):
    arguments = {"algorithm": "correlated", "seed": 5} | CPU | options
    (stats,) = qbaton.collect(surface().text(), max_shots=shots, **arguments)
    return stats


def test_collect_counts_the_decoders_failures():
    decoder = qbaton.from_dem(surface().text(), "correlated", max_passes=5, **CPU)
    stats = collected(300, max_passes=5)
    assert (stats.shots, stats.decoder) == (300, "qbaton_correlated:max_passes=5")
    assert stats.errors == decoder.count_failures(300, seed=5).failures > 0


def test_collect_tells_presets_apart_but_not_none_from_balanced():
    stats = {
        name: collected(preset=name) for name in (None, "none", "balanced", "fast", "accurate")
    }
    assert {stats[name].decoder for name in (None, "none", "balanced")} == {"qbaton_correlated"}
    assert stats[None].strong_id == stats["none"].strong_id == stats["balanced"].strong_id
    assert stats["fast"].decoder == "qbaton_correlated:preset=fast"
    assert len({each.strong_id for each in stats.values()}) == 3


def test_fit_finds_the_shares_and_the_jitter_too():
    given = {"algorithm": "correlated", "preset": "accurate"} | CPU
    fitted = qbaton.fit(surface().text(), shots=200, **given)
    found = {"gamma0", "gamma_dist_interval", "paired_share", "unpaired_share", "jitter"}
    assert fitted.keys() - given.keys() == found
    assert fitted.items() >= given.items()
    assert qbaton.from_dem(surface().text(), **fitted).count_failures(100, seed=1).failures < 30
    with pytest.raises(TypeError, match="does not take jitter"):
        qbaton.fit(surface().text(), jitter=1, **given)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_iter", 5),
        ("early_exit", False),
        ("osd_ranking", "average"),
        ("stopping_criterion", "adaptive"),
        ("explicit_gammas", [[0.1, 0.2, 0.3]]),
    ],
)
def test_other_algorithms_options_are_refused(name, value):
    with pytest.raises(ValueError, match=f"{name} is an option of .* the algorithm is correlated"):
        qbaton.from_dem(REP3, "correlated", **{name: value})


@pytest.mark.parametrize("name", OWN_OPTIONS)
def test_its_options_are_refused_elsewhere(name):
    for algorithm in "relay", "bp", "bposd":
        with pytest.raises(ValueError, match=f"{name} is an option of algorithm correlated, but"):
            qbaton.from_dem(REP3, algorithm, **{name: OPTIONS[name]})


@pytest.mark.parametrize(
    ("name", "value"),
    [("max_passes", 2), ("helper_iter", 0), ("paired_share", 0), ("unpaired_share", 1.5)],
)
def test_values_out_of_range_are_refused(name, value):
    with pytest.raises(ValueError, match=name):
        qbaton.from_dem(REP3, "correlated", **{name: value})


@pytest.mark.parametrize(
    "effort", [{"num_sets": 10**7}, {"max_passes": 10000}], ids=["long passes", "many passes"]
)
def test_ctrl_c_ends_a_contest_and_leaves_the_decoder_usable(effort):
    """A detector stands twice and its copies disagree, so no pass over half 0 finds a solution."""
    model = surface().with_detectors([*range(len(surface().checks)), 0])
    decoder = model.decoder(STARVED | effort)
    shots = np.zeros((5000, decoder.num_detectors), np.uint8)
    shots[1:, 0] = 1
    with interrupted_after(0.1):
        decoder.decode_batch(shots)
    assert decoder.decode_detailed(shots[:1]).converged.all()


def test_the_presets_and_defaults_keep_their_values():
    """Saved results name a preset and leave defaults out, so these can never change."""
    names = ["min_nconv", "iter_per_nconv", "stop_nconv", "max_passes", "num_sets"]
    presets = {"fast": [1, 16, 6, 17, 50], "balanced": [2, 10, 9, 49, 60]}
    presets["accurate"] = [6, 4, 30, 129, 100]
    shared = {"gamma0": 0.2, "gamma_dist_interval": [-0.3, 0.8], "pre_iter": 40, "set_max_iter": 60}
    shared |= {"helper_iter": 20, "helper_sets": 5, "alpha": 1, "osd_method": "none"}
    shared |= {"paired_share": 0.6, "unpaired_share": 0.1, "jitter": 1}
    for preset, values in presets.items():
        settings = qbaton._options.resolve(algorithm="correlated", preset=preset)
        expected = shared | dict(zip(names, values, strict=True))
        assert {name: settings[name].value for name in expected} == expected
