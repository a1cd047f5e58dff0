"""Files of priors in every format, with Python's `priors=` as the oracle."""

import io

import numpy as np
import pytest

import qbaton
from support import REP3, run_program, sample, surface_code

ERRORS = 3  # Of REP3.


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.dem").write_text(REP3)
    return tmp_path


@pytest.fixture
def predict(folder):
    def run(priors, form="text", events=b"10\n10\n10\n", more=()):
        (folder / "priors").write_bytes(priors)
        flags = ["--dem=model.dem", "--backend=cpu", "--priors=priors", f"--priors_format={form}"]
        return run_program("predict", *flags, *more, stdin=events)

    return run


def as_text(rows, **how):
    file = io.BytesIO()
    np.savetxt(file, rows, **how)
    return file.getvalue()


def as_pairs(rows, usual):
    rng = np.random.default_rng(0)
    pairs = [
        [f" {k}:{row[k]}" for k in rng.permutation(np.flatnonzero(row != usual))] for row in rows
    ]
    return "".join(f"shot{''.join(line)}\n" for line in pairs).encode()


@pytest.mark.parametrize("kind", ["pairs", "spaces", "commas", "mixed", "f32", "f64"])
def test_the_results_are_those_of_python(folder, predict, kind):
    dem = surface_code(3, p=0.02, rounds=2)
    dem.to_file("model.dem")
    usual = np.array([line.args_copy()[0] for line in dem.flattened() if line.type == "error"])
    events, rng = sample(dem, 1100)[0], np.random.default_rng(1)
    values = rng.choice([0, 0.5, 1, 0.9, *rng.random(20) / 4], (len(events), len(usual)))
    changed = rng.random(values.shape) < rng.choice([0, 0.05, 0.1], (len(events), 1))
    rows = np.where(changed, values, usual).astype("<f4" if kind == "f32" else "<f8")
    data = {
        "pairs": lambda: as_pairs(rows, usual),
        "spaces": lambda: as_text(rows),
        "commas": lambda: as_text(rows, delimiter=","),
        "mixed": lambda: as_text(rows[:9]) + as_pairs(rows[9:-9], usual) + as_text(rows[-9:]),
    }.get(kind, rows.tobytes)()
    more = ["--num_sets=5", "--gap_out=gaps", "--converged_out=converged"]
    form = kind if kind in ("f32", "f64") else "text"
    result = predict(data, form, as_text(events, fmt="%d", delimiter=""), more)

    decoder = qbaton.from_dem(dem, backend="cpu", num_sets=5)
    expected = decoder.decode_detailed(events, priors=rows)
    assert (expected.observables != decoder.decode_batch(events)).any()
    assert result.stdout == as_text(expected.observables, fmt="%d"), result.stderr
    assert (folder / "gaps").read_bytes() == as_text(expected.gap, fmt="%.7f")
    assert (folder / "converged").read_bytes() == as_text(expected.converged, fmt="%d")


@pytest.mark.parametrize(
    "text",
    [
        b"shot 2:0.5 1:0.5\nshot\n0.001 0.1 0.1\n",
        b"\xef\xbb\xbfshot 2:0.5 1:0.5\r\nshot\r\n0.001,0.1,0.1\r\n",
        b"shot 2:0.5 1:0.5\rshot\r\r\n0.001, 0.1 ,0.1,",
        b"\n \n\tSHOT\t2 : .5,  01:+5E-1 \n\n\n Shot \n1e-3\t.1\t.1 \n\n  ",
    ],
)
def test_text_as_users_save_it(predict, text):
    result = predict(text)
    assert (result.stdout, result.stderr) == (b"0\n1\n0\n", b"")


