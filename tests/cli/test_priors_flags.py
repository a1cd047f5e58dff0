"""How --priors goes with the program's other files. tests/io has the formats themselves."""

import numpy as np
import pytest

import qbaton
from support import REP3, run_program


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rep3.dem").write_text(REP3)
    return tmp_path


def run(arguments, stdin=b""):
    return run_program(*arguments.split(), "--dem=rep3.dem", stdin=stdin)


def test_mistakes_are_counted_as_in_python(backend):
    rng = np.random.default_rng(0)
    priors = rng.random((1100, 3))
    errors = rng.random(priors.shape) < priors
    events, actual = errors[:, :2] ^ errors[:, 1:], errors[:, :1]
    priors.tofile("priors")
    np.savetxt("in", np.hstack([events, actual]), fmt="%d", delimiter="")
    decoder = qbaton.from_dem(REP3, backend="reference", algorithm="bp")
    mistakes = (decoder.decode_batch(events, priors=priors) != actual).sum()
    assert 0 < mistakes < (decoder.decode_batch(events) != actual).sum()
    result = run(
        "count_mistakes --in=in --in_includes_appended_observables --priors=priors "
        f"--priors_format=f64 --algorithm=bp --backend={backend}"
    )
    assert result.stdout == f"{mistakes} / 1100\n".encode(), result.stderr


@pytest.mark.parametrize(("form", "row"), [("text", b"shot\n"), ("f32", bytes(12))])
@pytest.mark.parametrize("shorter", [0, 5, 1024, 1500])
@pytest.mark.parametrize("names", [("in", "priors"), ("priors", "in")])
def test_files_of_different_lengths_leave_the_outputs(folder, form, row, shorter, names):
    counts = dict(zip(names, [shorter, shorter + 1], strict=True))
    (folder / "in").write_bytes(b"00\n" * counts["in"])
    (folder / "priors").write_bytes(row * counts["priors"])
    (folder / "out").write_text("precious")
    before = set(folder.iterdir())
    result = run(f"predict --in=in --priors=priors --priors_format={form} --out=out --gap_out=gaps")
    message = f"qbaton: error: {names[0]} ends after {shorter} shots, but {names[1]} has more\n"
    assert (result.returncode, result.stderr.decode()) == (1, message)
    assert (folder / "out").read_text() == "precious"
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("predict --priors=priors --priors_format=b8", 2, "must be text, f32 or f64, not 'b8'"),
        ("predict --priors_format=f32", 2, "--priors_format needs --priors"),
        ("predict --priors=-", 2, "only --in and --out take -"),
        ("info --priors=priors", 2, "info does not take --priors"),
        ("predict --priors=missing", 1, "missing: could not open"),
        ("predict --priors=.", 1, "error: .: could not read"),
        ("predict --priors=priors --out=priors", 1, "priors and an input are the same file"),
    ],
)
def test_wrong_flags(folder, arguments, code, cause):
    (folder / "priors").write_text("shot\n")
    result = run(arguments, b"10\n")
    assert result.returncode == code
    assert cause in result.stderr.decode()
    assert (folder / "priors").read_text() == "shot\n"
