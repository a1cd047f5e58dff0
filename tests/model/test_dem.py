"""The DEM reader, with stim as the oracle where it has an answer."""

import itertools
import locale
import re

import numpy as np
import pytest
import stim
from hypothesis import given, settings
from hypothesis import strategies as st

import qbaton
from support import REP3, assert_same_bits, everything, matrices, sample, surface_code


def read(text, **options):
    return qbaton.from_dem(text, backend="reference", **options)


def assert_read_as_stim_reads(text):
    dem = stim.DetectorErrorModel(text)
    options = {"backend": "reference", "precision": "float64", "num_sets": 2, "pre_iter": 5}
    ours = qbaton.from_dem(text, **options)
    sizes = ours.num_detectors, ours.num_observables, ours.num_errors
    assert sizes == (dem.num_detectors, dem.num_observables, dem.num_errors)
    shots, _ = sample(dem, 6)
    expected = everything(qbaton.from_matrices(*matrices(dem), **options), shots)
    assert_same_bits(everything(ours, shots), expected)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n\n  # only a comment",
        "ERROR(0.1) d0 l0\nDetector(1, 2) D3\nLOGICAL_observable l2",
        "error(0.1) D0#touching\nerror(0.2)\tD1\t\r\nerror(0.3) D2",
        "error(0.1) D0\rD1",
        "error[](0.1) D0\ndetector[a # { ( é \\n\\r\\B\\C] D1\nrepeat[x] 2 {\nerror[y](0.2) D2\n}",
        "error(.1) D0\nerror(+1E-2) D1\nerror(-0) D2\nerror( 0.25\t) D3\nerror(1e-400) D4",
        "error() D0\ndetector(1,) D1",
        "error(0.1)\nerror(0.1) D007 L00",
        "error(0.1) D0 ^ L0 ^ D1 L0\nerror(0.1) D3 D3",
        "shift_detectors(0, 1) 0\nshift_detectors 2\nerror(0.1) D0\nshift_detectors 50",
        "repeat 2 {}\nrepeat 2 { error(0.1) D0\nshift_detectors 1\n} error(0.2) D0",
        "repeat 2{\nerror(0.1) D0\n}",
        "repeat 0 {\nerror(0.1) D5 L3\nshift_detectors 9\n}\nerror(0.1) D0",
        "repeat 3 {\nrepeat 2 {\nerror(0.1) D0 D1\nshift_detectors 1\n}\nshift_detectors 2\n}",
        "repeat 1000 {\ndetector D0\nshift_detectors 1\n}\nerror(0.1) D0",
        "detector D0\ndetector D0",
        f"error(0.{'1' * 61}) D0\nshift_detectors {2**60 - 1}",
        str(surface_code(3, decompose=True)),
    ],
    ids=lambda text: text[:40],
)
def test_accepted(text):
    assert_read_as_stim_reads(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("error (0.1) D0", "no space may come before '('"),
        ("error [tag](0.1) D0", "no space may come before '['"),
        ("error(0.1)D0", "a space must come before 'D0'"),
        ("error D0", "error takes one probability"),
        ("error(0.1,) D0", "but has 2"),
        ("error(1.5) D0", "1.5 is not in [0, 1]"),
        ("error(-0.1) D0", "not in [0, 1]"),
        ("error(nan) D0", "'nan' is not a finite decimal number"),
        ("error(inf) D0", "'inf' is not"),
        ("error(0x1p-3) D0", "'0x1p-3' is not"),
        (f"error(0.{'1' * 62}) D0", "at most 63 characters"),
        ("error(0.1 D0", "expected ',' or ')'"),
        ("error(0.1\r) D0", "expected ',' or ')'"),
        ("error(0.1, 0.2) D0", "but has 2"),
        ("error(0.1) D+1", "'D+1' is not a target"),
        ("error(0.1) D0 ^D1", "'^D1' is not a target"),
        ("error(0.1) D0^ D1", "'D0^' is not a target"),
        (f"repeat {2**60} {{\n}}", "below 2^60"),
        (f"shift_detectors {2**60}", "below 2^60"),
        ("error(0.1) D-1", "'D-1' is not a target"),
        ("error(0.1) D", "'D' is not a target"),
        ("error(0.1) 3", "'3' is not a target"),
        (f"error(0.1) D{2**60}", "below 2^60"),
        ("error(0.1) ^ D0", "between two targets"),
        ("error(0.1) D0 ^", "between two targets"),
        ("error(0.1) D0 ^ ^ D1", "between two targets"),
        ("error(0.1) D0^D1", "'D0^D1' is not a target"),
        ("error[\\\\](0.1) D0", "the only escapes"),
        ("error[a\nb](0.1) D0", "no closing ']'"),
        ("detector", "expected a detector"),
        ("detector L0", "'L0' is not a detector"),
        ("logical_observable(1) L0", "takes no arguments"),
        ("shift_detectors(1)", "exactly one whole number"),
        ("shift_detectors 1 2", "exactly one whole number"),
        ("repeat 2\n{\n}", "on the same line"),
        ("repeat 2 { error(0.1) D0 }", "cannot follow an instruction"),
        ("repeat 2 {\nerror(0.1) D0", "no closing '}'"),
        ("}", "closes no repeat block"),
        ("{", "unexpected '{'"),
        ("H 0\nM 0", "stim analyze_errors"),
    ],
)
def test_refused_with_the_line_and_the_cause(text, cause):
    with pytest.raises((ValueError, IndexError)):
        stim.DetectorErrorModel(text)
    with pytest.raises(ValueError, match=f"^line 3: .*{re.escape(cause)}"):
        read(f"error(0.1) D0\r\n\n{text}")


