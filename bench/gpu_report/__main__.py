"""Measures tallfit on a GPU, verifies it there, or turns a report into the manual's figures."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from . import cases
from .journal import Journal


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="gpu-report", description=__doc__)
    commands = top.add_subparsers(dest="command", required=True)

    measure = commands.add_parser("measure", help="check every path, and time the cases")
    measure.add_argument("out", type=Path, help="the folder for measure.jsonl")
    measure.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    measure.add_argument("--cases", nargs="+", default=[], help="words of cases, or whole cases")
    measure.add_argument(
        "--skip", nargs="+", default=[], choices=("checks", "ceilings", "peers", "profiles")
    )
    measure.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    measure.add_argument("--seconds", type=float, default=0.2, help="repeat each call this long")
    measure.add_argument("--simulated", action="store_true", help="keep PyTorch on the CPU")

    verify = commands.add_parser("verify", help="run the tests, the sanitizer and the profiler")
    verify.add_argument("out", type=Path, help="the folder for verify.tar.gz")
    verify.add_argument(
        "--skip", nargs="+", default=[], choices=("tests", "pytest", "memcheck", "racecheck", "ncu")
    )
    verify.add_argument("--tests", help="a GoogleTest filter in place of the usual ones")

    publish = commands.add_parser("publish", help="rewrite a page's tables and charts")
    publish.add_argument("report", type=Path, help="a measure.jsonl")
    publish.add_argument("--page", type=Path, default=Path("docs/gpu-performance.md"))
    return top


def main() -> int:
    commands = parser()
    arguments = commands.parse_args()
    if arguments.command == "publish":
        from .publish import publish

        try:
            publish(arguments.report, arguments.page)
        except (OSError, ValueError) as error:
            commands.error(str(error))
        return 0

    left = arguments.out / ("measure.jsonl" if arguments.command == "measure" else "verify.tar.gz")
    if left.exists() and left.stat().st_size > 0:
        commands.error(f"{left} holds an earlier run; remove it, or name another folder")

    if arguments.command == "measure":
        try:
            chosen = cases.chosen(arguments.cases)
        except ValueError as error:
            commands.error(str(error))
        if arguments.shrink < 1:
            commands.error("--shrink must be at least 1")
        # JAX would otherwise take three quarters of the card, and narrow float64.
        os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", JAX_ENABLE_X64="1")
        if arguments.simulated:
            # A simulator's CUDA libraries lack symbols that PyTorch names but does not call.
            sys.setdlopenflags(os.RTLD_LAZY)
        from .measure import measure
        from .place import Place

        journal = Journal(left)
        place = Place(arguments.device, arguments.simulated, arguments.shrink, arguments.seconds)
        measure(journal, place, chosen, arguments.skip)
    else:
        from .verify import verify

        with tempfile.TemporaryDirectory() as logs:
            journal = Journal(Path(logs) / "verify.jsonl")
            # A host's time limit comes as SIGTERM, and the logs so far should survive it.
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            try:
                verify(journal, Path(__file__).parents[1], arguments.skip, arguments.tests)
            finally:
                shutil.make_archive(str(arguments.out / "verify"), "gztar", logs)
    print(f"failures: {journal.failures}")
    return int(journal.failures > 0)


sys.exit(main())
