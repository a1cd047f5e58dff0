"""A task finds its saved rows, whichever processor saved them."""

import hashlib
import json
import math
import re

import pytest
import sinter
import stim
from collecting import collect_one, failures

from support import REP3, surface_code

DIGITS = {"x86-64": 19, "Arm Linux": 34, "Apple silicon": 16}
MODEL = stim.DetectorErrorModel("""
    error[a(0.1)](0.30000000000000004) D0 L0
    repeat 2 {
        error(1e-7) D0 ^ D1
        detector(0.1, -2, 1e30) D0
        shift_detectors(0.7) 1
    }
    error(0.1) D0
""")


def text_with(digits, text):
    """Rewrites the numbers of a model's text as stim does where it prints that many digits."""
    return re.sub(
        r"(?<=[( ])-?\d[\d.e+-]*(?=,|\)(?!\]))", lambda n: f"{float(n[0]):.{digits}g}", text
    )


def first_release_id(text):
    parts = [hashlib.sha256(text.encode()).hexdigest(), "qbaton_relay", None]
    return "qb1-" + hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:60]


def format_1_row(strong_id, shots, errors):
    counts = f'"{{""shots_of_seed_5"":{shots},""starts_of_seed_5"":1}}"'
    return f"{shots},{errors},0,0.1,qbaton_relay,{strong_id},null,{counts}\n"


@pytest.fixture(params=DIGITS)
def here(request, monkeypatch):
    """Makes stim print models as it does on each kind of processor."""
    printed, digits = stim.DetectorErrorModel.__str__, DIGITS[request.param]
    monkeypatch.setattr(
        stim.DetectorErrorModel, "__str__", lambda dem: text_with(digits, printed(dem))
    )


X86_TEXT = """error[a(0.1)](0.3000000000000000444) D0 L0
repeat 2 {
    error(9.999999999999999547e-08) D0 ^ D1
    detector(0.1000000000000000056, -2, 1.00000000000000002e+30) D0
    shift_detectors(0.6999999999999999556) 1
}
error(0.1000000000000000056) D0"""


@pytest.mark.usefixtures("here")
def test_every_processor_makes_the_id_that_x86_made():
    assert collect_one(1, MODEL).strong_id == first_release_id(X86_TEXT)


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("there", DIGITS)
def test_the_first_releases_ids_resume_anywhere(tmp_path, there):
    save, old_id = tmp_path / "a.csv", first_release_id(text_with(DIGITS[there], X86_TEXT))
    save.write_text(f"{sinter.CSV_HEADER}\n{format_1_row(old_id, 700, failures(700, X86_TEXT))}")
    collect_one(1000, MODEL, save=save)
    (saved,) = sinter.read_stats_from_csv_files(save)
    assert (saved.strong_id, saved.shots, saved.errors) == (old_id, 1000, failures(1000, X86_TEXT))
    assert save.read_text().count("starts_of_seed_5") == 1


def test_of_two_ids_for_one_task_the_larger_goes_on(tmp_path):
    small, large = (first_release_id(text_with(digits, X86_TEXT)) for digits in (19, 34))
    save = tmp_path / "a.csv"
    save.write_text(f"{sinter.CSV_HEADER}\n{format_1_row(small, 5, 0)}{format_1_row(large, 9, 0)}")
    stats = collect_one(1, MODEL, save=save)
    assert (stats.strong_id, stats.shots) == (large, 9)


def with_other_last_bits(dem):
    """The model as stim might compute it from the same circuit with fused multiply-adds."""
    return re.sub(r"error\((.*?)\)", lambda p: f"error({math.nextafter(float(p[1]), 1)})", str(dem))


def test_a_model_that_differs_in_its_last_bits_resumes(tmp_path):
    save, dem = tmp_path / "a.csv", surface_code(3, 0.02, rounds=1)
    first = collect_one(700, dem, save=save)
    stats = collect_one(1000, with_other_last_bits(dem), save=save)
    assert (stats.strong_id, stats.errors) == (first.strong_id, failures(1000, dem))
    assert len(sinter.read_stats_from_csv_files(save)) == 1
    assert collect_one(1, surface_code(3, 0.020001, rounds=1), save=save).shots == 1


def test_two_tasks_cannot_share_their_rows():
    with pytest.raises(ValueError, match="task 1 repeats task 0"):
        collect_one(1, [REP3, with_other_last_bits(REP3)])


def test_rows_of_format_1_that_may_be_the_tasks_give_a_warning(tmp_path):
    save, old_id = tmp_path / "a.csv", first_release_id(with_other_last_bits(REP3))
    save.write_text(f"{sinter.CSV_HEADER}\n{format_1_row(old_id, 700, 0)}")
    with pytest.warns(UserWarning, match=f"700 shots .* {old_id}"):
        assert collect_one(10, save=save).shots == 10
