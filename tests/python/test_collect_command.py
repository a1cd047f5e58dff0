"""The command `qbaton collect`: its flags, its messages and its output."""

import concurrent.futures
import re
import signal
import subprocess
import time

import pytest
import sinter

from qbaton._collect import command
from support import PROGRAM, REP3, REPETITION_CIRCUIT, SCRIPTS, run_program, stats_in, stats_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rep.dem").write_text(REP3)
    return tmp_path


@pytest.fixture
def run_here(monkeypatch, capsys):
    """Runs the command in this process, because a new one takes a second to import sinter."""

    def run(*flags):
        monkeypatch.setattr("sys.argv", ["qbaton-collect", *flags])
        try:
            code = command.main()
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


def test_the_command_and_sinters_own_on_its_file(tmp_path):
    save = tmp_path / "a.csv"
    REPETITION_CIRCUIT.to_file(tmp_path / "d=3,p=0.1.txt")
    (tmp_path / "mine.py").write_text(f"def tasks():\n    yield {REP3!r}, dict(p=0.2)")
    flags = [
        "--circuits",
        "d=3,p=0.1.txt",
        "--code",
        "bb72",
        "--p",
        "0.004",
        "--tasks",
        "mine:tasks",
    ]
    flags += ["--max-shots", "1e3", "--seed", "5", "--save", save, "--backend", "cpu"]
    flags += ["--preset", "fast", "--gamma_dist_interval", "-.2,6e-1", "--devices", "0"]
    totals = stats_of(run_program("collect", *flags))
    assert [s.json_metadata["p"] for s in totals] == [0.1, 0.004, 0.2]
    assert totals[0].decoder == "qbaton_relay:gamma_dist_interval=-0.2,0.6:preset=fast"
    combined = stats_of(subprocess.run([f"{SCRIPTS}/sinter", "combine", save], capture_output=True))
    assert {(s.strong_id, s.errors) for s in combined} == {(s.strong_id, s.errors) for s in totals}
    plot = ["plot", "--in", save, "--x_func", "m.p", "--out", tmp_path / "a.png"]
    subprocess.run([f"{SCRIPTS}/sinter", *plot], check=True)
    assert (tmp_path / "a.png").stat().st_size


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--max_shots=1", 2, "give --circuits"),
        ("--dems rep.dem --num_sets=-1", 2, "num_sets must be"),
        ("--dems rep.dem --max_shots 1.5", 2, "--max_shots: invalid count value: '1.5'"),
        ("--dems rep.dem --seed 1 --max_shots 1 --seed=2", 2, "--seed is given twice"),
        ("--dems none.dem --max_shots=1", 1, "none.dem"),
        ("--dems rep.dem bad.stim --max_shots=1", 1, "bad.stim: line 1"),
        ("--circuits bad.stim --max_shots=1", 1, "bad.stim: line 3: Gate not found"),
        (
            "--circuits rep.dem --max_shots=1",
            1,
            "rep.dem: line 1: this looks like a detector error",
        ),
        ("--dems rep.dem --max_shots=1 --save /dev/null", 1, "/dev/null is not a regular file"),
        ("--dems rep.dem --max_shots=1 --device 7 --devices 0", 1, "device and a device_pool"),
        ("--code bb72 --p 0 --max_errors 5 --backend reference", 1, "has no errors"),
    ],
)
def test_refusals(run_here, folder, flags, code, message):
    (folder / "bad.stim").write_text("H 0\nREPEAT 2 {\nFOO 1\n}")
    actual, _, said = run_here(*flags.split())
    assert (actual, message in said) == (code, True), said


