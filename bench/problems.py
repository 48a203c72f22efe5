"""The problems that the comparison poses, and their answers in float64."""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

CLASSES = 10
STANDARD_SHAPES = [(4_000_000, 16), (1_000_000, 64), (250_000, 256), (60_000, 1024)]
ODD_SHAPES = [(20_000_000, 3), (9_000_000, 7), (630_000, 101)]
FITS = ["regression", "lda"]


@dataclass(frozen=True)
class Shape:
    rows: int
    cols: int
    type: str
    layout: str


def add_shape_flags(parser: argparse.ArgumentParser) -> None:
    def size(text: str) -> list[tuple[int, int]]:
        if text in ("standard", "odd"):
            return STANDARD_SHAPES if text == "standard" else ODD_SHAPES
        rows, cols = map(int, text.split("x"))
        return [(rows, cols)]

    def add_choices(flag: str, choices: list[str], default: list[str]) -> None:
        parser.add_argument(flag, nargs="+", choices=choices, default=default)

    parser.add_argument(
        "--shape", nargs="+", type=size, default=[STANDARD_SHAPES], help="standard, odd or MxN"
    )
    add_choices("--type", ["float32", "float64"], ["float32", "float64"])
    add_choices("--layout", ["rows", "columns"], ["rows"])
    add_choices("--fit", FITS, FITS)
    parser.add_argument("--shrink", type=int, default=1, help="divide the rows by this")


def shapes_of(flags: argparse.Namespace) -> Iterator[Shape]:
    """Those that are still tall after their rows are divided by --shrink."""
    sizes = itertools.chain(*flags.shape)
    for layout, (rows, cols), type_name in itertools.product(flags.layout, sizes, flags.type):
        scaled = rows // flags.shrink
        if scaled >= 4 * (cols + CLASSES):
            yield Shape(scaled, cols, type_name, layout)


def blocks_of(X: np.ndarray) -> Iterator[slice]:
    """Runs of rows that are small enough to copy."""
    step = max(1, 2**22 // X.shape[1])
    return (slice(first, first + step) for first in range(0, len(X), step))


def plant(X: np.ndarray, y: np.ndarray, labels: np.ndarray) -> None:
    """Gives X, which holds noise, an offset and class means, and adds a linear signal to y."""
    columns = np.arange(X.shape[1])
    slopes = np.asarray(columns % 3 - 1, dtype=X.dtype)
    for block in blocks_of(X):
        X[block] += 3 + 0.5 * (columns % CLASSES == labels[block, None])
        y[block] += X[block] @ slopes


def reference(fit: str, X: np.ndarray, target: np.ndarray) -> np.ndarray:
    """scikit-learn's `coef_`, by two passes in float64."""

    def wide(values: np.ndarray) -> np.ndarray:
        return np.asarray(values, dtype=np.float64)

    groups = np.arange(CLASSES if fit == "lda" else 1)

    def membership(block: slice) -> np.ndarray:
        labels = target[block] if fit == "lda" else np.zeros_like(target[block])
        return wide(labels[:, None] == groups)

    counts = sum(membership(block).sum(0) for block in blocks_of(X))
    sums = sum(membership(block).T @ wide(X[block]) for block in blocks_of(X))
    means = sums / counts[:, None]
    target_mean = wide(target).mean()
    scatter = cross = 0
    for block in blocks_of(X):
        centred = wide(X[block]) - membership(block) @ means
        scatter += centred.T @ centred
        cross += (wide(target[block]) - target_mean) @ centred
    if fit == "regression":
        return np.linalg.solve(scatter, cross)
    return np.linalg.solve(scatter / len(X), (means - sums.sum(0) / len(X)).T).T
