"""The command `qbaton collect`: its flags, its messages and its output."""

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


def test_ctrl_c_prints_the_totals_so_far(folder, request):
    flags = ["--dems", "rep.dem", "--max_shots=1e15", "--save=a.csv", "--backend=cpu"]
    # In a shell's background job SIGINT is ignored, and a child would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    process = subprocess.Popen([PROGRAM, "collect", *flags], stdout=subprocess.PIPE)
    request.addfinalizer(process.kill)
    save = folder / "a.csv"
    while process.poll() is None and not (save.exists() and save.read_text().count("\n") > 2):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    out, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    assert 0 < stats_in(out.decode())[0].shots <= sinter.read_stats_from_csv_files(save)[0].shots
