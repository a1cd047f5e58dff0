"""Draws the documentation's plots from the receipts."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import sinter

from comparison_tables import label_of, largest_sample, top_rate
from qbaton.validation import wilson_ci

RECEIPTS = Path(__file__).parent / "receipts"
DOCS = Path(__file__).parent.parent / "docs"
PRESETS = ["fast", "balanced", "accurate"]
COLOURS = {"fast": "C2", "balanced": "C0", "accurate": "C4", "Relay-5/300": "C7"}
COLOURS |= {"OSD-0": "C8", "OSD-CS-10": "C9", "OSD-0, average": "olive"}
COLOURS |= {"OSD-CS-10, average": "teal", "ldpc OSD-0": "C1", "ldpc OSD-CS-10": "C5"}
COLOURS |= {"relay-bp": "C6", "Tesseract": "k", "tridec": "C3", "PyMatching": "goldenrod"}
COLOURS |= {"PyMatching, correlated": "orangered"}
# A run with fewer failures has an interval too wide to be worth its place in the plot.
FEWEST_FAILURES_DRAWN = 10
# This is the rate of an ensemble of 24 GARI decoders on gross_xyz at p = 0.003.
BEST_PUBLISHED_GROSS = 6.2e-5


def receipt(name):
    (path,) = RECEIPTS.glob(f"{name}*.json")
    return json.loads(path.read_text())


def error_bars(failures, shots):
    low, high = wilson_ci(failures, shots)
    return [[failures / shots - low], [high - failures / shots]]


def save(figure, name):
    # With a fixed salt and no date, the same receipts give the same file, byte for byte.
    with plt.rc_context({"svg.hashsalt": "qbaton", "svg.fonttype": "none"}):
        figure.savefig(DOCS / name, metadata={"Date": None, "Creator": None})


def mark(axes, run, label, on_gpu):
    """Plots one run's failure rate against its speed, with a 95% interval."""
    return axes.errorbar(
        run["shots_per_second"],
        run["failures"] / run["shots"],
        error_bars(run["failures"], run["shots"]),
        fmt="o" if run.get("ours") else "s",
        color=COLOURS[label],
        markerfacecolor=COLOURS[label] if on_gpu else "white",
        elinewidth=0.7,
    )


def comparison():
    titles = {"bb72": "[[72,12,6]]", "gross": "[[144,12,12]]", "relay": "Relay-BP", "bp": "BP-30"}
    styles = {"fixed": "C0o-", "float32": "C2o-", "float64": "C4o-", "fixed, opencl": "C0.:"}
    styles |= {"tridec float32": "C3s-", "tridec float64": "C1s-"}
    styles |= {"tridec two kernels": "C3s-", "tridec one kernel": "C3s:"}
    content = receipt("comparison")
    figure, grid = plt.subplots(2, 2, figsize=(11, 7), sharex=True, layout="constrained")
    cases = ["bb72-relay", "gross-relay", "bb72-bp", "gross-bp"]
    for axes, case in zip(grid.flat, cases, strict=True):
        for run in (run for run in content[case]["runs"] if label_of(run) in styles):
            points = [(cell["batch"], cell["shots_per_second"]) for cell in run["batches"]]
            label = label_of(run)
            axes.plot(*zip(*points, strict=True), styles[label], label=label, markersize=4)
        axes.set(title=", ".join(map(titles.get, case.split("-"))), xscale="log", yscale="log")
        axes.grid(alpha=0.3)
    for axes in grid[:, 1]:
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    figure.supxlabel("Shots a call")
    figure.supylabel(f"Shots/s on an {content['device']}")
    save(figure, "comparison.svg")


def mark_tridec(axes, case):
    runs = receipt("comparison")[case]["runs"]
    fastest = max((run for run in runs if run["decoder"] == "tridec"), key=top_rate)
    mark(axes, largest_sample(fastest) | {"shots_per_second": top_rate(fastest)}, "tridec", True)


def draw_both_bases(row):
    """Draws the presets of correlated decoding, beside its rivals on the same models."""
    panels = {
        "[[72,12,6]], both bases": ["bb72-core", "bb72-gpu"],
        "[[144,12,12]], both bases": ["gross-gpu"],
        "Surface at 0.005: d = 7 above, 11 below": ["surface-7-gpu", "surface-11-gpu"],
    }
    for axes, (title, names) in zip(row, panels.items(), strict=True):
        axes.set_title(title)
        for name in names:
            for run in receipt(f"correlated-{name}")["runs"]:
                if run["failures"] >= FEWEST_FAILURES_DRAWN:
                    mark(axes, run, run["decoder"], "gpu" in name and run.get("ours"))
    row[1].axhline(BEST_PUBLISHED_GROSS, color="k", linestyle=":")
    row[1].text(1.4e5, 1.05 * BEST_PUBLISHED_GROSS, "Best published")
    row[1].set(xlim=(1e5, 1e7), ylim=(2e-6, 1e-4))


def draw_one_basis(row):
    panels = {
        "tridec's [[72,12,6]], one basis": ["accuracy-bb72-core", "accuracy-bb72-gpu"],
        "[[144,12,12]], one basis": ["accuracy-gross-core", "accuracy-gross-gpu"],
        "Surface: d = 5 above, 7 below": ["accuracy-surface-5-gpu", "accuracy-surface-7-gpu"],
    }
    for axes, (title, names) in zip(row, panels.items(), strict=True):
        axes.set_title(title)
        for name in names:
            for run in receipt(name)["runs"]:
                label = run["decoder"]
                # On the surface code, only the presets with fitted memory strengths are drawn.
                if "surface" in name and run.get("ours"):
                    label = label.removesuffix(", fit") if "fit" in label else None
                if label in COLOURS:
                    mark(axes, run, label, "gpu" in name and run.get("ours"))
    mark_tridec(row[0], "bb72-relay")
    mark_tridec(row[1], "gross-relay")
    row[2].set_xlim(1e5, 1e7)


