"""The decoders of qbaton.sinter, called through the installed sinter package."""

import os
import pickle
import resource
import shutil
import subprocess
import sys
import sysconfig
import threading

import numpy as np
import pytest
import sinter
import stim

import qbaton
from qbaton.circuits import tridec_circuit
from qbaton.sinter import SinterDecoder, SinterSampler, sinter_decoders
from qbaton.validation import wilson_consistent
from support import REP3, bb72, matrices, sample, surface_code

# The failures in 16,667 shots that tridec publishes for tridec_circuit(0.003).
KNOWN_FAILURES = {"qbaton_relay": 284, "qbaton_bp": 1346}


def predict(decoder, dem, rows):
    compiled = decoder.compile_decoder_for_dem(dem=stim.DetectorErrorModel(dem))
    events = np.asarray(rows, np.uint8)
    return compiled.decode_shots_bit_packed(bit_packed_detection_event_data=events)


@pytest.mark.parametrize(
    "backend",
    [
        "cpu",
        pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.cuda]),
        pytest.param("opencl", marks=[pytest.mark.gpu, pytest.mark.opencl_gpu]),
    ],
)
def test_two_workers_give_the_known_rates(backend, simulated):
    if simulated and backend != "cpu":
        pytest.skip("too slow for the simulator")
    shots = 30_000 if backend == "cpu" else 200_000
    stats = sinter.collect(
        num_workers=2,
        tasks=[sinter.Task(circuit=tridec_circuit(0.003))],
        decoders=list(KNOWN_FAILURES),
        custom_decoders=sinter_decoders(backend=backend, num_sets=60),
        max_shots=shots,
    )
    assert {each.decoder for each in stats} == set(KNOWN_FAILURES)
    for each in stats:
        assert (each.shots, each.discards) == (shots, 0)
        # sinter's shots cannot be seeded, so the intervals are wide to make chance failures rare.
        assert wilson_consistent(each.errors, shots, KNOWN_FAILURES[each.decoder], 16_667, z=3.3)


def test_command_line(tmp_path):
    tridec_circuit(0.003).to_file(tmp_path / "bb72.stim")
    command = [f"{sysconfig.get_path('scripts')}/sinter", "collect", "--quiet", "--processes", "1"]
    command += ["--custom_decoders_module_function", "qbaton.sinter:sinter_decoders"]
    command += ["--circuits", "bb72.stim", "--decoders", "qbaton_relay", "qbaton_bp"]
    command += ["--max_shots", "2000", "--save_resume_filepath", "stats.csv"]
    subprocess.run(command, cwd=tmp_path, check=True, env=os.environ, timeout=300)
    stats = {s.decoder: s for s in sinter.read_stats_from_csv_files(tmp_path / "stats.csv")}
    assert 0 < stats["qbaton_relay"].errors < stats["qbaton_bp"].errors < 400


def test_each_algorithm_gets_its_own_options():
    decoders = pickle.loads(pickle.dumps(sinter_decoders(num_sets=7, max_iter=9, seed=3)))
    assert decoders["qbaton_relay"].options == {"num_sets": 7, "seed": 3}
    assert decoders["qbaton_bp"].options == {"max_iter": 9, "seed": 3}


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"nun_sets": 7}, TypeError, "unknown option 'nun_sets'"),
        ({"num_sets": -1}, ValueError, "num_sets must be"),
        ({"algorithm": "bp"}, TypeError, "use SinterDecoder"),
    ],
)
def test_bad_options_are_refused_before_any_worker_starts(options, error, cause):
    with pytest.raises(error, match=cause):
        sinter_decoders(**options)


def test_shapes_that_sinter_relies_on():
    decoder = SinterDecoder()
    assert predict(decoder, "error(0.1) D0 D1 D2 L0", [[0b111]]).tolist() == [[1]]
    assert predict(decoder, "error(0.1) D0 L8", [[0xFF]]).tolist() == [[0, 1]]
    assert predict(decoder, REP3, np.zeros((0, 1))).shape == (0, 1)
    assert predict(decoder, "error(0.1) D0", [[1]]).shape == (1, 0)
    assert predict(decoder, "error(0.1) L0", np.zeros((3, 0))).tolist() == [[0]] * 3


def test_hyperedges_and_unsolvable_shots(backend):
    named = {"decoder": "qbaton_relay", "custom_decoders": sinter_decoders(backend=backend)}
    dem = stim.DetectorErrorModel("error(0.1) D0 D1 D2 L0")
    assert sinter.predict_observables(dem=dem, dets=np.ones((1, 3), bool), **named) == [[True]]
    discarding = SinterDecoder(backend=backend, discard_unconverged=True, num_sets=7)
    assert predict(discarding, "error(0.1) D0 D1 L0", [[0b11], [0b01]])[:, 1].tolist() == [0, 1]


@pytest.mark.parametrize("discard", [False, True])
def test_rows_with_gaps_between_them_give_plain_bytes(discard):
    dem = "repeat 9 {\nerror(0.1) D0 L0\nshift_detectors 1\n}"
    rows = np.uint8([[1, 0, 0xFF], [1, 1, 0xFF], [0, 1, 0xFF]])[:, :2]
    flips = predict(SinterDecoder(discard_unconverged=discard), dem, rows)
    assert (type(flips), flips.dtype) == (np.ndarray, np.uint8)
    assert flips.tolist() == [[flip] + [0] * discard for flip in (1, 0, 1)]


