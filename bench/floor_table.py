"""Prints the suite's JSON as Markdown tables of time over floor. See docs/benchmarks.md."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from problems import STANDARD_SHAPES


class Case(NamedTuple):
    rows: int
    cols: int
    dtype: str
    layout: str

    def group(self) -> str:
        standard = self.cols in {cols for _, cols in STANDARD_SHAPES}
        return f"standard, by {self.layout}" if standard else "odd"


def best_ratios(runs: list[dict]) -> dict[Case, dict[str, float]]:
    """Each operation's best round, over the floor from the best ceilings of any.

    The plain read after the last operation is scored in the same way. What it is above 1 is the
    host's doing.
    """
    bandwidth = max(run["ceiling_GB/s"] for run in runs)
    flops = max(run["ceiling_GFLOP/s"] for run in runs)
    print(f"The ceilings are {bandwidth:.1f} GB/s and {flops:.0f} GFLOP/s.\n")
    ratios: dict[Case, dict[str, float]] = defaultdict(dict)
    last_operation = runs[-1]["name"].split("/")[4]
    for run in runs:
        _, dtype, layout, shape, operation = run["name"].split("/")[:5]
        rows, cols = map(int, shape.split("x"))
        ratio = 1 / max(run["GB/s"] / bandwidth, run["GFLOP/s"] / flops)
        own = ratios[Case(rows, cols, dtype, layout)]
        own[operation] = min(ratio, own.get(operation, ratio))
        if operation == last_operation:
            read = bandwidth / run["nearby_GB/s"]
            own["plain read"] = min(read, own.get("plain read", read))
    return ratios


def print_table(keys: list[str], cells: dict[str, dict[str, list[str]]]) -> None:
    operations = list(dict.fromkeys(name for line in cells.values() for name in line))
    print("| " + " | ".join(keys + operations) + " |")
    print("|" + "---|" * len(keys) + "--:|" * len(operations))
    for key, line in cells.items():
        texts = (" / ".join(line.get(name, [])) for name in operations)
        print("| " + " | ".join([key, *texts]) + " |")
    print()


def print_tables(runs: list[dict]) -> None:
    by_shape: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    by_group: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case, ratios in best_ratios(runs).items():
        for operation, ratio in ratios.items():
            shape = f"{case.rows:,} × {case.cols:,} | {case.dtype}"
            by_shape[shape][operation].append(f"{ratio:.2f}")
            by_group[case.group()][operation].append(ratio)
    print_table(["shape", "type"], by_shape)
    means = {
        group: {name: [f"{geometric_mean(own):.2f} ({max(own):.2f})"] for name, own in line.items()}
        for group, line in by_group.items()
    }
    print_table(["geometric mean (worst)"], means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="from tallfit_bench --benchmark_out")
    print_tables(json.loads(parser.parse_args().suite.read_text())["benchmarks"])


if __name__ == "__main__":
    main()