def refusal(result):
    assert result.returncode == 1
    return result.stderr.decode().removeprefix("qbaton: error: ")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("shot 1:nan", "expected a probability for error 1, but found 'nan'"),
        ("shot 1:", "expected a probability for error 1, but found ''"),
        ("shot 1:1.5", "error 1 has the value 1.5, but a probability lies in [0, 1]"),
        ("shot 1:1.0000001", "error 1 has the value 1.0000001"),
        (f"shot 1:0.{'0' * 70}1", "expected a probability for error 1"),
        ("shot 3:0.5", "error 3 is out of range: the model has 3 errors"),
        ("shot 4294967296:0.5", "error 4294967296 is out of range"),
        ("shot -1:0.5", "expected a pair ERROR:P such as 7:0.5, but found '-1'"),
        ("shot 1:0,5", "expected a pair ERROR:P such as 7:0.5, but found '5'"),
        ("shot 0.1 0.1 0.1", "expected a pair ERROR:P such as 7:0.5, but found '0.1'"),
        ("shot 2:0.5 0:0.1 2:0.5", "error 2 is listed twice"),
        ("1:0.5", "a line of pairs is written as 'shot ERROR:P"),
        ("0.1 0.1 NaN", "expected a probability for error 2, but found 'NaN'"),
        ("0.1 -0.25 0.1", "error 1 has the value -0.25"),
        ("0.1,,0.1,0.1", "expected a probability for error 1, but found ''"),
        ("0.1 0.1", "the line has 2 numbers, but the model has 3 errors"),
        ("0.1 0.1 0.1 0.1", "the line has more numbers than the model's 3 errors"),
        ("a,b,c", "expected 'shot' or a probability for error 0, but found 'a'"),
    ],
)
def test_a_bad_line_is_named(predict, line, cause):
    result = predict(b"shot\r\n" * 1500 + f"\n{line}\n".encode(), events=b"10\n" * 1501)
    assert refusal(result).startswith(f"priors: line 1502: {cause}")


@pytest.mark.parametrize("value", [np.nan, np.inf, -0.25, 1.5])
@pytest.mark.parametrize(("form", "dtype"), [("f32", "<f4"), ("F64", "<f8")])
def test_a_bad_binary_value_is_named(predict, form, dtype, value):
    rows = np.full((1501, ERRORS), 0.1, dtype)
    rows[-1, 2] = value
    result = predict(rows.tobytes(), form, b"10\n" * len(rows))
    assert refusal(result).startswith(f"priors: shot 1501: error 2 has the value {value}, but")


def test_a_file_of_another_kind_is_refused(folder, predict):
    rows = np.full((3, ERRORS), 0.25)
    np.save("saved.npy", rows)
    for data, form, cause in [
        (rows.tobytes()[:-1], "f64", "shot 3: the file ends after 23 of the 24 bytes of a row"),
        (rows.astype("<f4").tobytes(), "f64", "shot 2: the file ends after 12 of the 24 bytes"),
        (rows.tobytes(), "f32", "shot 1: error 1 has the value 1.625"),
        (rows.tobytes(), "text", "is the format text?"),
        ((folder / "saved.npy").read_bytes(), "f64", "this is a .npy file"),
        ("shot\n".encode("utf-16"), "text", "line 1: the text must be UTF-8"),
    ]:
        assert cause in refusal(predict(data, form))


def test_a_model_without_errors(folder, predict):
    (folder / "model.dem").write_text("detector D0\nlogical_observable L0")
    assert predict(b"shot\nshot\n", events=b"0\n0\n").stdout == b"0\n0\n"
    assert "cannot be counted in f32 or f64" in refusal(predict(b"", "f32", b"0\n"))


@pytest.mark.parametrize("form", ["text", "f32"])
def test_more_priors_than_the_reader_holds(folder, predict, form):
    """The reader holds 2^23 values, or 209 of these rows, which is no whole number of groups."""
    errors, shots = 40_000, 256
    (folder / "model.dem").write_text(f"{REP3}repeat {errors - ERRORS} {{\nerror(0) D0\n}}")
    flips = np.random.default_rng(0).random(shots) < 0.5
    rows = np.zeros((shots, errors), "<f4")
    rows[:, 0], rows[:, 1:3] = flips, ~flips[:, None]
    lines = [b"1 0 0" if flip else b"0 1 1" for flip in flips]
    text = b"".join(line + b" 0" * (errors - ERRORS) + b"\n" for line in lines)
    data = text if form == "text" else rows.tobytes()
    result = predict(data, form, b"10\n" * shots, ["--out_format=ptb64"])
    assert result.stdout == np.packbits(flips, bitorder="little").tobytes(), result.stderr
