"""Rewrites the marked parts of a page, and the chart beside it, from a report."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from .cases import GROUP_OF, Case
from .journal import read

PEERS = {"float64": "float64", "own": "own type", "tf32": "TF32", "cuml": "cuML"}
#: A peer gives tallfit's digits if its error is below this.
SAME_DIGITS = 1e-9


class Report:
    def __init__(self, path: Path) -> None:
        records = read(path)
        if failed := [record["name"] for record in records if "failure" in record]:
            raise ValueError(f"{path} has failures, so its times mean little: {', '.join(failed)}")
        self.host, self.checks, self.ceilings, self.cases, self.profiles = (
            {record["name"]: record for record in records if record["kind"] == kind}
            for kind in ("host", "check", "ceiling", "case", "profile")
        )
        if not (self.host and self.ceilings and self.cases):
            raise ValueError(f"{path} must hold the host, the ceilings and at least one case")

    def floor_seconds(self, name: str) -> float:
        case = Case.parse(name)
        bandwidth: float = max(
            self.ceilings[f"memory {kind}"]["bytes_per_second"] for kind in ("read", "copy")
        )
        rate: float = self.ceilings["gemm float64"]["flops_per_second"]
        rows: int = self.cases[name]["rows"]
        return rows * max(case.bytes_per_row / bandwidth, case.flops_per_row / rate)

    def machine(self) -> str:
        host = self.host["host"]
        name: str = host["gpus"][0]["name"] if host["device"] == "cuda" else "CPU"
        is_trial = host["simulated"] or host["shrink"] > 1
        return f"{name}, in a trial run that is no measurement" if is_trial else name


def table(head: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(head) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *lines))


def figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def error_text(error: float) -> str:
    return f"{error:.0e}".replace("e-0", "e-").replace("e+0", "e") if error else "0"


def host_text(report: Report) -> str:
    host = report.host["host"]
    versions = ", ".join(f"{name} {version}" for name, version in host["versions"].items())
    text = f"The device is one {report.machine()}, with {versions}. The date is {host['date']}."
    libraries = dict.fromkeys(name.partition(":")[0] for name in report.checks)
    if libraries:
        worst = max(check["error"] for check in report.checks.values())
        text += (
            f"\nAll {len(report.checks)} checks, with the arrays of {', '.join(libraries)}, are"
            f" within {error_text(worst)} of the CPU's answers."
        )
    return text


def ceilings_text(report: Report) -> str:
    rates = []
    times: dict[str, dict[str, str]] = {}
    for name, record in report.ceilings.items():
        routine, _, size = name.rpartition(" ")
        if size.isdigit():
            times.setdefault(routine, {})[size] = figure(1e3 * record["seconds"])
        elif "bytes_per_second" in record:
            rates.append([name, f"{figure(record['bytes_per_second'] / 1e9)} GB/s"])
        else:
            rates.append([name, f"{figure(record['flops_per_second'] / 1e12)} TFLOP/s"])
    sizes = [f"n = {size}" for size in next(iter(times.values()), {})]
    by_size = ([routine, *line.values()] for routine, line in times.items())
    return f"{table(['ceiling', 'rate'], rates)}\n\n{table(['ms, in float64', *sizes], by_size)}"


def case_line(report: Report, name: str, peers: Iterable[str]) -> list[str]:
    record = report.cases[name]
    ours = record["entries"]["tallfit"]
    line = [f"`{name}`", f"{record['rows']:,}"]
    if "refused" in ours:
        return [*line, "refused", "", "", *("" for _ in peers)]
    line += [figure(1e3 * ours["seconds"]), figure(ours["seconds"] / report.floor_seconds(name))]
    line.append(error_text(ours["error"]))
    for peer in (record["entries"].get(peer, {}) for peer in peers):
        line.append(
            f"{figure(peer['seconds'] / ours['seconds'])} ({error_text(peer['error'])})"
            if "seconds" in peer
            else ""
        )
    return line


def cases_text(report: Report) -> str:
    peers = [peer for peer in PEERS if any(peer in r["entries"] for r in report.cases.values())]
    groups: dict[str, list[list[str]]] = {}
    for name in report.cases:
        groups.setdefault(GROUP_OF.get(name, "Others"), []).append(case_line(report, name, peers))
    head = ["rows", "ms", "÷ floor", "error", *(PEERS[peer] for peer in peers)]
    return "\n\n".join(table([group, *head], lines) for group, lines in groups.items())


def chart(report: Report) -> Figure:
    timed = {
        name: record["entries"]
        for name, record in report.cases.items()
        if "seconds" in record["entries"]["tallfit"]
    }
    drawing = Figure(figsize=(10, 1.5 + 0.22 * len(timed)), layout="constrained")
    axes = drawing.subplots()
    for peer, marker, colour in (("float64", "o", "#0072b2"), ("own", "D", "#e69f00")):
        points = [
            (entries[peer]["seconds"] / entries["tallfit"]["seconds"], line, entries[peer]["error"])
            for line, entries in enumerate(timed.values())
            if peer in entries
        ]
        if points:
            ratios, lines, errors = zip(*points, strict=True)
            fills = [colour if error < SAME_DIGITS else "white" for error in errors]
            label = f"PyTorch, {PEERS[peer]}"
            axes.scatter(ratios, lines, 25, fills, marker=marker, edgecolors=colour, label=label)
            axes.legend(title=f"hollow: an error above {error_text(SAME_DIGITS)}")
    axes.axvline(1, color="black", lw=1)
    axes.set(xscale="log", xlabel="PyTorch's time ÷ tallfit's", ylim=(len(timed), -1))
    axes.set_title(report.machine())
    axes.set_yticks(range(len(timed)), list(timed), fontsize="small")
    axes.xaxis.set_major_formatter("{x:g} ×")
    axes.set_axisbelow(True)
    axes.grid(alpha=0.3)
    return drawing


def publish(path: Path, page: Path) -> None:
    report = Report(path)
    text = page.read_text()
    picture = page.with_suffix(".png")
    parts = {
        "host": host_text(report),
        "ceilings": ceilings_text(report),
        "cases": f"![PyTorch's time over tallfit's]({picture.name})\n\n{cases_text(report)}",
    }
    for name, part in parts.items():
        opening, closing = f"<!-- report: {name} -->", "<!-- end -->"
        old = re.search(f"{opening}.*?{closing}", text, re.DOTALL)
        if old is None:
            raise ValueError(f"{page} has no {opening} followed by {closing}")
        text = text.replace(old[0], f"{opening}\n{part}\n{closing}")
    chart(report).savefig(picture, dpi=100)
    page.write_text(text)