def test_a_decomposed_model_is_the_same_model():
    whole, split = (surface_code(3, decompose=flag) for flag in (False, True))
    assert split.num_errors > whole.num_errors
    shots = matrices(whole)[0].T
    # The two models order their errors differently. That would change Relay-BP's random gammas,
    # so this test uses plain BP.
    compile_for = SinterDecoder("bp").compile_decoder_for_dem
    decoders = [compile_for(dem=dem).decoder for dem in (whole, split)]
    assert decoders[1].num_variables == whole.num_errors
    expected, actual = (decoder.decode_detailed(shots) for decoder in decoders)
    np.testing.assert_array_equal(actual.observables, expected.observables)
    np.testing.assert_allclose(actual.weight, expected.weight, atol=1e-5)


def test_a_device_is_first_used_by_the_worker_whose_failure_can_be_sent_back():
    decoder = pickle.loads(pickle.dumps(SinterDecoder(backend="cuda", device=99)))
    with pytest.raises(qbaton.BackendError) as caught:
        predict(decoder, REP3, [[1]])
    # sinter treats NotImplementedError as a request to decode through files instead.
    assert not isinstance(caught.value, NotImplementedError)
    assert repr(pickle.loads(pickle.dumps(caught.value))) == repr(caught.value)


def test_files_cannot_hold_discards():
    named = {"decoder": "qbaton_bp", "custom_decoders": sinter_decoders(discard_unconverged=True)}
    with pytest.raises(ValueError, match="turn discard_unconverged off"):
        sinter.predict_observables_bit_packed(
            dem=stim.DetectorErrorModel(REP3), dets_bit_packed=np.uint8([[1]]), **named
        )


def test_the_sampler_sizes_its_own_batches():
    task = sinter.Task(circuit=stim.Circuit("X_ERROR(0.1) 0\nM 0\nOBSERVABLE_INCLUDE(0) rec[-1]"))
    sampler = SinterSampler(backend="cpu").compiled_sampler_for_task(task)
    assert sampler.handles_throttling()
    stats = sampler.sample(10**15)
    assert 0 < stats.errors < stats.shots < 10**6
    assert sampler.sample(1).shots == sampler.sample(0).shots == 1


def test_unconverged_shots_are_guessed_or_discarded():
    dem, rows = "error(0.1) D0 D1 L0", [[0b11], [0b01]]
    assert predict(SinterDecoder(), dem, rows).shape == (2, 1)
    [stats] = sinter.collect(
        num_workers=1,
        tasks=[sinter.Task(circuit=tridec_circuit(0.005), decoder="qbaton_bp")],
        custom_decoders=sinter_decoders(discard_unconverged=True),
        max_shots=1000,
    )
    assert stats.discards > stats.errors


def test_files_and_named_pipes(tmp_path):
    events = np.packbits(sample(bb72(), 300)[0], axis=1, bitorder="little")
    expected = qbaton.from_dem(bb72()).decode_batch(events, True, True)
    named = {"decoder": "qbaton_relay", "custom_decoders": sinter_decoders()}
    actual = sinter.predict_observables_bit_packed(dem=bb72(), dets_bit_packed=events, **named)
    np.testing.assert_array_equal(actual, expected)

    pipe, out = tmp_path / "pipe", tmp_path / "out"
    bb72().to_file(tmp_path / "dem")
    os.mkfifo(pipe)
    files = {"dem_path": tmp_path / "dem", "dets_b8_in_path": pipe, "tmp_dir": tmp_path}
    files |= {"obs_predictions_b8_out_path": out, "num_dets": 252, "num_obs": 12}
    threading.Thread(target=pipe.write_bytes, args=[events.tobytes()]).start()
    SinterDecoder().decode_via_files(num_shots=300, **files)
    assert out.read_bytes() == expected.tobytes()
    threading.Thread(target=pipe.write_bytes, args=[events.tobytes()]).start()
    with pytest.raises(ValueError, match="ends after 300 of 301 shots"):
        SinterDecoder().decode_via_files(num_shots=301, **files)
    assert out.read_bytes() == expected.tobytes()


@pytest.fixture
def predict_to(tmp_path):
    """Returns a function that writes 1,000 predictions of 1 to a path."""
    (tmp_path / "dem").write_text(REP3)
    (tmp_path / "in").write_bytes(b"\1" * 1000)
    files = {"dem_path": tmp_path / "dem", "dets_b8_in_path": tmp_path / "in", "tmp_dir": tmp_path}
    return lambda path: SinterDecoder(backend="cpu").decode_via_files(
        num_shots=1000, num_dets=2, num_obs=1, obs_predictions_b8_out_path=path, **files
    )


@pytest.mark.parametrize("exists", [True, False])
def test_a_full_disk_leaves_the_output_as_it_was(tmp_path, monkeypatch, predict_to, exists):
    limits, copy = resource.getrlimit(resource.RLIMIT_FSIZE), shutil.copyfileobj

    def copy_to_a_full_disk(*files):
        resource.setrlimit(resource.RLIMIT_FSIZE, (400, limits[1]))
        copy(*files)

    monkeypatch.setattr(shutil, "copyfileobj", copy_to_a_full_disk)
    if exists:
        (tmp_path / "out").write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    try:
        with pytest.raises(OSError, match="too large"):
            predict_to(tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_output_through_a_link_keeps_the_link_and_the_mode(tmp_path, predict_to):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to(real)
    predict_to(link)
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"\1" * 1000, 0o640)


def test_output_to_a_named_pipe_or_an_open_descriptor(tmp_path, predict_to):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        predict_to(tmp_path / "pipe")
        assert pipe.read() == b"\1" * 1000
    with (tmp_path / "out").open("w+b") as file:
        predict_to(f"/dev/fd/{file.fileno()}")
        file.seek(0)
        assert file.read() == b"\1" * 1000


def test_a_worker_does_not_pay_for_the_statistics():
    check = "import qbaton.sinter, sys; sys.exit('qbaton.validation' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
