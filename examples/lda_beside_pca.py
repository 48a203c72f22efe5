"""Draws the README's picture: python examples/lda_beside_pca.py [FILE.png]"""

import sys

import numpy as np

from tallfit.plot import lda_beside_pca


def main(path: str) -> None:
    # Both classes are stretched along one diagonal, and they differ across it.
    random = np.random.default_rng(0)
    labels = random.integers(2, size=3000)
    along = random.normal(0, 3, len(labels))
    across = random.normal(1.8 * labels, 0.35)
    rows = np.column_stack([along, across]) @ np.array([[0.9, 0.44], [-0.44, 0.9]])
    lda_beside_pca(rows, np.array(["a", "b"])[labels]).savefig(path, dpi=90)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "lda-beside-pca.png")
