"""What the package and the command do as they start.

It lies outside `tallfit` so that the command need not wait for scikit-learn to be imported.
"""

import os
import sys
from pathlib import Path


def announce_nvidia_wheels() -> None:
    """Tells the library which folders on `sys.path` hold cuBLAS, cuSOLVER and NCCL."""
    folders = (
        Path(entry, "nvidia", wheel, "lib").absolute()
        for entry in sys.path
        for wheel in ("cu13", "cublas", "cusolver", "nccl")
    )
    os.environ["TALLFIT_NVIDIA_WHEELS"] = ":".join(map(str, filter(os.path.isdir, folders)))


def run_command() -> None:
    """Replaces this process with the compiled command."""
    announce_nvidia_wheels()
    os.execv(Path(__file__).parent.parent / "tallfit" / "tallfit", sys.argv)
