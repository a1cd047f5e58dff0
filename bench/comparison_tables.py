"""Prints a receipt of gpu_comparison.py as Markdown tables. Takes the receipt's path."""

import json
import sys
from pathlib import Path

SHOWN_BATCHES = [1, 16, 256, 1024, 1 << 14, 1 << 17, 1 << 20]
# Each row of the table of ratios sets one of our runs against one or more of tridec's, by label.
# Where tridec has several, each column takes the best of them.
PAIRS = {
    "relay": {
        "Default against default": ("fixed", ["tridec float64"]),
        "Default against its best": ("fixed", ["tridec float32", "tridec float64"]),
        "`float32` against `float32`": ("float32", ["tridec float32"]),
    },
    "bp": {
        "Default against default": ("fixed", ["tridec two kernels"]),
        "Default against its best": ("fixed", ["tridec two kernels", "tridec one kernel"]),
        "`float32` against `float32`, no early exit": (
            "float32, no early exit",
            ["tridec two kernels", "tridec one kernel"],
        ),
    },
}


def label_of(run):
    options = run["options"]
    if run["decoder"] == "tridec":
        kernels = "one kernel" if "Mega" in options["class"] else "two kernels"
        return f"tridec {options.get('dtype', kernels)}"
    notes = [options["precision"]]
    notes += ["no early exit"] * (options.get("early_exit") is False)
    notes += ["opencl"] * (options["backend"] == "opencl")
    return ", ".join(notes)


def top_rate(run):
    return max(cell["shots_per_second"] for cell in run["batches"])


def largest_sample(run):
    """Returns the result for the size of call that decoded the most shots in all."""
    return max(run["batches"], key=lambda cell: cell["shots"])


def cell_at(run, batch):
    return next((cell for cell in run["batches"] if cell["batch"] == batch), None)


def three_digits(number):
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:#.3g}"


def rate(number):
    for unit, suffix in (1e6, " M"), (1e3, " k"):
        if float(f"{number:.3g}") >= unit:
            return three_digits(number / unit) + suffix
    return three_digits(number)


def print_table(head, rows):
    print()
    print("|", " | ".join(head), "|")
    print("|---" * len(head) + "|")
    for row in rows:
        print("|", " | ".join(row), "|")


def rate_row(case, run):
    cells, sample = [cell_at(run, batch) for batch in SHOWN_BATCHES], largest_sample(run)
    return [
        label_of(run),
        *(rate(cell["shots_per_second"]) if cell else "" for cell in cells),
        three_digits(run["mean_iterations"]),
        three_digits(top_rate(run) * run["mean_iterations"] * case["edges"] / 1e9),
        f"{sample['failures']:,} of {sample['shots']:,}",
    ]


def ratios(ours, theirs):
    measures = [
        lambda run: 1 / cell_at(run, 1)["median_seconds"],
        lambda run: cell_at(run, 1024)["shots_per_second"],
        top_rate,
        lambda run: top_rate(run) * run["mean_iterations"],
    ]
    return [three_digits(measure(ours) / max(map(measure, theirs))) for measure in measures]


def ratio_rows(name, case):
    runs = {label_of(run): run for run in case["runs"]}
    for title, (ours, theirs) in PAIRS[case["runs"][0]["options"]["algorithm"]].items():
        if {ours, *theirs} <= runs.keys():
            yield [name, title, *ratios(runs[ours], [runs[label] for label in theirs])]


def print_tables(content):
    cases = {name: case for name, case in content.items() if name.endswith(("-relay", "-bp"))}
    batches = [f"{batch:,}" for batch in SHOWN_BATCHES]
    for name, case in cases.items():
        print_table(
            [name, *batches, "Iterations", "Updates/ns", "Failures"],
            [rate_row(case, run) for run in case["runs"]],
        )
    print_table(
        ["Case", "Ours over tridec's", "One shot", "1,024 shots", "Top rate", "Per edge update"],
        [row for name, case in cases.items() for row in ratio_rows(name, case)],
    )


if __name__ == "__main__":
    print_tables(json.loads(Path(sys.argv[1]).read_text()))
