"""The processor time of `collect` on many tasks, and on a file that holds many runs."""

import tempfile
import time
from pathlib import Path

import sinter

import qbaton
from harness import parser, processor, write_receipt

MODEL = "error(0.1) D0 L0"
OPTIONS = {"backend": "cpu", "threads": 1}
SIZES = [2500, 5000, 10_000, 20_000]
SHOTS, REPEATS = 10, 3


def timed_collect(tasks, shots, save, **more):
    start = time.process_time()
    totals = qbaton.collect(tasks, max_shots=shots, save=save, **OPTIONS, **more)
    seconds = time.process_time() - start
    assert all(stats.shots == shots for stats in totals)
    return seconds


def many_tasks(size, save):
    """Returns the seconds to collect the tasks, and then to find them all finished."""
    tasks = [(MODEL, {"i": i}) for i in range(size)]
    save.unlink(missing_ok=True)
    return [timed_collect(tasks, SHOTS, save) for _ in range(2)]


def row_of_one_run(save, seed):
    save.unlink(missing_ok=True)
    timed_collect(MODEL, SHOTS, save, seed=seed)
    return save.read_text().splitlines()[1]


def resume(rows, shots, save):
    save.write_text("\n".join([sinter.CSV_HEADER, *rows, ""]))
    return timed_collect(MODEL, shots + SHOTS, save)


def measure(size, drawn, given, save):
    tasks = [many_tasks(size, save) for _ in range(REPEATS)]
    record = {"size": size}
    record["tasks"], record["tasks_resumed"] = map(min, zip(*tasks, strict=True))
    save.write_text("\n".join([sinter.CSV_HEADER, *drawn, ""]))
    combined = [stats.to_csv_line() for stats in sinter.read_stats_from_csv_files(save)]
    for name, rows in {"runs": drawn, "seeded_runs": given, "combined": combined}.items():
        record[name] = min(resume(rows, size * SHOTS, save) for _ in range(REPEATS))
    assert sinter.read_stats_from_csv_files(save)[0].shots == (size + 1) * SHOTS
    record["combined_row_bytes"] = len(combined[0])
    return {name: round(value, 3) for name, value in record.items()}


def main():
    arguments = parser(__doc__).parse_args()
    cases = []
    with tempfile.TemporaryDirectory() as folder:
        save = Path(folder) / "a.csv"
        drawn = [row_of_one_run(save, None) for _ in range(SIZES[-1])]
        given = [row_of_one_run(save, seed) for seed in range(SIZES[-1])]
        for size in SIZES:
            cases.append(measure(size, drawn[:size], given[:size], save))
            print(cases[-1], flush=True)
    write_receipt(arguments, "collect-scaling", processor(), ["sinter"], {"cpu_seconds": cases})


if __name__ == "__main__":
    main()
