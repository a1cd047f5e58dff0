"""qbaton.collect: the totals it returns, its workers, and resuming after a crash."""

import concurrent.futures
import dataclasses
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import sinter
import stim
from collecting import CPU, collect_one, failures

import qbaton
from qbaton._collect import ranges, tally
from qbaton.sinter import SinterSampler, sinter_samplers
from support import REP3, SCRIPTS, interrupted_after, run_program, stats_of, surface_code
from support import REPETITION_CIRCUIT as CIRCUIT


@pytest.fixture
def short_ranges(monkeypatch):
    monkeypatch.setattr(tally, "_RANGE_SECONDS", 0.002)


@pytest.fixture
def model_file(tmp_path):
    (tmp_path / "rep.dem").write_text(REP3)
    return tmp_path / "rep.dem"


def test_totals_are_the_same_on_every_back_end(backend):
    options = {"algorithm": "bp", "max_iter": 1}
    stats = collect_one(300, backend=backend, **options)
    counts = qbaton.from_dem(REP3, **CPU, **options).count_failures(300, seed=5)
    assert (stats.shots, stats.errors, stats.discards) == (300, counts.failures, 0)
    assert stats.custom_counts["unconverged"] == counts.unconverged > 0
    assert stats.strong_id == collect_one(1, **options).strong_id


def test_every_kind_of_task(tmp_path):
    dem = CIRCUIT.detector_error_model()
    CIRCUIT.to_file(tmp_path / "a.STIM")
    (tmp_path / "a.dem").write_bytes(
        b"\xef\xbb\xbf" + str(dem).upper().replace("\n", "\r\n").encode()
    )
    tasks = [CIRCUIT, dem, str(dem), tmp_path / "a.STIM", tmp_path / "a.dem"]
    tasks += [sinter.Task(circuit=CIRCUIT), sinter.Task(circuit_path=tmp_path / "a.STIM")]
    totals = [collect_one(2000, task) for task in tasks]
    assert {(s.strong_id, s.errors) for s in totals} == {(totals[0].strong_id, failures(2000, dem))}


def test_a_sinter_tasks_limits_and_metadata():
    limits = sinter.CollectionOptions(max_shots=700)
    task = sinter.Task(
        circuit=CIRCUIT, json_metadata={"d": (np.int64(3),)}, collection_options=limits
    )
    first, second = qbaton.collect([task, (REP3, {"note": '=a,"b"\n'})], max_shots=900, **CPU)
    assert (first.shots, first.json_metadata) == (700, {"d": [3]})
    assert (second.shots, second.json_metadata) == (900, {"note": '=a,"b"\n'})


def test_the_id_covers_what_changes_answers_and_nothing_else():
    def named(**options):
        stats = collect_one(1, **options)
        return stats.decoder, stats.strong_id

    assert named() == named(num_sets=300, gamma0="0.10", threads=2, seed=9, preset="None")
    assert named(gamma_dist_interval=(0, 1)) == named(gamma_dist_interval="[0.0, 1e0]")
    assert named() == named(alpha=1, osd_method="none")
    assert named(alpha=0.5) == named(ms_scaling_factor=0.5)
    assert named(algorithm="bposd") == named(algorithm="bposd", osd_method="OSD_CS", alpha=0.625)
    assert named(osd_method="osd_0") == named(osd_method="osd_0", osd_order=0)
    others = [{}, {"num_sets": 9}, {"precision": "float32"}, {"decoder_seed": 1}, {"alpha": 0.5}]
    others += [{"explicit_gammas": [[x] * 3]} for x in (0.1, 0.2)] + [{"preset": "fast"}]
    assert len({named(**options)[1] for options in others}) == len(others)
    assert named(preset="FAST", num_sets=9)[0] == "qbaton_relay:num_sets=9:preset=fast"


@pytest.mark.usefixtures("short_ranges")
@pytest.mark.parametrize("workers", [0, 3])
def test_max_errors(workers):
    with qbaton.device_pool([0] * max(workers, 1)) as pool:
        stats = collect_one(None, max_errors=3000, executor=pool if workers else None)
    assert 3000 <= stats.errors < 3600
    assert stats.errors == failures(stats.shots)


