"""tallfit beside scikit-learn, oneDAL and plain BLAS on the CPU. See docs/benchmarks.md."""

import argparse
import logging
import logging.handlers
from importlib.metadata import version
from pathlib import Path

import numpy as np
import scipy.linalg
from contest import OURS, Contest, Fit, Skipped
from problems import CLASSES, Shape, add_shape_flags, plant, reference, shapes_of
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression

import tallfit

SMALL_SHAPE = Shape(1000, 10, "float64", "rows")


def estimator(kind: type, **parameters: object) -> Fit:
    return lambda X, y: kind(**parameters).fit(X, y).coef_


def solve_scatter(centred: np.ndarray, right: np.ndarray) -> np.ndarray:
    # NumPy hands the product of a matrix with its own transpose to syrk.
    return scipy.linalg.cho_solve((np.linalg.cholesky(centred.T @ centred), True), right)


def plain_regression(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    centred = X - X.mean(axis=0, dtype=np.float64).astype(X.dtype)
    return solve_scatter(centred, (y - y.mean()) @ centred)


def plain_lda(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    members = np.eye(CLASSES, dtype=X.dtype)[labels]
    sums = members.T @ X
    means = sums / np.bincount(labels).astype(X.dtype)[:, None]
    gaps = means - sums.sum(axis=0) / len(X)
    return len(X) * solve_scatter(X - means[labels], gaps.T).T


def onedal_regression() -> Fit:
    """It has no LDA. It can fall back to scikit-learn, and only its log says so."""
    try:
        from sklearnex.linear_model import LinearRegression as Accelerated
    except ImportError as error:
        raise Skipped(error) from error
    log = logging.handlers.BufferingHandler(capacity=1000)
    logger = logging.getLogger("sklearnex")
    logger.handlers = [log]
    logger.setLevel(logging.INFO)

    def fit(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        log.flush()
        model = Accelerated().fit(X, y)
        said = [record.getMessage() for record in log.buffer]
        if not any("running accelerated version on CPU" in message for message in said):
            raise RuntimeError(f"scikit-learn-intelex did not use oneDAL: {said}")
        return model.coef_

    return fit


def generate(shape: Shape) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """X, and what each fit takes beside it."""
    random = np.random.default_rng(0)
    X = np.empty((shape.rows, shape.cols), shape.type, "C" if shape.layout == "rows" else "F")
    random.random(out=X, dtype=X.dtype)
    y = random.random(shape.rows, X.dtype)
    labels = random.integers(CLASSES, size=shape.rows)
    plant(X, y, labels)
    return X, {"regression": y, "lda": labels}


def libraries(device: str) -> dict[str, dict[str, Fit]]:
    return {
        "regression": {
            OURS: estimator(tallfit.LinearRegression, device=device),
            "scikit-learn": estimator(LinearRegression),
            "plain": plain_regression,
        },
        "lda": {
            OURS: estimator(tallfit.LinearDiscriminantAnalysis, device=device),
            "scikit-learn": estimator(LinearDiscriminantAnalysis),
            "plain": plain_lda,
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_shape_flags(parser)
    peers = ["scikit-learn", "oneDAL", "plain"]
    parser.add_argument("--against", nargs="*", choices=peers, default=peers)
    parser.add_argument("--json", type=Path, help="write the results to this file")
    flags = parser.parse_args()

    versions = {name: version(name) for name in ("tallfit", "scikit-learn", "numpy")}
    about = {"shrink": flags.shrink, "cpu": tallfit.list_devices()["cpu"], "versions": versions}
    contest = Contest(flags.json, flags.shrink > 1, about)
    fits = libraries("cpu")
    if "oneDAL" in flags.against:
        try:
            fits["regression"]["oneDAL"] = onedal_regression()
            versions["scikit-learn-intelex"] = version("scikit-learn-intelex")
        except Skipped as why:
            contest.skip("oneDAL", why)

    def compare(shape: Shape, fits: dict[str, dict[str, Fit]], names: list[str], note: str) -> None:
        X, targets = generate(shape)
        for fit in flags.fit:
            chosen = {name: fits[fit][name] for name in [OURS, *names] if name in fits[fit]}
            truth = reference(fit, X, targets[fit])
            contest.run(shape, fit + note, chosen, X, targets[fit], truth)

    for shape in shapes_of(flags):
        compare(shape, fits, flags.against, "")
    compare(SMALL_SHAPE, libraries("auto"), ["scikit-learn"], ", small")
    contest.finish()


if __name__ == "__main__":
    main()
