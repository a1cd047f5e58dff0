"""A whole number may be written with an exponent or as a float, and is then taken exactly."""

import re

import numpy as np
import pytest

import qbaton
from qbaton import _options, adapters, validation
from qbaton._collect.names import decoder_name
from qbaton.circuits import BivariateBicycleCode, memory_circuit, tridec_circuit
from support import REP3, REPETITION_CIRCUIT, run_program, stats_of


@pytest.mark.parametrize(
    ("given", "number"),
    [
        ("1e3", 1000),
        ("1.5E+03", 1500),
        ("1000.", 1000),
        (".5e1", 5),
        ("25000.00e-3", 25),
        ("0.0", 0),
        ("0e-99999999999", 0),
        ("0e99999999999", 0),
        ("0" * 99 + "7", 7),
        ("7" + "0" * 99 + "e-99", 7),
        ("9007199254740993.0", 2**53 + 1),
        ("1.8446744073709551615e19", 2**64 - 1),
        (1e3, 1000),
        (-0.0, 0),
        (np.float32(2**30), 2**30),
        (float(2**63), 2**63),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_option_gets_the_exact_number(given, number):
    assert _options.resolve(seed=given)["seed"].value == number
    assert decoder_name({"seed": given}) == decoder_name({"seed": number})


@pytest.mark.parametrize(
    "given",
    [
        *["", ".", "e3", "1e", "1e+", "1e+-3", "1e3.0", "1.0.0", "1e1e1", "1 e3", "0x10", "-1e3"],
        *["1e-1", "1.25e1", "1.0000000000000000000001", "1e-99999999999", "1e99999999999"],
        *["1.8446744073709551616e19", "1e20", f"1e{2**64 - 1}", f"1e{2**64 + 3}", "inf"],
        *[0.5, -1.0, float(2**64), np.inf, np.nan],
    ],
    ids=repr,
)
def test_an_option_refuses_any_other_number(given):
    with pytest.raises(ValueError, match=re.escape("must be a whole number from 0 to 2^64 - 1")):
        _options.resolve(seed=given)


def test_the_program_takes_exponents(tmp_path):
    (tmp_path / "rep3.dem").write_text(REP3)
    predict = ["predict", "--dem", tmp_path / "rep3.dem", "--num_sets"]
    assert run_program(*predict, "1e3", stdin=b"10\n").stdout == b"1\n"
    assert b"from 0 to 1000000000, not '2e9'" in run_program(*predict, "2e9").stderr


def test_collect_gives_the_plain_numbers_id(tmp_path):
    (tmp_path / "rep3.dem").write_text(REP3)
    task = tmp_path / "rep3.dem", {"name": "rep3.dem"}
    totals = [qbaton.collect([task], max_shots=10, num_sets=n)[0] for n in (1000, 1e3)]
    flags = ["--dems", "rep3.dem", "--max_shots", "1e1", "--num_sets", "1e3"]
    totals += stats_of(run_program("collect", *flags, cwd=tmp_path))
    assert [total.decoder for total in totals] == ["qbaton_relay:num_sets=1000"] * 3
    assert len({total.strong_id for total in totals}) == 1


def compare(number):
    decoders = [adapters.make_qbaton(REPETITION_CIRCUIT.detector_error_model())]
    record = validation.run_matched(REPETITION_CIRCUIT, decoders, number(99), 3, seed=number(2))
    return record["shots"], record["seed"], record["decoders"][0]["fails"]


@pytest.mark.parametrize("kind", [float, np.float32])
@pytest.mark.parametrize(
    "call",
    [
        lambda n: memory_circuit("bb72", 0.001, rounds=n(2)),
        lambda n: tridec_circuit(0.001, rounds=n(2)),
        lambda n: repr(BivariateBicycleCode(n(3), n(3), [(0, 0), (n(-1), n(0))], "1 + y")),
        lambda n: qbaton.from_dem(REP3).count_failures(n(1000), seed=n(2)),
        lambda n: validation.gap_to_mle_bootstrap([1, 0, 1], [1, 1, 0], n(50), n(2)),
        compare,
    ],
)
def test_other_arguments_take_whole_floats(call, kind):
    assert call(kind) == call(int)
    with pytest.raises(TypeError, match="must be a whole number"):
        call(lambda number: kind(number + 0.5))