class Shuffling(concurrent.futures.ThreadPoolExecutor):
    def submit(self, function, work):
        def late():
            time.sleep(work.first_shot % 7 / 1000)
            return function(work)

        return super().submit(late)


@pytest.mark.usefixtures("short_ranges")
def test_ranges_that_come_back_out_of_order(tmp_path):
    models = [REP3, surface_code(3, 0.02, rounds=1)]
    with Shuffling(4) as pool:
        totals = qbaton.collect(
            models, max_shots=60_001, seed=5, executor=pool, save=tmp_path / "a.csv", **CPU
        )
    expected = [(60_001, failures(60_001, dem)) for dem in models]
    assert [(s.shots, s.errors) for s in totals] == expected
    saved = sinter.read_stats_from_csv_files(tmp_path / "a.csv")
    assert sorted((s.shots, s.errors) for s in saved) == sorted(expected)


def test_a_forked_worker_does_not_hold_the_lock(tmp_path):
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        for shots in 100, 200:
            assert collect_one(shots, executor=pool, save=tmp_path / "a").errors == failures(shots)


def test_a_full_disk_loses_no_row(tmp_path, model_file):
    save = tmp_path / "a.csv"
    flags = ["collect", "--dems", model_file, "--max_shots=1e6", "--seed=5", "--save", save]
    result = run_program(*flags, "--backend=cpu", wrapper=["prlimit", "--fsize=600"])
    assert (result.returncode, b"a.csv" in result.stderr) == (1, True)
    assert 0 < sinter.read_stats_from_csv_files(save)[0].shots < 1e6
    stats = collect_one(1e6, (model_file, {"name": "rep.dem"}), save=save)
    assert stats.errors == failures(1e6)


def test_kill_and_resume(tmp_path, model_file):
    save, task = tmp_path / "a.csv", (model_file, {"name": "rep.dem"})
    flags = ["--dems", model_file, "--max_shots=1e12", "--seed=5", "--backend=cpu", "--save", save]
    with subprocess.Popen([f"{SCRIPTS}/qbaton", "collect", *flags]) as run:
        try:
            while run.poll() is None and not (save.exists() and save.read_text().count("\n") > 3):
                time.sleep(0.01)
            with pytest.raises(ValueError, match="in use by another run"):
                collect_one(1, task, save=save)
        finally:
            run.kill()
    shots = sinter.read_stats_from_csv_files(save)[0].shots + 50_000
    stats = collect_one(shots, task, save=save)
    assert (stats.shots, stats.errors) == (shots, failures(shots))


def test_a_workers_failure_ends_the_run_and_keeps_its_rows(tmp_path):
    class Failing(concurrent.futures.ThreadPoolExecutor):
        def submit(self, function, work):
            broken = dataclasses.replace(work, options=(("device", "7"),))
            return super().submit(function, broken if work.first_shot else work)

    with Failing(1) as pool, pytest.raises(qbaton.BackendError, match="no device 7"):
        collect_one(1e5, executor=pool, save=tmp_path / "a.csv")
    assert collect_one(1e5, save=tmp_path / "a.csv").errors == failures(1e5)


def drop(result):
    result.set_exception(ValueError("not enough values to unpack"))


def cancel(result):
    result.cancel()
    result.set_running_or_notify_cancel()


@pytest.mark.parametrize(
    ("lose", "error", "message"),
    [(drop, ValueError, "unpack"), (cancel, concurrent.futures.BrokenExecutor, "cancelled")],
)
def test_a_result_that_dask_loses_is_asked_for_again(lose, error, message):
    class Losing(concurrent.futures.ThreadPoolExecutor):
        def __init__(self, losses):
            super().__init__(1)
            self.losses = losses

        def submit(self, function, work):
            if work.first_shot or not self.losses:
                return super().submit(function, work)
            self.losses -= 1
            lose(lost := concurrent.futures.Future())
            return lost

    with Losing(2) as pool:
        stats = collect_one(1e5, executor=pool)
    assert (stats.shots, stats.errors) == (1e5, failures(1e5))
    with Losing(3) as pool, pytest.raises(error, match=message):
        collect_one(1e5, executor=pool)


