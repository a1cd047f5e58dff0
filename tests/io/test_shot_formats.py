"""Seeded random shot files in every format, with stim's readers and writers as the oracle."""

import re

import numpy as np
import pytest
import stim

from support import run_program

TEXT_FORMATS = ["01", "hits", "dets"]
FORMATS = [*TEXT_FORMATS, "b8", "r8", "ptb64"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def copy(folder):
    """Runs the program with a model whose predictions are its detection events."""

    def run(data, width, form, out_form="01"):
        (folder / "copy.dem").write_text("".join(f"error(0.1) D{k} L{k}\n" for k in range(width)))
        flags = ["--dem=copy.dem", "--algorithm=bp", "--backend=reference"]
        flags += ["--in_format", form, "--out_format", out_form]
        return run_program("predict", *flags, stdin=data)

    return run


@pytest.fixture
def written(folder):
    def write(rows, form, **widths):
        stim.write_shot_data_file(data=rows, path="written", format=form, **widths)
        return (folder / "written").read_bytes()

    return write


def random_rows(rng, shots, width):
    return rng.random((shots, width)) < rng.choice([0, 1 / width, 0.5, 1], (shots, 1))


@pytest.mark.parametrize("out_form", FORMATS)
@pytest.mark.parametrize("form", FORMATS)
def test_any_format_converts_to_any_other(copy, written, form, out_form):
    rng = np.random.default_rng([FORMATS.index(form), FORMATS.index(out_form)])
    # The second width lies near a multiple of 255, where r8 splits a run of zeros.
    for width in rng.integers(1, 70), rng.choice([254, 255, 256, 509, 510, 511]):
        shots = 64 * rng.integers(1, 3) if "ptb64" in (form, out_form) else rng.integers(1, 99)
        rows = random_rows(rng, shots, width)
        result = copy(written(rows, form, num_detectors=width), width, form, out_form)
        assert result.stdout == written(rows, out_form, num_observables=width), result.stderr


def damage(rng, data, alphabet):
    at, byte = rng.integers(len(data)), bytes([rng.choice(list(alphabet))])
    before, after = data[:at], data[at + 1 :]
    cut_dropped_changed_or_added = [b"", after, byte + after, byte + data[at:]]
    return before + cut_dropped_changed_or_added[rng.integers(4)]


@pytest.mark.parametrize("form", FORMATS)
def test_damaged_files_are_read_as_stim_reads_them(folder, copy, written, form):
    """qbaton must read every file that stim reads, except one that lists an index twice. It may
    also accept text that stim refuses, because its text readers are more lenient."""
    rng, width = np.random.default_rng(FORMATS.index(form)), 11
    alphabet = b"0129,D \n" if form in TEXT_FORMATS else b"\x00\x01\x05\x0b\xff"
    refusals = []
    for _ in range(20):
        rows = random_rows(rng, 64 if form == "ptb64" else 4, width)
        data = damage(rng, written(rows, form, num_detectors=width), alphabet)
        (folder / "damaged").write_bytes(data)
        result = copy(data, width, form)
        refusals.append(result.returncode)
        if result.returncode:
            assert re.search(rb"standard input: (line|shot) \d+: ", result.stderr), data
        try:
            theirs = stim.read_shot_data_file(path="damaged", format=form, num_detectors=width)
        except (ValueError, RuntimeError):
            assert result.returncode or form in TEXT_FORMATS, data
            continue
        if b"listed twice" not in result.stderr:
            expected = written(theirs, "01", num_observables=width)
            assert (result.returncode, result.stdout) == (0, expected), data
    assert set(refusals) == {0, 1}


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r", b"\r\r\n"])
@pytest.mark.parametrize("form", TEXT_FORMATS)
def test_untidy_text_gives_the_clean_files_result(copy, written, form, line_end):
    rng, width = np.random.default_rng(len(line_end)), 19
    rows = random_rows(rng, 200, width)
    rows[-1, 0] = True  # The text has no final line end, so an empty last shot would vanish.
    lines = []
    for line in written(rows, form, num_detectors=width).splitlines():
        before, gap, after = (rng.choice([b"", b" ", b"\t", b" \t "]) for _ in range(3))
        line = line.replace(b" ", b" " + gap).replace(b",", gap + b"," + gap)
        lines.append(before + (line.swapcase() if rng.integers(2) else line) + after)
        lines += [gap] * (form != "hits" and rng.integers(2))
    result = copy(b"\xef\xbb\xbf" + line_end.join(lines), width, form)
    assert result.stdout == written(rows, "01", num_observables=width), result.stderr


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r\r\n"])
def test_a_line_end_may_straddle_two_reads(copy, line_end):
    for length in range(2**16 - 3, 2**16 + 1):
        result = copy(b"0".ljust(length) + line_end + b"1" + line_end, 2, "hits")
        assert result.stdout == b"10\n01\n", length


@pytest.mark.parametrize("form", [form for form in FORMATS if form != "dets"])
def test_observables_appended_without_the_flag(copy, written, form):
    """The error must suggest the missing flag. In b8 and ptb64 only the file's size can reveal
    appended observables, so these widths give a size that no whole number of shots has."""
    rows = np.zeros((64, 17 + 9), bool)
    rows[:, -1] = True
    data = written(rows, form, num_detectors=17, num_observables=9)
    message = copy(data, 17, form).stderr.decode()
    assert re.search(r"standard input: (line|shot) \d+: ", message)
    assert "17 detectors" in message
    assert "--in_includes_appended_observables is not given" in message


def test_the_observables_that_stim_detect_writes_unasked_stay_out_of_the_shot(folder, copy):
    circuit = "X_ERROR(1) 1 2\nM 0 1 2\nDETECTOR rec[-3]\nDETECTOR rec[-2]\n"
    (folder / "circuit").write_text(circuit + "OBSERVABLE_INCLUDE(0) rec[-1]")
    stim.main(command_line_args=["detect", "--in=circuit", "--out=shots", "--out_format=dets"])
    data = (folder / "shots").read_bytes()
    assert b"L0" in data
    assert copy(data, 2, "dets").stdout == b"01\n"
