"""The warning that more than 1% of the shots did not converge."""

import concurrent.futures
import pickle
import warnings

import numpy as np
import pytest
import sinter
import stim

import qbaton
from qbaton import tridec
from qbaton.sinter import SinterDecoder, SinterSampler
from qbaton.tridec.sinter import TridecSinterDecoder
from support import REP3, REPETITION_CIRCUIT

pytestmark = pytest.mark.filterwarnings("error::qbaton.ConvergenceWarning")

PAIR = "error(0.1) D0 D1 L0"  # No error explains the shot [1, 0].
HASTY = {"pre_iter": 1, "num_sets": 0, "backend": "cpu"}
HARD = REPETITION_CIRCUIT.detector_error_model()
TIED = "error(0.2) D0 L0\nerror(0.2) D0"


def shots(unconverged, total):
    return np.array([[1, 0]] * unconverged + [[1, 1]] * (total - unconverged), np.uint8)


def pair_decoder(**options):
    return qbaton.from_dem(PAIR, **{"backend": "cpu", "num_sets": 1} | options)


@pytest.fixture
def said():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", qbaton.ConvergenceWarning)
        yield caught


@pytest.mark.parametrize(
    ("unconverged", "total", "count"), [(9, 9, 0), (10, 10, 1), (10, 1000, 0), (10, 999, 1)]
)
def test_the_threshold(said, unconverged, total, count):
    pair_decoder().decode_batch(shots(unconverged, total))
    assert len(said) == count


def test_single_shots_add_up_to_one_warning_at_the_callers_line(said):
    decoder = pair_decoder()
    for shot in shots(50, 100)[::-1]:
        decoder.decode(shot)
    (warning,) = said
    assert warning.filename == __file__
    assert "10 of 60 shots (16.7%)" in str(warning.message)
    assert 'preset="auto"' in str(warning.message)
    pickle.loads(pickle.dumps(decoder)).decode_batch(shots(10, 10))
    assert len(said) == 2


@pytest.mark.parametrize("options", [{"osd_method": "osd_0"}, {"algorithm": "bposd"}])
def test_with_osd_the_shots_are_blamed(options):
    with pytest.warns(qbaton.ConvergenceWarning, match="do not fit the model$"):
        qbaton.from_dem(PAIR, backend="cpu", **options).decode_batch(shots(10, 10))


def test_those_who_expect_unconverged_shots_are_not_warned(said):
    bad, dem = shots(20, 20), stim.DetectorErrorModel(PAIR)
    assert not pair_decoder().decode_detailed(bad).converged.any()
    qbaton.from_dem(PAIR, "bp", "cpu").decode_batch(bad)
    tridec.from_dem(dem, "cpu", "relay").decode_batch(bad)
    for each in TridecSinterDecoder("relay", "cpu"), SinterDecoder(discard_unconverged=True):
        compiled = each.compile_decoder_for_dem(dem=dem)
        compiled.decode_shots_bit_packed(bit_packed_detection_event_data=bad[:, :1])
    qbaton.fit(TIED, shots=200, backend="cpu")
    assert said == []


def test_a_decoder_survives_a_warning_that_is_an_error():
    decoder = pair_decoder()
    with pytest.raises(qbaton.ConvergenceWarning):
        decoder.decode_batch(shots(10, 10))
    assert decoder.decode([1, 1]).tolist() == [1]


@pytest.mark.cuda
def test_shots_on_a_gpu(said, library):
    to_gpu, _ = library
    pair_decoder(backend="cuda").decode_batch(to_gpu(shots(11, 1024)))
    decoder = pair_decoder(backend="cuda")
    for _ in range(17):
        assert len(said) == 1
        decoder.decode_batch(to_gpu(shots(5, 6)))
    assert [str(each.message)[:8] for each in said] == ["11 of 10", "10 of 12"]


def test_the_samplers_and_sinters_decoder(said):
    counts = qbaton.from_dem(HARD, **HASTY).count_failures(1000, seed=1)
    assert f"{counts.unconverged} of 1000 shots" in str(said.pop().message)
    for discards in False, True:
        sampler = SinterSampler(discard_unconverged=discards, **HASTY)
        compiled = sampler.compiled_sampler_for_task(sinter.Task(circuit=REPETITION_CIRCUIT))
        assert sum(compiled.sample(256).custom_counts["unconverged"] for _ in range(8)) > 30
        assert len(said) == 1
    compiled = SinterDecoder(**HASTY).compile_decoder_for_dem(dem=stim.DetectorErrorModel(PAIR))
    compiled.decode_shots_bit_packed(bit_packed_detection_event_data=np.ones((10, 1), np.uint8))
    assert len(said) == 2


def test_collect_warns_once_for_all_tasks_and_workers_and_again_on_resuming(said, tmp_path):
    tasks = [(REP3.replace("0.1", "1e-9"), {"n": 0}), (TIED, {"n": 1}), (TIED, {"n": 2})]
    settings = {"max_shots": 2000, "seed": 1, "save": tmp_path / "a.csv", **HASTY}
    with concurrent.futures.ThreadPoolExecutor(2) as workers:
        qbaton.collect(tasks, executor=workers, **settings)
    assert [each.filename for each in said] == [__file__]
    qbaton.collect(tasks, **settings)
    assert len(said) == 2
    assert str(said[1].message).startswith("the task {'n': 1}: ")
