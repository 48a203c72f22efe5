"""Times one case: tallfit, and then its peers on the same rows."""

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

import torch

import tallfit

from .cases import Case
from .contests import Call, Contest, contest_for
from .place import Place, as_tensor
from .plain import tf32_allowed
from .reference import error_of

#: Fits and sums promise ten digits of columns scaled to their spreads, and this measure is cruder.
TOLERANCE = 1e-8
FLOAT32_TOLERANCE = 1e-6
#: `fast` promises only that its estimate holds, which it keeps below this.
FAST_TOLERANCE = 0.5

Entry = Callable[[Call], dict[str, Any]]


def time_case(case: Case, place: Place, with_peers: bool) -> dict[str, Any]:
    with place.lending() as lend:
        contest = contest_for(case, place, lend)
        expected = contest.expected()
        torch.cuda.empty_cache()  # tallfit allocates outside PyTorch's cache.

        def entry(work: Call) -> dict[str, Any]:
            timing, answer = place.timed(work)
            timing["seconds"] /= contest.calls
            return timing | {"error": error_of(as_tensor(answer), expected)}

        entries = {"tallfit": our_entry(case, contest, entry)}
        if with_peers:
            entries |= peer_entries(case, place, contest, entry)
    record = {"rows": contest.rows, "calls": contest.calls, "entries": entries}
    if not entries["tallfit"].get("error", 0) <= tolerance_for(case):
        record["failure"] = f"the error is above {tolerance_for(case)}"
    return record


def profile_case(case: Case, place: Place) -> dict[str, Any]:
    with place.lending() as lend:
        return place.steps(contest_for(case, place, lend).ours)


def tolerance_for(case: Case) -> float:
    if case.precision == "fast":
        return FAST_TOLERANCE
    rounded = case.operation in ("predict", "probabilities", "transform") and case.type != "float64"
    return FLOAT32_TOLERANCE if rounded else TOLERANCE


def our_entry(case: Case, contest: Contest, entry: Entry) -> dict[str, Any]:
    try:
        timing = entry(contest.ours)
    except tallfit.NumericalError as error:
        if case.precision != "fast":
            raise
        return {"refused": str(error)}
    return timing | contest.facts()


def peer_entries(case: Case, place: Place, contest: Contest, entry: Entry) -> dict[str, Any]:
    entries = {}
    types = {"own": getattr(torch, case.type), "tf32": torch.float32, "float64": torch.float64}
    for name, dtype in types.items():
        with tf32_allowed(name == "tf32"):
            entries[name] = entry(contest.plain(dtype))
    if contest.cuml and place.torch_device == "cuda" and importlib.util.find_spec("cuml"):
        try:
            entries["cuml"] = entry(contest.cuml(importlib.import_module("cuml")))
        except Exception as error:  # A peer's failure is no fault of tallfit's.
            entries["cuml"] = {"refused": str(error)}
    return entries