def test_end_of_file_inside_a_tag():
    with pytest.raises(ValueError, match="line 1: the tag has no closing"):
        read("error[abc")


@pytest.mark.parametrize(
    "end", ["err", "error[a", "error(0.", "error(0.1) D", "error(0.1) D0 ^", "repeat 2 {\n"]
)
def test_a_cut_off_model_is_named(end):
    with pytest.raises(ValueError, match=r"^line 4: .*cut off"):
        read(REP3 + end)


@pytest.mark.parametrize("text", ["error(0.1) D", REP3 + "error(0.1) D\n"])
def test_other_mistakes_are_not_put_down_to_a_cut(text):
    with pytest.raises(ValueError, match=r"^line (?!.*cut off)"):
        read(text)


def test_declarations_may_list_several_targets():
    decoder = read("detector D5 D6\nlogical_observable L1 L2")
    assert (decoder.num_detectors, decoder.num_observables) == (7, 3)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + REP3,
        ("\ufeff" + REP3).encode(),
        REP3.replace("\n", "\r\n"),
        "# old line ends\r" + REP3.replace("\n", "\r"),
        REP3.replace(" ", " \t ").replace("\n", "  \n\n\t"),
        "# old line ends\r" + REP3.replace("\n", "\r") + "\n",
        REP3.swapcase().strip(),
        b"# caf\xe9\n" + REP3.encode(),
    ],
)
def test_files_as_people_save_them(saved):
    shots = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert_same_bits(everything(read(saved), shots), everything(read(REP3), shots))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_circuit_under_a_comment_is_not_an_empty_model(line_end):
    with pytest.raises(ValueError, match=r"^line 2: 'H' is not .* If this is a circuit"):
        read(line_end.join(["# a circuit", "H 0", "M 0", ""]))


def test_utf16_is_named():
    with pytest.raises(ValueError, match="UTF-16"):
        read(REP3.encode("utf-16"))


