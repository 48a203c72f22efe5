"""Each kernel's registers and spills on an H100, and the occupancy that they allow."""

import argparse
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOT_FILES = ["skinny_scatter.cu", "scatter.cu", "skinny_gradient.cu", "gradient.cu", "affine.cu"]

# A multiprocessor of compute capability 9.0 has four schedulers, each with its own registers.
SCHEDULERS = 4
REGISTERS_PER_SCHEDULER = 16384
REGISTER_GRANULE = 8
MOST_WARPS = 64
MOST_BLOCKS = 32
WARP_SIZE = 32


def resident_blocks(registers: int, threads: int) -> int:
    """Shared memory is sized at each launch, and may allow fewer."""
    per_warp = -(-registers // REGISTER_GRANULE) * REGISTER_GRANULE * WARP_SIZE
    warps = min(SCHEDULERS * (REGISTERS_PER_SCHEDULER // per_warp), MOST_WARPS)
    return min(warps // (threads // WARP_SIZE), MOST_BLOCKS)


def short_name(symbol: str) -> str:
    name = subprocess.check_output(["c++filt", "--no-params", symbol], text=True).strip()
    return re.sub(r"(\w+|\(anonymous namespace\))::", "", name)


def lines_for(source: Path) -> Iterator[str]:
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-std=c++20", "-O3", "-DNDEBUG", "--expt-relaxed-constexpr", "-arch=sm_90"]
        flags += [f"-I{ROOT}", f"-I{ROOT / 'include'}", "-cubin", "--keep", "-Xptxas=-v"]
        done = subprocess.run([nvcc, *flags, source], cwd=folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        ptx = next(Path(folder).glob("*.ptx")).read_text()

    block_sizes = dict(re.findall(r"\.entry (\w+)\([^{]*?\.maxntid (\d+)", ptx))
    for symbol, stack, spills, registers in re.findall(
        r"entry function '(\w+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores.*?"
        r"Used (\d+) registers",
        done.stderr,
        re.DOTALL,
    ):
        occupancy = "| |"
        if threads := int(block_sizes.get(symbol, 0)):
            blocks = resident_blocks(int(registers), threads)
            occupancy = f"{threads} | {blocks} | {blocks * threads / WARP_SIZE / MOST_WARPS:.0%}"
        yield f"| `{short_name(symbol)}` | {registers} | {spills} | {stack} | {occupancy} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=HOT_FILES, help="names in kernels/cuda")
    files = parser.parse_args().files
    print("| kernel | registers | spilled bytes | stack bytes | threads | blocks | occupancy |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in files:
        lines = sorted(lines_for(ROOT / "kernels/cuda" / name))
        if not lines:
            raise SystemExit(f"ptxas reported no kernel in {name}")
        print(*lines, sep="\n", flush=True)


if __name__ == "__main__":
    main()
