#!/usr/bin/env python3
"""Draws the output of `kiln bench --json` as an SVG plot. Needs matplotlib.

orders  throughput against order: a panel for each benchmark, with the baseline and the floor
sizes   throughput against size: a panel for each benchmark, a curve for each series
ratios  speed as a share of the baseline's: a bar for each series, a colour for each file
"""

import argparse
import json
import math
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Run = dict[str, Any]
Output = dict[str, Any]

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#7f7f7f"]


def grouped(runs: Iterable[Run], key: Callable[[Run], str]) -> dict[str, list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return groups


def call_seconds(run: Run) -> float:
    """What the floor and the baseline are compared with: for a BP, its apply."""
    return float(run.get("apply_seconds", run["seconds"]))


def panels(figure: Any, outputs: list[Output], member: str) -> list[tuple[Any, list[Run]]]:
    """Axes for each benchmark, with its runs in order of `member`."""
    runs = [run for output in outputs for run in output["runs"] if member in run and "bytes" in run]
    if not runs:
        raise ValueError(f"no run has the member '{member}'")
    groups = grouped(runs, lambda run: run["benchmark"])
    columns = min(len(groups), 3)
    rows = math.ceil(len(groups) / columns)
    figure.set_size_inches(max(3.4 * columns, 5.5), 3.1 * rows)
    figure.suptitle(outputs[0]["description"], fontsize=10)
    result = []
    for place, (benchmark, members) in enumerate(groups.items()):
        axes = figure.add_subplot(rows, columns, place + 1)
        axes.set_title(benchmark.upper(), fontsize=10)
        axes.grid(color="#e4e4e4")
        result.append((axes, sorted(members, key=lambda run: run[member])))
    return result


def draw_orders(figure: Any, outputs: list[Output]) -> None:
    def curve(axes: Any, runs: list[Run], time: Callable[[Run], float], **style: Any) -> None:
        rates = [run["size"] / time(run) * 1e-9 for run in runs]
        axes.plot([run["order"] for run in runs], rates, markersize=4, **style)

    for axes, runs in panels(figure, outputs, "order"):
        kinds = grouped(runs, lambda run: run["series"].partition("/")[2])
        plain = next(iter(kinds.values()))
        curve(axes, plain, lambda run: run["floor_seconds"], color="#555", ls=":", label="floor")
        for place, (kind, members) in enumerate(kinds.items()):
            colour = COLOURS[(place + 1 if place else 0) % len(COLOURS)]
            curve(axes, members, call_seconds, color=colour, marker="o", label=f"Kiln {kind}")
        if compared := [run for run in plain if "baseline" in run]:
            style = {"color": COLOURS[1], "marker": "s", "label": compared[0]["baseline"]}
            curve(axes, compared, lambda run: run["baseline_seconds"], **style)
        axes.set(xlabel="order", ylim=(0, None), xticks=sorted({run["order"] for run in runs}))
    figure.axes[0].set_ylabel("billion DoFs a second")
    figure.axes[0].legend(fontsize=8)


def draw_sizes(figure: Any, outputs: list[Output]) -> None:
    for axes, runs in panels(figure, outputs, "size"):
        axes.set_prop_cycle(color=COLOURS)
        for series, members in grouped(runs, lambda run: run["series"]).items():
            rates = [run["size_per_second"] * 1e-9 for run in members]
            axes.semilogx([run["size"] for run in members], rates, "o-", ms=4, label=series)
        per = "DoFs x iterations" if "iterations" in runs[0] else "DoFs"
        axes.set(xlabel="DoFs", ylabel=f"billion {per} a second", ylim=(0, None))
        axes.legend(fontsize=8)


def draw_ratios(figure: Any, outputs: list[Output]) -> None:
    compared = [[run for run in output["runs"] if "speedup" in run] for output in outputs]
    if not all(compared):
        raise ValueError("a file has no run with a baseline")
    names = list(dict.fromkeys(run["series"] for runs in compared for run in runs))
    figure.set_size_inches(9, 3.6)
    axes = figure.add_subplot()
    axes.set_prop_cycle(color=COLOURS)
    width = 0.8 / len(outputs)
    for place, (output, runs) in enumerate(zip(outputs, compared, strict=True)):
        centres = [names.index(run["series"]) - 0.4 + (place + 0.5) * width for run in runs]
        units = f"compute units: {output['compute_units']}"
        label = f"{output['description']} ({units}), beside {runs[0]['baseline']}"
        bars = axes.bar(centres, [100 * run["speedup"] for run in runs], width, label=label)
        axes.bar_label(bars, fmt="%.0f", fontsize=8)
    axes.axhline(100, color="#555", ls=":")
    axes.set_xticks(range(len(names)), names)
    axes.set_ylabel("% of the baseline's speed")
    axes.legend(fontsize=8, loc="lower left", bbox_to_anchor=(0, 1), frameon=False)


PLOTS = {"orders": draw_orders, "sizes": draw_sizes, "ratios": draw_ratios}


def write_plot(kind: str, inputs: list[Path], destination: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    # Text stays text, and the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "kiln"})
    figure = Figure(layout="constrained")
    PLOTS[kind](figure, [json.loads(path.read_bytes()) for path in inputs])
    partial = destination.with_name(f".{destination.name}.{os.getpid()}")
    try:
        figure.savefig(partial, format="svg", metadata={"Date": None, "Creator": None})
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=PLOTS)
    parser.add_argument("inputs", metavar="RESULTS.json", nargs="+", type=Path)
    parser.add_argument("-o", "--output", metavar="PLOT.svg", required=True, type=Path)
    arguments = parser.parse_args()
    try:
        write_plot(arguments.kind, arguments.inputs, arguments.output)
    except (ImportError, OSError, ValueError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    except (KeyError, TypeError) as error:
        print(f"{parser.prog}: not the output of kiln bench --json: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