def test_numbers_ignore_the_locale():
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        pytest.skip("the de_DE.UTF-8 locale is not installed")
    try:
        weight = read("error(0.25) D0", gamma0=0.5).decode_detailed([[1]]).weight
    finally:
        locale.setlocale(locale.LC_NUMERIC, "C")
    np.testing.assert_allclose(weight, np.log(3), atol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("repeat 4294967296 {\n" * 2 + "error(0.1) D0\n}\n}", "2^64 or more errors"),
        ("repeat 100000000 {\nerror(0.1) D0\n}", "100000000 errors, but the limit is 67108864"),
        ("repeat 50000000 {\nerror(0.1)" + " D0" * 11 + "\n}", "550000000 targets"),
        ("error(0.1) D4294967296", "4294967297 detectors"),
        (f"repeat {2**59} {{\nshift_detectors 32\n}}\ndetector D0", "2^64 or more detectors"),
        ("repeat 0 {\nerror(0.1) L4294967296\n}", "4294967297 observables"),
        ("repeat 1 {\n" * 1001, "line 1001: repeat blocks are nested past the limit of 1000"),
    ],
    ids=range(7),
)
def test_limits(text, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        read(text)


def test_loops_that_yield_nothing_are_not_run():
    huge = f"repeat {2**59} {{\n"
    text = f"{huge}{huge}detector D1\nrepeat 0 {{\nerror(0.1) D0\n}}\n}}\n}}\nerror(0.1) D0\n"
    decoder = read(text + "repeat 1 {\n" * 1000 + "error(0.1) D2\n" + "}\n" * 1000)
    assert (decoder.num_detectors, decoder.num_errors) == (3, 2)


targets = st.lists(st.sampled_from(["D0", "D1", "D2", "D5", "L0", "L2"]), min_size=1, max_size=3)
lines = st.one_of(
    st.builds(
        lambda p, parts: f"error({p}) " + " ^ ".join(map(" ".join, parts)),
        st.sampled_from([0, 0.01, 0.2, 0.5, 0.7, 1]),
        st.lists(targets, max_size=2),
    ),
    st.builds("shift_detectors {}".format, st.integers(0, 3)),
    st.builds("detector(1, 2) D{}".format, st.integers(0, 9)),
    st.builds("logical_observable L{}".format, st.integers(0, 4)),
)
blocks = st.recursive(
    st.lists(lines, max_size=4).map("\n".join),
    lambda inner: st.builds(
        "{}\nrepeat {} {{\n{}\n}}\n{}".format, inner, st.integers(0, 3), inner, inner
    ),
    max_leaves=9,
)


@given(blocks)
@settings(max_examples=400, derandomize=True, deadline=None, database=None)
def test_random_nested_models(text):
    assert_read_as_stim_reads(text)


def stims_sizes(text):
    try:
        dem = stim.DetectorErrorModel(text)
    except (ValueError, IndexError):
        return None
    return dem.num_detectors, dem.num_observables, dem.num_errors


def test_mistyped_models_are_taken_or_refused_as_by_stim():
    """Inserts, replaces or deletes one character at each position. qbaton, unlike stim, accepts
    several targets on a declaration, but no single typo in this text produces that."""
    text = (
        "error[t](0.25) D1 ^ D2 L1\nrepeat 2 {\n  error(1e-2) d0 # c\n"
        "  shift_detectors(0, 1) 2\n}\ndetector(1, -2.5) D3\nlogical_observable L2"
    )
    slips = ["", *" \t\n\f\v#[](){}^,.+-eDL07\\é"]
    taken = 0
    for at, slip, dropped in itertools.product(range(len(text)), slips, (0, 1)):
        # The final newline matters: stim hangs on an unclosed tag at the end of the text.
        mistyped = f"{text[:at]}{slip}{text[at + dropped :]}\n"
        if sizes := stims_sizes(mistyped):
            taken += 1
            ours = read(mistyped)
            assert (ours.num_detectors, ours.num_observables, ours.num_errors) == sizes, mistyped
        else:
            with pytest.raises(ValueError, match=r"^line \d: "):
                read(mistyped)
    assert taken > 500


def test_equal_errors_merge_whatever_their_tags_and_decompositions():
    decoder = read("error[a](0.1) D0 D1 L0\nerror[b](0.2) D1 D2 ^ L0 D2 D0\nerror(0.01) D0 D1")
    assert (decoder.num_errors, decoder.num_variables) == (3, 2)
    merged = 0.1 * 0.8 + 0.2 * 0.9
    assert decoder.decode_detailed([[1, 1, 0]]).weight == pytest.approx(np.log(1 / merged - 1))


def test_a_file_name_is_not_a_model():
    with pytest.raises(ValueError, match="not a file's name"):
        read("models/gross.dem")
