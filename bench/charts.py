"""Draws the JSON of `tallfit bench` as charts. See docs/benchmarks.md."""

import argparse
import json
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

COLOURS = {
    "cpu": "#555555",
    "gpu, host rows": "#e69f00",
    "gpu, pinned rows": "#0072b2",
    "gpu, device rows": "#009e73",
}
AXIS_NAMES = {"rows": "rows", "cols": "columns"}


@dataclass(frozen=True, order=True)
class Point:
    size: int
    seconds: float
    floor_seconds: float
    speed_up: float | None


Sweep = dict[str, dict[str, list[Point]]]  # By fit, and then by place.


def sweeps_along(axis: str, report: dict) -> dict[tuple[int, str, str, str], Sweep]:
    """The sets of shapes that differ only along `axis`, by what they share."""
    other = "cols" if axis == "rows" else "rows"
    groups = defaultdict(list)
    for shape in report["shapes"]:
        groups[shape[other], shape["type"], shape["layout"], shape["data"]].append(shape)

    sweeps: dict[tuple[int, str, str, str], Sweep] = {}
    for key, shapes in groups.items():
        if len(shapes) < 2:
            continue
        sweep = defaultdict(lambda: defaultdict(list))
        for shape in sorted(shapes, key=lambda shape: shape[axis]):
            for timing in shape["timings"]:
                figures = (timing[name] for name in ("seconds", "floor_seconds", "speed_up"))
                sweep[timing["fit"]][timing["place"]].append(Point(shape[axis], *figures))
        if sweep:  # It is empty if every fit was skipped.
            sweeps[key] = sweep
    return sweeps


def overtakes_at(points: list[Point]) -> float | None:
    """The size from which the GPU stays ahead, interpolated on logarithmic axes."""
    if points[-1].speed_up <= 1:
        return None
    for behind, ahead in reversed(list(pairwise(points))):
        if behind.speed_up <= 1:
            share = math.log(behind.speed_up) / math.log(behind.speed_up / ahead.speed_up)
            return behind.size * (ahead.size / behind.size) ** share
    return points[0].size


def draw_times(axes: Axes, places: dict[str, list[Point]]) -> None:
    for place, points in places.items():
        sizes = [point.size for point in points]
        colour = COLOURS[place]
        axes.plot(sizes, [p.seconds for p in points], "o-", color=colour, ms=4, label=place)
        axes.plot(sizes, [p.floor_seconds for p in points], "--", color=colour, lw=1)
    floor = Line2D([], [], color="black", ls="--", lw=1, label="floor")
    axes.legend(handles=[*axes.get_legend_handles_labels()[0], floor], fontsize="small")
    axes.yaxis.set_major_formatter(EngFormatter("s"))


def draw_speed_ups(axes: Axes, places: dict[str, list[Point]]) -> None:
    axes.axhline(1, color=COLOURS["cpu"], lw=1)
    for place, timed in places.items():
        points = [point for point in timed if point.speed_up is not None]
        if not points:
            continue
        size = overtakes_at(points)
        if size is None:
            verdict = "behind at the largest size"
        elif size == points[0].size:
            verdict = "ahead throughout"
        else:
            verdict = f"ahead from {float(f'{size:.2g}'):,.0f}"
            axes.axvline(size, color=COLOURS[place], ls=":")
        line = zip(*((point.size, point.speed_up) for point in points), strict=True)
        axes.plot(*line, "o-", color=COLOURS[place], ms=4, label=f"{place}: {verdict}")
    axes.legend(fontsize="small")
    axes.yaxis.set_major_formatter("{x:g} ×")


def chart(sweep: Sweep, axis: str, title: str) -> Figure:
    panels: dict[str, Callable[[Axes, dict[str, list[Point]]], None]] = {"time": draw_times}
    points = [point for places in sweep.values() for line in places.values() for point in line]
    if any(point.speed_up is not None for point in points):
        panels["speed-up over the CPU"] = draw_speed_ups
    size = (max(7, 4.4 * len(sweep)), 0.6 + 3.5 * len(panels))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(panels), len(sweep), sharex=True, sharey="row", squeeze=False)
    for row, (label, draw) in zip(grid, panels.items(), strict=True):
        row[0].set_ylabel(label)
        for axes, places in zip(row, sweep.values(), strict=True):
            axes.set(xscale="log", yscale="log")
            axes.xaxis.set_major_formatter(EngFormatter(sep="") if axis == "rows" else "{x:.0f}")
            axes.set_xticks(sorted({point.size for point in points}))
            axes.set_xticks([], minor=True)
            axes.grid(alpha=0.3)
            draw(axes, places)
    for top, bottom, fit in zip(grid[0], grid[-1], sweep, strict=True):
        top.set_title(fit)
        bottom.set_xlabel(AXIS_NAMES[axis])
    figure.suptitle(title)
    return figure


def machine_of(report: dict) -> str:
    names = ["{threads} CPU threads ({instruction_set})".format(**report["cpu"])]
    if report["gpu"]:
        names.append(report["gpu"]["name"])
    return ", ".join(names) + ("\nA shrunk run, not a measurement" if report["shrink"] > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, help="from `tallfit bench --json`")
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for the PNGs")
    flags = parser.parse_args()
    flags.output.mkdir(parents=True, exist_ok=True)

    for path in flags.reports:
        report = json.loads(path.read_text())
        sweeps = {axis: sweeps_along(axis, report) for axis in AXIS_NAMES}
        if not any(sweeps.values()):
            raise SystemExit(f"{path} has no sweep: give `tallfit bench` several --rows or --cols")
        for axis, along_axis in sweeps.items():
            fixed_name = "columns" if axis == "rows" else "rows"
            for (fixed, type_name, layout, data), sweep in along_axis.items():
                title = f"{fixed:,} {fixed_name} of {type_name}, by {layout}"
                name = f"{path.stem}-{fixed}-{fixed_name}-{type_name}-by-{layout}"
                if data != "plain":
                    title, name = f"{title}, {data}", f"{name}-{data}"
                png = flags.output / f"{name}.png"
                chart(sweep, axis, f"{title}\n{machine_of(report)}").savefig(png, dpi=110)
                print(png)


if __name__ == "__main__":
    main()