def accuracy():
    figure, grid = plt.subplots(2, 3, figsize=(12, 8), layout="constrained")
    for axes in grid.flat:
        axes.set(xscale="log", yscale="log", xlabel="Shots/s")
        axes.grid(alpha=0.3, which="major")
        axes.tick_params("x", which="minor", labelbottom=False)
    draw_both_bases(grid[0])
    draw_one_basis(grid[1])
    grid[0, 0].set_ylabel("Correlated decoding: failures per shot")
    grid[1, 0].set_ylabel("Relay-BP: failures per shot")
    # The first eight labels of COLOURS are qbaton's, which are drawn as circles.
    handles = [
        plt.Line2D([], [], color=colour, linestyle="", marker="o" if k < 8 else "s", label=label)
        for k, (label, colour) in enumerate(COLOURS.items())
    ]
    title = (
        "p = 0.003 unless stated. Circles: qbaton. Squares: peers. Filled: GPU. Hollow: one core."
    )
    figure.legend(handles=handles, loc="outside lower center", ncols=5, title=title)
    save(figure, "accuracy.svg")


def draw_discards(axes, shares, run, key, style, **look):
    rates = [
        left / (run["shots"] * (1 - share)) if left else float("nan")
        for left, share in zip(run[key], shares, strict=True)
    ]
    axes.plot(shares, rates, style, **look)


def post_selection():
    figure, row = plt.subplots(1, 2, figsize=(9, 4.4), layout="constrained")
    content = receipt("any-code")
    for run, colour in zip(content["confidence"], ["C1", "C3"], strict=True):
        look = {"color": colour, "linewidth": 2.5, "zorder": 3}
        look["label"] = f"auto, {run['options']['confidence']}"
        draw_discards(row[1], content["discarded_shares"], run, "left_by_gap", "-", **look)
    for axes, (title, name) in zip(
        row, [("[[72,12,6]]", "bb72"), ("[[144,12,12]]", "gross")], strict=True
    ):
        content = receipt(f"accuracy-{name}-gpu")
        shares = content["discarded_shares"]
        for run in (run for run in content["runs"] if run["decoder"] in PRESETS):
            label, colour = run["decoder"], COLOURS[run["decoder"]]
            draw_discards(axes, shares, run, "left_by_gap", "-", color=colour, label=label)
            draw_discards(axes, shares, run, "left_by_gap_then_iterations", ":", color=colour)
        axes.set_xscale("symlog", linthresh=1e-4, linscale=0.4)
        axes.set(title=title, yscale="log", xlabel="Share of shots discarded", xlim=(0, shares[-1]))
        axes.grid(alpha=0.3)
    row[0].set_ylabel("Failures per kept shot")
    figure.legend(
        handles=row[1].get_legend_handles_labels()[0],
        loc="outside lower center",
        ncols=5,
        title="Solid: by gap. Dotted: then by iterations",
    )
    save(figure, "post-selection.svg")


def gross_curve():
    (path,) = RECEIPTS.glob("gross-curve.*.csv")
    totals = sorted(sinter.read_stats_from_csv_files(path), key=lambda s: s.json_metadata["p"])
    figure, axes = plt.subplots(figsize=(5.5, 3.8), layout="constrained")
    noise = [stats.json_metadata["p"] for stats in totals]
    axes.plot(noise, [stats.errors / stats.shots for stats in totals], "C0")
    for p, stats in zip(noise, totals, strict=True):
        bars = error_bars(stats.errors, stats.shots)
        axes.errorbar(p, stats.errors / stats.shots, bars, fmt="C0.", capsize=4)
    axes.set(xscale="log", yscale="log", xlabel="p", ylabel="Failures per shot of 12 rounds")
    axes.set_xticks(noise, map(str, noise))
    axes.set_xticks([], minor=True)
    axes.set_title("[[144,12,12]] Z memory, with 95% intervals")
    axes.grid(alpha=0.3)
    save(figure, "gross-curve.svg")


def latency():
    content = receipt("real-time")
    titles = {"lone": "One shot, p = 0.003", "batches": "1,024 shots, p = 0.003"}
    titles["stream"] = "A round of a stream, p = 0.001"
    figure, row = plt.subplots(1, 3, figsize=(11, 3.6), sharey=True, layout="constrained")
    for axes, (case, title) in zip(row, titles.items(), strict=True):
        for run in content["cases"][case]:
            options, calls = run["options"], run.get("calls") or run["rounds"]
            tail = zip(run["seconds_exceeded"], content["shares_longer"], strict=True)
            # A share below that of one call is only interpolated. The last point is the longest.
            points = [(1e6 * seconds, share) for seconds, share in tail if share > 1 / calls]
            points.append((1e6 * run["seconds_exceeded"][-1], 1 / calls))
            label = options.get("preset", "Relay-5/300")
            label = f"{options['chains']} chains" if "chains" in options else label
            axes.plot(*zip(*points, strict=True), ".-", label=label)
        axes.set(title=title, xscale="log", yscale="log", xlabel="Microseconds")
        axes.grid(alpha=0.3)
        axes.tick_params("x", which="minor", labelbottom=False)
        axes.legend(loc="lower left")
    row[1].set_xlim(1e3, 1e5)
    row[0].set_ylabel("Share of calls that take longer")
    figure.suptitle(f"[[144,12,12]] from C, on an {content['device']}")
    save(figure, "latency.svg")


if __name__ == "__main__":
    comparison()
    accuracy()
    post_selection()
    gross_curve()
    latency()
