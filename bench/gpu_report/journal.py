"""The report's record: a line of JSON for each step, on disk before the next step begins."""

import json
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

Record = dict[str, Any]


class Journal:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("")
        self.path = path
        self.failures = 0

    def step(self, kind: str, name: str, work: Callable[[], Record]) -> Record:
        """A step that fails is recorded with its cause, and the later ones still run."""
        start = time.perf_counter()
        try:
            outcome = work()
        except Exception as error:
            outcome = {"failure": repr(error), "traceback": traceback.format_exc()}
        record = {"kind": kind, "name": name, "took": time.perf_counter() - start, **outcome}
        with self.path.open("a") as file:
            print(json.dumps(record), file=file)
        if "failure" in record:
            self.failures += 1
            print(f"FAILED {name}: {record['failure']}", flush=True)
        return record


def read(path: Path) -> list[Record]:
    try:
        return [json.loads(line) for line in path.read_text().splitlines()]
    except ValueError as error:
        raise ValueError(f"{path} is not a report's JSON lines: {error}") from None
