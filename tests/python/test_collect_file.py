"""The file of `collect`: its formats, and what merging, editing or replacing it leads to."""

import concurrent.futures
import csv
import io
import itertools
import re
import shutil
import subprocess

import pytest
import sinter
from collecting import CPU, collect_one, failures

import qbaton
from support import REP3, ROOT

RANDOM_SEED = 2**62 + 38  # The run without a seed in collect-format-2.csv had it.


@pytest.fixture
def save(tmp_path):
    return tmp_path / "a.csv"


def text_of(totals):
    return "".join(f"{line}\n" for line in [sinter.CSV_HEADER, *totals])


def combine(save):
    """Adds up each task's rows, as `sinter combine` does."""
    save.write_text(text_of(sinter.read_stats_from_csv_files(save)))


def edit_lines(save, change):
    save.write_text("".join(change(save.read_text().splitlines(keepends=True))))


def assert_refused(save, message, **arguments):
    before = save.read_bytes()
    with pytest.raises(ValueError, match=message):
        collect_one(9000, save=save, **arguments)
    assert save.read_bytes() == before


def test_a_file_of_the_first_release_resumes(tmp_path):
    save = shutil.copy(ROOT / "tests/data/collect-format-1.csv", tmp_path)
    before = sinter.read_stats_from_csv_files(save)[0]
    stats = collect_one(9000, (REP3, {"d": 3}), preset="fast", gamma0=0.2, save=save)
    assert (stats.strong_id, before.shots) == (before.strong_id, 5000)
    assert (stats.shots, stats.errors) == (9000, failures(9000, preset="fast", gamma0=0.2))
    assert sinter.read_stats_from_csv_files(save)[0].shots == 9000


def test_other_seeds_add_up_and_each_goes_on_where_it_stopped(tmp_path):
    for shots, seed in (1000, 5), (1700, 6), (2500, 5), (2000, 5):
        stats = collect_one(shots, seed=seed, save=tmp_path / "a.csv")
    assert (stats.shots, stats.errors) == (2500, failures(1800) + failures(700, seed=6))
    fresh = [collect_one(1, seed=None).custom_counts for _ in range(2)]
    assert fresh[0] != fresh[1]


def test_a_file_cut_anywhere_resumes_to_the_same_totals(tmp_path):
    save, task = tmp_path / "a.csv", (REP3, {"a": '}",é'})
    collect_one(1000, task, save=save)
    whole, expected = save.read_bytes(), (1200, failures(1200))
    for length in range(len(whole) + 1):
        save.write_bytes(whole[:length])
        stats = collect_one(1200, task, save=save)
        (saved,) = sinter.read_stats_from_csv_files(save)
        assert (stats.shots, stats.errors) == (saved.shots, saved.errors) == expected
        assert save.read_bytes().startswith(whole[: whole.rfind(b"\n", 0, length + 1) + 1])


def test_rows_of_one_seed_from_two_runs_are_refused(tmp_path):
    parts = [tmp_path / name for name in "abc"]
    for part, seed in zip(parts, (5, 6, 5), strict=True):
        collect_one(100, seed=seed, save=part)
    save = tmp_path / "joined.csv"
    save.write_text(",,,,,,,\n".join(part.read_text() for part in parts[:2]))
    assert collect_one(1, save=save).shots == 200
    save.write_text("".join(part.read_text() for part in parts))
    with pytest.raises(ValueError, match="holds the shots of seed 5 twice"):
        collect_one(400, save=save)


def test_a_file_as_an_editor_saves_it_and_with_other_decoders_rows(tmp_path):
    save = tmp_path / "a.csv"
    collect_one(1000, save=save)
    other = sinter.TaskStats(strong_id="ab", decoder="qbaton_relay", json_metadata=1, shots=3)
    text = "\ufeff" + save.read_text().replace("\n", " \r\n\r\n") + other.to_csv_line()
    save.write_bytes(text.encode())
    assert collect_one(1500, save=save).errors == failures(1500)
    assert save.read_bytes().startswith(text.encode() + b"\n")