def test_a_range_that_a_restart_leaves_unanswered_is_asked_for_again():
    class Restarting(concurrent.futures.ThreadPoolExecutor):
        ranges = 0

        def submit(self, function, work):
            self.ranges += 1
            if self.ranges not in (2, 3):
                return super().submit(function, work)
            lost = concurrent.futures.Future()
            if self.ranges == 3:
                cancel(lost)
            return lost

    with Restarting(1) as pool:
        stats = collect_one(1e5, executor=pool)
    assert (stats.shots, stats.errors) == (1e5, failures(1e5))


@pytest.mark.parametrize("progress", [False, True])
def test_the_work_for_a_task_does_not_grow_with_the_number_of_tasks(monkeypatch, progress):
    calls, shots_left = [], tally.Tally.shots_left
    monkeypatch.setattr(tally.Tally, "shots_left", lambda t: (calls.append(t), shots_left(t))[1])
    tasks = [(REP3, {"i": i}) for i in range(200)]
    totals = qbaton.collect(tasks, max_shots=10, progress=progress, **CPU)
    assert [stats.shots for stats in totals] == [10] * 200
    assert len(calls) < 15 * 200


def test_each_thread_of_a_device_pool_has_its_own_device():
    together = threading.Barrier(2)
    with qbaton.device_pool([3, 4]) as pool:
        found = pool.map(lambda _: (together.wait(30), ranges._WORKER.device)[1], range(2))
        assert sorted(found) == [(("device", "3"),), (("device", "4"),)]


def test_ranges_stop_when_their_run_is_interrupted(monkeypatch):
    """The first range would take hours, and the pool's exit waits for it."""
    monkeypatch.setattr(ranges, "FEWEST_SHOTS", 10**12)
    with interrupted_after(0.5), qbaton.device_pool([0]) as pool:
        qbaton.collect([REP3], max_shots=10**13, backend="cpu", executor=pool)


def test_an_interrupt_that_lands_on_another_thread_ends_the_run():
    """Python runs handlers in the main thread, but another thread's signal does not wake it."""
    gave_up = threading.Event()

    class Stuck(concurrent.futures.Executor):
        def submit(self, *_):
            result = concurrent.futures.Future()
            threading.Thread(target=interrupt, args=[result], daemon=True).start()
            return result

    def interrupt(result):
        time.sleep(0.3)
        signal.pthread_kill(threading.get_ident(), signal.SIGALRM)
        cancelled = threading.Event()
        result.add_done_callback(lambda _: cancelled.set())
        if not cancelled.wait(20):
            gave_up.set()
            result.set_exception(TimeoutError())

    with interrupted_after(0):
        qbaton.collect([REP3], max_shots=10, backend="cpu", executor=Stuck())
    assert not gave_up.is_set()


@pytest.mark.parametrize("mishap", ["worker killed", "cluster restarted"])
def test_dask(tmp_path, monkeypatch, mishap):
    distributed = pytest.importorskip("distributed", reason="needs Dask")
    monkeypatch.setattr(tally, "_RANGE_SECONDS", 0.05)
    save, shots = tmp_path / "a.csv", 6_000_000
    cluster = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.Client(host="127.0.0.1", **cluster) as client,
        concurrent.futures.ThreadPoolExecutor(1) as background,
    ):
        victim = next(iter(client.run(os.getpid).values()))
        run = background.submit(collect_one, shots, executor=client.get_executor(), save=save)
        while not run.done() and not (save.exists() and save.read_text().count("\n") > 8):
            time.sleep(0.002)
        assert not run.done()
        if mishap == "worker killed":
            os.kill(victim, signal.SIGKILL)
        else:
            client.restart()
        stats = run.result(120)
    assert (stats.shots, stats.errors) == (shots, failures(shots))


def test_mpi(model_file):
    pytest.importorskip("mpi4py", reason="needs mpi4py")
    if not shutil.which("mpirun"):
        pytest.skip("needs an MPI")
    allowed = ["ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe"]
    environment = os.environ | {f"OMPI_{name}": "1" for name in allowed}
    flags = ["--mpi", "--dems", model_file, "--max_shots=2e6", "--seed=5", "--backend=cpu"]
    result = run_program("collect", *flags, wrapper=["mpirun", "-n", "3"], env=environment)
    assert [(s.shots, s.errors) for s in stats_of(result)] == [(2e6, failures(2e6))]


