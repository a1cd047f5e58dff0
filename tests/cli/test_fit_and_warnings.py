"""The command `fit`, the circuit's flags of `collect`, and the warning of unconverged shots."""

import shutil
import subprocess

import pytest

import qbaton
from qbaton import _fit_command
from qbaton._collect import command as collect_command
from qbaton.circuits import memory_circuit
from support import PROGRAM, REP3, run_program, stats_in, surface_code


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rep.dem").write_text(REP3)
    (tmp_path / "pair.dem").write_text("error(0.1) D0 D1 L0")
    (tmp_path / "tied.dem").write_text("error(0.2) D0 L0\nerror(0.2) D0")
    (tmp_path / "bad.dem").write_text("error(0.1) D0\nerror(2) D0")
    return tmp_path


@pytest.fixture
def run_here(monkeypatch, capsys):
    """Runs a command in this process, which saves starting Python."""

    def run(line):
        name, *flags = line.split()
        monkeypatch.setattr("sys.argv", [name, *flags])
        try:
            code = {"fit": _fit_command, "collect": collect_command}[name].main()
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


def test_fit_prints_flags_that_the_other_commands_take(run_here):
    model = surface_code(3, 0.02, rounds=1)
    model.to_file("model.dem")
    given = ["--dem", "model.dem", "--shots=2e2", "--preset", "fast", "--backend=cpu"]
    result = run_program("fit", *given)
    assert (result.returncode, result.stderr) == (0, b"")
    flags = result.stdout.decode().split()
    assert run_program("predict", "--dem=rep.dem", *flags, stdin=b"10\n").stdout == b"1\n"
    fitted = qbaton.fit(model, shots=200, preset="fast", backend="cpu")
    assert {flag[2:].partition("=")[0] for flag in flags} == fitted.keys()
    _, out, _ = run_here(f"collect --dems rep.dem --max_shots 1 {' '.join(flags)}")
    assert stats_in(out)[0].decoder == qbaton.collect(REP3, max_shots=1, **fitted)[0].decoder


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("fit", 2, "required: --dem"),
        ("fit --dem rep.dem --gamma0 0.2", 2, "does not take gamma0"),
        ("fit --dem rep.dem --seed 1", 2, "does not take seed"),
        ("fit --dem rep.dem --algorithm bp", 2, "only algorithm relay"),
        ("fit --dem rep.dem --shots 0", 2, "shots must be at least 1"),
        ("fit --dem rep.dem --dem rep.dem", 2, "--dem is given twice"),
        ("fit --dem none.dem", 1, "none.dem"),
        ("fit --dem bad.dem", 1, "bad.dem: line 2"),
        ("collect --dems rep.dem --max_shots 1 --rounds 3", 2, "--rounds needs --code"),
        ("collect --code bb72 --p 0.001 --max_shots 1 --basis Y", 2, "--basis: invalid choice"),
        ("collect --code bb72 --p 0.001 --max_shots 1 --rounds 0", 1, "rounds must be"),
    ],
)
def test_refusals(run_here, line, code, message):
    actual, out, said = run_here(line)
    assert (actual, out, message in said) == (code, "", True), said


def test_fit_without_the_python_package(folder):
    alone = shutil.copy(PROGRAM, folder)
    result = subprocess.run([alone, "fit"], capture_output=True, env={"PATH": str(folder)})
    assert result.returncode == 1
    assert b"fit could not run qbaton-fit" in result.stderr


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        ("", {}),
        (
            "--rounds 2 --basis x --detectors ALL --noise=SI1000",
            {"rounds": 2, "basis": "X", "detectors": "all", "noise": "si1000"},
        ),
    ],
)
def test_the_circuits_flags(run_here, flags, arguments):
    _, out, _ = run_here(f"collect --code bb72 --p 0.001 --max_shots 1 --backend cpu {flags}")
    task = memory_circuit("bb72", 0.001, **arguments), {"code": "bb72", "p": 0.001, **arguments}
    (expected,), (found,) = qbaton.collect(task, max_shots=1, backend="cpu"), stats_in(out)
    assert (found.strong_id, found.json_metadata) == (expected.strong_id, task[1])


@pytest.mark.parametrize(
    ("unconverged", "total", "flags", "advice"),
    [
        (9, 9, [], None),
        (10, 1000, [], None),
        (10, 999, [], b"Use --preset auto"),
        (10, 10, ["--algorithm=bp"], None),
        (10, 10, ["--algorithm=bposd"], b"do not fit the model"),
        (10, 10, ["--osd_method=osd_0"], b"do not fit the model"),
    ],
)
def test_predict_warns_of_unconverged_shots(unconverged, total, flags, advice):
    shots = b"10\n" * unconverged + b"11\n" * (total - unconverged)
    result = run_program("predict", "--dem=pair.dem", "--backend=cpu", *flags, stdin=shots)
    count, *warnings = result.stderr.splitlines()
    assert (result.returncode, b"%d of %d shots" % (unconverged, total) in count) == (0, True)
    assert [advice in line for line in warnings] == ([True] if advice else [])


@pytest.mark.filterwarnings("default::qbaton.ConvergenceWarning")
def test_collect_names_the_remedy_as_a_flag(run_here):
    code, _, said = run_here("collect --dems tied.dem --max_shots 1000 --num_sets 0 --backend cpu")
    (line,) = said.splitlines()
    assert line.startswith("qbaton: warning: the task {'name': 'tied.dem'}: ")
    assert (code, "Use --preset auto" in line) == (0, True)