@pytest.mark.parametrize(
    ("text", "line"), [("my notes", 1), ("a,b\n1,2", 1), (f"{sinter.CSV_HEADER}\n\n1,2\n3", 3)]
)
def test_another_file_is_left_alone(tmp_path, text, line):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=f"a.csv, line {line}, is not of sinter's"):
        collect_one(10, save=tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == text


@pytest.mark.parametrize("is_combined", [False, True])
def test_a_file_of_format_2_resumes(save, is_combined):
    shutil.copy(ROOT / "tests/data/collect-format-2.csv", save)
    if is_combined:
        combine(save)
    stats = collect_one(9000, (REP3, {"d": 3}), save=save)
    assert (stats.shots, stats.errors) == (9000, failures(8000) + failures(1000, seed=RANDOM_SEED))
    assert len(sinter.read_stats_from_csv_files(save)) == 1


def test_formats_1_and_2_in_one_file(save):
    shutil.copy(ROOT / "tests/data/collect-format-1.csv", save)
    task = {"tasks": (REP3, {"d": 3}), "preset": "fast", "gamma0": 0.2}
    collect_one(6000, save=save, **task)
    mixed = save.read_text()
    combine(save)
    assert collect_one(7000, save=save, **task).errors == failures(7000, preset="fast", gamma0=0.2)
    save.write_text(mixed)
    edit_lines(save, lambda lines: lines[:2] + lines[3:])
    assert_refused(save, "lacks some of the shots of seed 5", **task)


def test_format_1_without_its_first_row(save):
    shutil.copy(ROOT / "tests/data/collect-format-1.csv", save)
    edit_lines(save, lambda lines: lines[:1] + lines[2:])
    task = {"tasks": (REP3, {"d": 3}), "preset": "fast", "gamma0": 0.2}
    assert_refused(save, "lacks some of the shots of seed 5", **task)


def as_a_spreadsheet_saves(text):
    header, *rows = ([field.strip() for field in row] for row in csv.reader(io.StringIO(text)))
    output = io.StringIO()
    rows.sort(key=lambda row: int(row[0]))
    csv.writer(output, quoting=csv.QUOTE_ALL).writerows([*row, ""] for row in [header, *rows])
    return output.getvalue().rstrip()


HARMLESS_EDITS = {
    "space before ids": lambda text: text.replace(",qb1-", ", qb1-"),
    "spaces around fields": lambda text: re.sub(r",(qbaton_\w+),([\w-]+),", r" , \1 , \2 , ", text),
    "ids in capitals": lambda text: re.sub(r"qb1-\w+", lambda found: found[0].upper(), text),
    "CR line ends": lambda text: text.replace("\n", "\r"),
    "last row deleted": lambda text: "".join(text.splitlines(keepends=True)[:-1]),
    "sorted in a spreadsheet": as_a_spreadsheet_saves,
    "note on an unended last row": lambda text: text.rstrip() + ",checked",
}


@pytest.mark.parametrize("edit", HARMLESS_EDITS)
def test_harmless_edits_give_the_clean_result(save, edit):
    first = collect_one(5000, save=save)
    edited = HARMLESS_EDITS[edit](save.read_text()).encode()
    save.write_bytes(edited)
    kept = collect_one(1, save=save).shots
    assert kept == 5000 or (edit == "last row deleted" and kept > 1)
    for _ in range(2):
        stats = collect_one(9000, save=save)
        assert (stats.strong_id, stats.errors) == (first.strong_id, failures(9000))
    assert save.read_bytes().startswith(edited)


@pytest.mark.parametrize("seed", [5, None])
@pytest.mark.parametrize("row", [1, 2, -1])
def test_a_pasted_row_is_refused(save, seed, row):
    collect_one(5000, save=save, seed=seed)
    edit_lines(save, lambda lines: [*lines, lines[row]])
    count = save.read_text().count("\n")
    assert_refused(save, f"a.csv.* line {count} repeats line {row % (count - 1) + 1}", seed=seed)
    combine(save)
    assert_refused(save, r"holds the shots of seed \d+ twice", seed=seed)


@pytest.mark.parametrize("is_combined", [False, True])
@pytest.mark.parametrize("row", [1, 2])
def test_a_seed_with_a_deleted_row_cannot_go_on_but_others_can(save, row, is_combined):
    collect_one(5000, save=save)
    edit_lines(save, lambda lines: lines[:row] + lines[row + 1 :])
    if is_combined:
        combine(save)
    (left,) = sinter.read_stats_from_csv_files(save)
    assert_refused(save, "lacks some of the shots of seed 5")
    stats = collect_one(9000, save=save, seed=6)
    assert stats.errors == left.errors + failures(9000 - left.shots, seed=6)
    save.write_text(text_of([stats]))
    assert_refused(save, "lacks some of the shots of seed 5")


@pytest.mark.parametrize("line_end", ["\n", ""])
def test_rows_stripped_of_their_counts_go_on_only_with_a_new_seed(save, line_end):
    stats = collect_one(5000, save=save)
    stats.custom_counts.clear()
    save.write_text(text_of([stats]).rstrip() + line_end)
    with pytest.raises(ValueError, match="do not say which seeds"):
        collect_one(9000, save=save)
    assert collect_one(1, save=save, seed=None) == sinter.read_stats_from_csv_files(save)[0]
    assert collect_one(1, save=save, seed=None).shots == 5000


HARMFUL_EDITS = [
    (lambda text: text.replace(",", ";").encode(), "line 1.* commas.* 'shots;"),
    (lambda text: text.encode("utf-16"), "line 1.* UTF-8"),
    (lambda text: text.replace(" 256,", "2.56E+02,").encode(), "line 2.* shots is '2.56E"),
    (lambda text: text.replace(" 256,", " 257,").encode(), "line 2.* 257 shots.* 256"),
    (lambda text: text.replace(" 256,", " 1,").encode(), "line 2.* more errors"),
    (lambda text: text.replace("null", "1").encode(), "line 2.* metadata"),
    (lambda text: text.replace("null", "").encode(), "line 2.* json_metadata is ''"),
    (lambda text: text.replace("qbaton_relay", "mine").encode(), "line 2.* decoder"),
    (lambda text: (text + "My note").encode(), "is not of sinter's"),
]


@pytest.mark.parametrize(("edit", "message"), HARMFUL_EDITS)
def test_other_edits_are_refused_with_their_cause(save, edit, message):
    collect_one(5000, save=save)
    save.write_bytes(edit(save.read_text()))
    assert_refused(save, message)


def test_the_seed_that_a_run_drew_can_be_given_to_the_next(save, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda _: RANDOM_SEED)
    collect_one(1000, save=save, seed=None)
    for shots in 2000, 3000:
        stats = collect_one(shots, save=save, seed=RANDOM_SEED)
        assert stats.errors == failures(shots, seed=RANDOM_SEED)
        save.write_text(text_of([stats]))


def test_a_drawn_seed_that_combining_has_hidden_cannot_be_given(save, monkeypatch):
    seeds = iter([RANDOM_SEED, RANDOM_SEED + 100])
    monkeypatch.setattr("secrets.randbits", lambda _: next(seeds))
    for shots in 100, 200:
        collect_one(shots, save=save, seed=None)
    combine(save)
    assert_refused(save, "do not say which seeds", seed=RANDOM_SEED)
    assert collect_one(300, save=save, seed=42).shots == 300


def test_combined_runs_without_seeds_stay_short(save):
    runs = [collect_one(1, seed=None) for _ in range(2500)]
    save.write_text(text_of(runs))
    combine(save)
    assert save.stat().st_size < 30_000
    stats = collect_one(3000, save=save, seed=None)
    assert stats.shots == sinter.read_stats_from_csv_files(save)[0].shots == 3000
    edit_lines(save, lambda lines: [*lines, lines[1]])
    assert_refused(save, "repeats line 2")


def test_a_row_of_more_given_seeds_than_sinter_can_read_resumes(save):
    stats, limit = collect_one(1), csv.field_size_limit()
    for seed in range(6, 5005):
        stats.custom_counts.update({f"shots_of_seed_{seed}": 1, f"starts_of_seed_{seed}": 1})
    save.write_text(text_of([stats.with_edits(shots=5000)]))
    assert collect_one(6000, save=save).errors == failures(1001)
    assert csv.field_size_limit() == limit


def test_resuming_does_not_copy_the_totals_for_each_row(save, monkeypatch):
    save.write_text(text_of(collect_one(1, seed=seed) for seed in range(200)))
    sizes, check = [], sinter.TaskStats.__post_init__
    monkeypatch.setattr(
        sinter.TaskStats,
        "__post_init__",
        lambda stats: (sizes.append(len(stats.custom_counts)), check(stats)),
    )
    assert collect_one(1, save=save).shots == 200
    assert sum(sizes) < 10 * 200


class Meddling(concurrent.futures.ThreadPoolExecutor):
    """Calls `meddle` just before the run's third range."""

    def __init__(self, meddle):
        super().__init__(1)
        self.meddle, self.ranges = meddle, itertools.count(1)

    def submit(self, function, work):
        if next(self.ranges) == 3:
            self.meddle()
        return super().submit(function, work)


def collect_while(script, save):
    with Meddling(lambda: subprocess.run(script, shell=True, check=True, cwd=save.parent)) as pool:
        return collect_one(1e5, save=save, executor=pool, max_pending=1)


@pytest.mark.parametrize(
    "script",
    [
        "cp a.csv b && mv b a.csv",
        "mv a.csv b && cp b a.csv",
        'printf %s "$(cat a.csv)" > a.csv',
    ],
)
def test_a_run_goes_on_in_a_file_that_was_saved_again(save, script):
    stats = collect_while(script, save)
    (saved,) = sinter.read_stats_from_csv_files(save)
    assert (stats.shots, stats.errors) == (saved.shots, saved.errors) == (1e5, failures(1e5))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("head -2 a.csv > b && cp b c && mv c a.csv", "changed during the run.* 256 shots"),
        ("head -c 150 a.csv > b && cp b a.csv", "changed during the run.* 0 shots"),
        ("mv a.csv b", "moved or deleted during the run"),
    ],
)
def test_a_run_stops_if_its_rows_are_taken_away(save, script, message):
    with pytest.raises(ValueError, match=message):
        collect_while(script, save)
    assert not save.exists() or save.read_bytes() == save.with_name("b").read_bytes()
    assert collect_one(1e5, save=save).errors == failures(1e5)


def test_a_file_replaced_as_the_last_row_is_written_is_noticed(save, monkeypatch):
    def replace(_):
        if save.read_text().count("\n") == 2:
            save.unlink()
            save.write_text(text_of([]))

    monkeypatch.setattr("os.fsync", replace)
    with pytest.raises(ValueError, match="changed during the run"):
        qbaton.collect(REP3, max_shots=10, save=save, **CPU)