MANY_RANGES = """
import resource, sys, qbaton
from qbaton._collect import tally
tally._RANGE_SECONDS = 1e-9
for ranges in 300, 6000:
    with qbaton.device_pool([0, 0]) as pool:
        qbaton.collect(sys.argv[1], max_shots=256 * ranges, executor=pool, backend="cpu")
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def test_memory_stays_level():
    early, late = map(
        int, subprocess.check_output([sys.executable, "-c", MANY_RANGES, REP3]).split()
    )
    assert late < 1.02 * early


def test_the_progress_bar(capsys):
    collect_one(5000, progress=True)
    assert "5.00k/5.00k" in capsys.readouterr().err
    collect_one(5000)
    assert not capsys.readouterr().err


MISINFORMED = sinter.Task(
    circuit=CIRCUIT,
    detector_error_model=stim.DetectorErrorModel(
        str(CIRCUIT.detector_error_model()).replace("(0.0", "(0.00")
    ),
)


@pytest.mark.parametrize(
    ("tasks", "arguments", "error", "message"),
    [
        (REP3, {"max_shots": None}, ValueError, "never end"),
        ([REP3, "error(0.1) D0"], {}, ValueError, "task 1: the model has no observables"),
        ([REP3, "error(0.1) D0 L0\nH 0"], {}, ValueError, "task 1: line 2"),
        ([REP3, REP3], {}, ValueError, "task 1 repeats task 0"),
        (7, {}, TypeError, "a task is a circuit"),
        (sinter.Task(circuit=CIRCUIT, decoder="pymatching"), {}, ValueError, "decoder pymatching"),
        (MISINFORMED, {}, ValueError, "is not its circuit's"),
        (stim.Circuit("PAULI_CHANNEL_1(0.1, 0, 0.1) 0"), {}, ValueError, "no exact model"),
        ((REP3, {"a": object()}), {}, TypeError, "task 0: .* not JSON"),
        (REP3, {"executor": "dask"}, TypeError, "get_executor"),
        (REP3, {"num_set": 3}, TypeError, "unknown option 'num_set'"),
    ],
)
def test_refusals_come_before_the_file_is_made(tmp_path, tasks, arguments, error, message):
    with pytest.raises(error, match=message):
        qbaton.collect(tasks, save=tmp_path / "a.csv", **{"max_shots": 1} | arguments)
    assert not (tmp_path / "a.csv").exists()


def test_the_sampler_in_sinter():
    (stats,) = sinter.collect(
        num_workers=2,
        tasks=[sinter.Task(circuit=CIRCUIT)],
        decoders=["qbaton_relay"],
        custom_decoders=sinter_samplers(backend="cpu"),
        max_shots=100_000,
    )
    assert stats.shots == 100_000
    expected = failures(1e5, CIRCUIT.detector_error_model())
    assert stats.errors == pytest.approx(expected, abs=7 * expected**0.5)


def test_the_samplers_discards_and_refusal():
    sampler = SinterSampler("bp", max_iter=1, discard_unconverged=True, **CPU)
    stats = sampler.compiled_sampler_for_task(sinter.Task(circuit=CIRCUIT)).sample(200)
    assert (stats.shots, stats.discards) == (200, stats.custom_counts["unconverged"])
    assert stats.discards > 0


def test_osd_options_go_to_the_algorithms_that_can_use_them():
    made = sinter_samplers(osd_order=5)
    assert (made["qbaton_relay"].options, made["qbaton_bposd"].options) == ({}, {"osd_order": 5})
    assert sinter_samplers(osd_method="none")["qbaton_bposd"].options == {}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"algorithm": "bposd", "osd_order": 0}, {"algorithm": "bposd", "osd_method": "osd_0"}),
        ({"algorithm": "bp", "decoder_seed": 3}, {"algorithm": "bp"}),
        ({"stopping_criterion": "pre_iter", "stop_nconv": 2}, {"stopping_criterion": "pre_iter"}),
    ],
)
def test_options_without_effect_do_not_split_a_task(first, second):
    assert collect_one(1, **first).strong_id == collect_one(1, **second).strong_id