def test_spellings_of_a_model_or_a_code_are_one_task(run_here, folder):
    def task_of(*flags):
        code, out, said = run_here(*flags, "--max_shots=1", "--backend=cpu")
        assert code == 0, said
        return stats_in(out)[0].strong_id

    clean = task_of("--dems", "rep.dem")
    for text in "# Saved long ago\r" + REP3.replace("\n", "\r"), "\ufeff" + REP3.upper():
        (folder / "rep.dem").write_bytes(text.encode())
        assert task_of("--dems", "rep.dem") == clean
    (folder / "rep.dem").write_text(REP3 + "\ndetector D0 D1")  # stim refuses this line.
    assert task_of("--dems", "rep.dem") != clean
    assert task_of("--code=BB72", "--p=0.001") == task_of("--code=bb72", "--p=0.001")


def test_only_numbers_are_split_at_commas(run_here, folder):
    (folder / "1,2").write_text(REP3)
    REPETITION_CIRCUIT.to_file(folder / "3,4")
    flags = "--gamma-dist-interval -0.1,0.5 --dems 1,2 --circuits 3,4 --save 5,6 --devices 0,0"
    code, out, said = run_here(*flags.split(), "--max_shots=1", "--backend=cpu")
    assert code == 0, said
    assert [stats.json_metadata["name"] for stats in stats_in(out)] == ["3,4", "1,2"]
    assert (folder / "5,6").exists()


def test_a_broken_executor_ends_the_run_with_one_line(run_here, monkeypatch):
    closed = concurrent.futures.ThreadPoolExecutor(1)
    closed.shutdown()
    monkeypatch.setattr(command, "device_pool", lambda _: closed)
    code, _, said = run_here("--dems=rep.dem", "--max_shots=1", "--devices=0")
    assert (code, said.count("\n"), "after shutdown" in said) == (1, 1, True)


@pytest.fixture
def start(request):
    """Starts the command in a process that Ctrl-C can reach."""
    # In a shell's background job SIGINT is ignored, and a child would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)

    def run(*flags):
        command = [PROGRAM, "collect", "--max_shots=1e15", "--backend=cpu", *flags]
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
        request.addfinalizer(process.kill)
        return process

    yield run
    signal.signal(signal.SIGINT, previous)


def interrupt_when(process, is_ready):
    while process.poll() is None and not is_ready():
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    return process.communicate(timeout=60)[0].decode()


def test_ctrl_c_prints_the_totals_so_far(folder, start):
    process, save = start("--dems", "rep.dem", "--save=a.csv"), folder / "a.csv"
    out = interrupt_when(process, lambda: save.exists() and save.read_text().count("\n") > 2)
    assert process.returncode == 130
    assert 0 < stats_in(out)[0].shots <= sinter.read_stats_from_csv_files(save)[0].shots


STUCK_WORKER = """
import pathlib, threading
from qbaton._collect import run

def count_for_ever(work):
    pathlib.Path("ready").touch()
    threading.Event().wait()

def tasks():
    run.count_range = count_for_ever
    return ["error(0.1) D0 L0"]
"""


def test_ctrl_c_does_not_wait_for_the_workers(folder, start):
    (folder / "mine.py").write_text(STUCK_WORKER)
    process = start("--tasks=mine:tasks", "--devices=0")
    out = interrupt_when(process, (folder / "ready").exists)
    assert (process.returncode, stats_in(out)[0].shots) == (130, 0)


# Like stim when it analyses a circuit, `sum` runs no signal handler until it returns.
STUCK_ANALYSIS = """
import itertools, pathlib, stim

def analyse_for_ever(circuit):
    pathlib.Path("ready").touch()
    sum(itertools.repeat(0))

def tasks():
    stim.Circuit.detector_error_model = analyse_for_ever
    return [stim.Circuit()]
"""


def test_ctrl_c_does_not_wait_for_stim(folder, start):
    (folder / "mine.py").write_text(STUCK_ANALYSIS)
    process = start("--tasks=mine:tasks")
    interrupt_when(process, (folder / "ready").exists)
    assert process.returncode == -signal.SIGINT


def test_counts_keep_every_digit():
    assert command.count("1.2345678901234567891e19") == 12345678901234567891
    assert command.count("1_000") == 1000
    for text in "1.00000000000000000001", "nan", "1e999", "-1":
        with pytest.raises(ValueError, match=re.escape(text)):
            command.count(text)
