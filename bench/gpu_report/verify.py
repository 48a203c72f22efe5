"""The second call: the CUDA tests, compute-sanitizer, and Nsight Compute on the hot kernels."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from .journal import Journal, Record

CUDA_TESTS = "*cuda*:*Cuda*"
KERNEL_TESTS = "*Pass*cuda:CudaPipeline*:Narrow*cuda"
HOT_KERNELS = "regex:^(skinny|skinny_gradient|scatter|affine|census)_kernel"
PROFILED_CASES = (
    "regression n=16",
    "regression n=64",
    "lda n=64",
    "regression n=1024",
    "gradient n=64",
    "classify n=64",
)


def run(command: list[str], log: Path, limit: int, environment: dict[str, str]) -> Record:
    """The output goes straight to the log, so a step that is cut leaves what it had."""
    search = os.pathsep.join([os.environ["PATH"], "/usr/local/cuda/bin"])
    program = shutil.which(command[0], path=search)
    if program is None:
        return {"failure": f"{command[0]} is not installed"}
    with log.open("w") as file:
        # timeout ends the sanitizer's and the profiler's children too.
        status = subprocess.call(
            ["timeout", "--kill-after=2", str(limit), program, *command[1:]],
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=subprocess.STDOUT,
            env=os.environ | environment,
        )
    causes = {124: f"it was stopped after {limit} s"}
    return {"failure": causes.get(status, f"exit status {status}")} if status else {}


def verify(journal: Journal, pack: Path, skipped: Sequence[str], only: str | None) -> None:
    out = journal.path.parent
    tests = str(pack / "programs" / "tallfit_tests")
    # NVIDIA's wheels, which PyTorch installs, serve a host that has no toolkit.
    wheels = [str(Path(folder, "nvidia/cu13/lib")) for folder in sys.path]
    for_tests = {
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [os.getenv("LD_LIBRARY_PATH"), *wheels])),
        "TALLFIT_SOURCE_DIR": str(pack),
        "TALLFIT_COMMAND": str(pack / "programs" / "tallfit"),
        "RC_PARAMS": "seed=2026 max_success=10",
    }

    # Without a GPU the tests would be skipped, and so would pass.
    fit = ["pca", str(pack / "data/wine.csv"), "--device", "cuda"]
    start = partial(run, [for_tests["TALLFIT_COMMAND"], *fit], out / "start.txt", 60, for_tests)
    if "failure" in journal.step("program", "a first fit on the GPU", start):
        print((out / "start.txt").read_text(), end="")
        return

    def sanitized(tool: str) -> list[str]:
        # Some tests make CUDA calls fail on purpose.
        flags = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        return ["compute-sanitizer", *flags, tests, f"--gtest_filter={only or KERNEL_TESTS}"]

    python_tests = [str(pack / "tests/python" / f"test_{n}.py") for n in ("cuda", "gpu_libraries")]
    # The clocks are left as they are, because others may share the card.
    profiler = ["ncu", "--clock-control", "none", "--set", "detailed", "--kernel-name", HOT_KERNELS]
    profiled = [sys.executable, "-m", "gpu_report", "measure", str(out / "profiled"), "--shrink=8"]
    once = [
        "--seconds=0",
        "--skip",
        "checks",
        "ceilings",
        "peers",
        "profiles",
        "--cases",
        *PROFILED_CASES,
    ]
    steps = {
        "tests": (120, [tests, f"--gtest_filter={only or CUDA_TESTS}"]),
        "pytest": (60, [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *python_tests]),
        "memcheck": (120, sanitized("memcheck")),
        "racecheck": (120, sanitized("racecheck")),
        "ncu": (90, [*profiler, *profiled, *once]),
    }
    for name, (limit, command) in steps.items():
        if name not in skipped:
            work = partial(run, command, out / f"{name}.txt", limit, for_tests)
            print(f"{name}: {journal.step('program', name, work)['took']:.0f} s", flush=True)
