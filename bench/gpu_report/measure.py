"""The first call: the card, the checks, the ceilings, the cases and then their profiles."""

import datetime
import platform
from collections.abc import Sequence
from functools import partial

import torch

import tallfit

from . import checks
from .cases import Case
from .ceilings import ceilings
from .journal import Journal, Record
from .place import Place
from .timings import profile_case, time_case

MAX_PROFILED_SECONDS = 2


def describe(place: Place) -> Record:
    found = tallfit._core.list_devices()
    facts = (
        "name",
        "compute_capability",
        "multiprocessors",
        "memory_bytes",
        "float64_tensor_cores",
    )
    if place.device == "cuda" and not found.gpus:
        raise SystemExit("gpu-report: tallfit finds no GPU; `tallfit devices` says why")
    return {
        "device": place.device,
        "simulated": place.simulated,
        "shrink": place.shrink,
        "date": datetime.date.today().isoformat(),
        "gpus": [{fact: getattr(gpu, fact) for fact in facts} for gpu in found.gpus],
        "cpu": tallfit.list_devices()["cpu"],
        "versions": {
            "tallfit": tallfit.__version__,
            "Python": platform.python_version(),
            "PyTorch": torch.__version__,
            "CUDA": torch.version.cuda,
        },
    }


def summary(record: Record) -> str:
    entries = (
        f"{name} refused"
        if "refused" in entry
        else f"{name} {1e3 * entry['seconds']:.3g} ms, {entry['error']:.0e}"
        for name, entry in record.get("entries", {}).items()
    )
    return f"{record['name']}: {'; '.join(entries)}"


def measure(journal: Journal, place: Place, cases: list[Case], skipped: Sequence[str]) -> None:
    journal.step("host", "host", partial(describe, place))
    if "checks" not in skipped:
        with place.lending() as lend:
            for library, put in checks.libraries(place, lend):
                for path in checks.PATHS:
                    work = partial(checks.check, place, path, put)
                    journal.step("check", f"{library}: {path}", work)
                print(f"checked {len(checks.PATHS)} paths with {library}", flush=True)
    if "ceilings" not in skipped:
        for name, ceiling in ceilings(place):
            journal.step("ceiling", name, ceiling)
    quick = []
    for case in cases:
        record = journal.step(
            "case", case.name, partial(time_case, case, place, "peers" not in skipped)
        )
        print(summary(record), flush=True)
        ours = record.get("entries", {}).get("tallfit", {})
        if "seconds" in ours and ours["seconds"] * record["calls"] < MAX_PROFILED_SECONDS:
            quick.append(case)
    # These come last, because a profiler that has run goes on slowing every launch.
    for case in quick if place.torch_device == "cuda" and "profiles" not in skipped else ():
        journal.step("profile", case.name, partial(profile_case, case, place))
