"""Timing several libraries on one problem, in turn, and reporting how they compare."""

import itertools
import json
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from problems import Shape

# Takes X and the targets or labels, and returns `coef_`.
Fit = Callable[[np.ndarray, np.ndarray], np.ndarray]

OURS = "tallfit"
ROUNDS = 8
TURN_SECONDS = 0.3
# A library that has had this long on a problem sits out the other rounds.
MOST_SECONDS = 4.0
# Idle BLAS and OpenMP threads spin for a while, on the cores that the next library needs.
SETTLE_SECONDS = 0.2
# The rows are well-conditioned, so any more in tallfit is a bug, there or in the reference.
MOST_ERROR = 1e-9


class Skipped(Exception):
    """A library cannot run here."""


@dataclass(frozen=True)
class Result:
    shape: Shape
    fit: str
    library: str
    seconds: float  # The best run.
    runs: int
    error: float  # The largest in a coefficient, over the largest coefficient.
    over_tallfit: float


class Contest:
    """Prints each result as it comes, and keeps the JSON file up to date."""

    def __init__(self, path: Path | None, quick: bool, about: dict[str, object]) -> None:
        self._path = path
        self._quick = quick
        self._about = about
        self._results: list[Result] = []
        self._skipped: list[dict[str, str]] = []
        print("| shape | type | layout | fit | library | ms | runs | ÷ tallfit | error |")
        print("|---|---|---|---|---|--:|--:|--:|--:|")

    def skip(self, library: str, why: object) -> None:
        self._skipped.append({"library": library, "why": str(why)})
        self._save()

    def run(
        self,
        shape: Shape,
        fit: str,
        fits: dict[str, Fit],
        X: np.ndarray,
        y: np.ndarray,
        truth: np.ndarray,
    ) -> None:
        """Turns are short, so that a busy spell of the host falls on every library."""
        times: dict[str, list[float]] = {library: [] for library in fits}
        answers: dict[str, np.ndarray] = {}
        few = slice(2 * shape.cols + 100)
        for _, library in itertools.product(range(1 if self._quick else ROUNDS), fits):
            if sum(times[library]) > MOST_SECONDS:
                continue
            if not times[library]:
                fits[library](X[few], y[few])  # Loads its code, and starts its threads.
            answers[library] = self._take_turn(fits[library], X, y, times[library])

        for library, runs in times.items():
            error = float(np.abs(answers[library] - truth).max() / np.abs(truth).max())
            ratio = min(runs) / min(times[OURS])
            self._results.append(Result(shape, fit, library, min(runs), len(runs), error, ratio))
            print(
                f"| {shape.rows:,} × {shape.cols} | {shape.type} | {shape.layout} | {fit} "
                f"| {library} | {1e3 * min(runs):.3f} | {len(runs)} | {ratio:.2f} "
                f"| {error:.0e} |",
                flush=True,
            )
        self._save()

    def finish(self) -> None:
        self._save()
        print("\n| fit | library | problems | ÷ tallfit, geometric mean | least | worst error |")
        print("|---|---|--:|--:|--:|--:|")
        for line in self._summary():
            print(
                "| {fit} | {library} | {problems} | {geometric_mean:.2f} | {least:.2f} "
                "| {worst_error:.0e} |".format(**line)
            )
        for skipped in self._skipped:
            print("\nSkipped {library}: {why}".format(**skipped))
        if any(r.library == OURS and not r.error < MOST_ERROR for r in self._results):
            raise SystemExit("tallfit and the float64 reference disagree")

    def _take_turn(self, fit: Fit, X: np.ndarray, y: np.ndarray, times: list[float]) -> np.ndarray:
        time.sleep(0 if self._quick else SETTLE_SECONDS)
        end_of_turn = time.perf_counter() + (0 if self._quick else TURN_SECONDS)
        while True:
            start = time.perf_counter()
            answer = fit(X, y)
            now = time.perf_counter()
            times.append(now - start)
            if now >= end_of_turn:
                return answer

    def _summary(self) -> list[dict[str, object]]:
        groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in self._results:
            groups[result.fit, result.library].append(result)
        return [
            {
                "fit": fit,
                "library": library,
                "problems": len(results),
                "geometric_mean": statistics.geometric_mean(r.over_tallfit for r in results),
                "least": min(r.over_tallfit for r in results),
                "worst_error": max(r.error for r in results),
            }
            for (fit, library), results in groups.items()
        ]

    def _save(self) -> None:
        if self._path is not None:
            report = self._about | {
                "results": [asdict(result) for result in self._results],
                "summary": self._summary(),
                "skipped": self._skipped,
            }
            self._path.write_text(json.dumps(report, indent=1) + "\n")
