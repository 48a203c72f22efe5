"""One of each thing that tallfit stores. Run on a release, it saves that release's fixtures:

python tests/python/stored_data.py COMMAND tests/fixtures/NAME
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import tallfit
from support import results

DATA = Path(__file__).resolve().parents[2] / "data"
WINE = pd.read_csv(DATA / "wine.csv")
X = WINE.iloc[:, 1:5].assign(
    twice=2 * WINE["ash"]
)  # A dependent column makes streams keep a factor.
TARGETS = WINE[["alcohol", "hue"]]
LABELS = np.array(["é", "b", "a"])[WINE["cultivar"] - 1]
WEIGHTS = 1 + np.arange(len(X)) % 3

#: The command's files, and the arguments that make them.
COMMANDS = {
    "regression": ["regress", DATA / "diabetes.csv", "--target", "progression"],
    "lda": ["lda", DATA / "wine.csv", "--label", "cultivar", "--class-scatters"],
    "pca": ["pca", DATA / "wine.csv", "--exclude", "cultivar"],
    "moments": ["moments", DATA / "wine.csv", "--label", "cultivar", "--class-scatters"],
}
CHECKPOINTED = [
    "lda",
    "first.csv",
    "second.csv",
    "--label",
    "cultivar",
    "--checkpoint",
    "checkpoint",
]
MOMENTS_FIELDS = (
    *("n_samples", "n_features", "n_targets", "feature_names", "product"),
    *("class_weights", "means", "scatter"),
)


def subjects():
    stream = tallfit.Moments().update(X, TARGETS, sample_weight=WEIGHTS)
    stream.decay(0.5)
    return {
        "LinearRegression": tallfit.LinearRegression(inference=True).fit(X, TARGETS["hue"]),
        "Ridge": tallfit.Ridge(2.0).partial_fit(X, TARGETS, sample_weight=WEIGHTS),
        "Ridge-fast": tallfit.Ridge(precision="fast").fit(X.iloc[:, :4], TARGETS),
        "RidgeKFold": tallfit.RidgeKFold([0.1, 10], cv=3).fit(X, TARGETS),
        "GradientDescentRegressor": tallfit.GradientDescentRegressor().fit(X, TARGETS["hue"]),
        "LinearDiscriminantAnalysis": tallfit.LinearDiscriminantAnalysis(
            shrinkage=0.1, store_covariance="per_class"
        ).fit(X, LABELS),
        "PCA": tallfit.PCA(3, whiten=True).fit(X),
        "Moments": stream,
        "Moments-labelled": tallfit.Moments(class_scatters=True).update(X, labels=LABELS),
    }


def state_of(subject):
    """Everything that a user can read, as arrays that need no pickle."""
    if isinstance(subject, tallfit.Moments):
        state = {name: getattr(subject, name) for name in MOMENTS_FIELDS}
        if hasattr(subject, "class_scatters"):
            state |= {"classes": subject.classes, "class_scatters": subject.class_scatters}
    else:
        names = [name for name in dir(subject) if name.endswith("_") and name[0] != "_"]
        state = {n: getattr(subject, n) for n in names if n != "moments_" and hasattr(subject, n)}
        state |= {f"parameter {name}": value for name, value in subject.get_params().items()}
        state["results"] = results(subject, X[list(subject.feature_names_in_)])
    arrays = {name: np.asarray(value) for name, value in state.items()}
    return {name: a.astype(str) if a.dtype == object else a for name, a in arrays.items()}


def load(path):
    if path.suffix == ".pickle":
        return pickle.loads(path.read_bytes())
    return (tallfit.Moments.load if path.stem.startswith("Moments") else tallfit.load)(path)


def write_halves(folder, damaged):
    """A checkpoint knows its files by size and time, which damage leaves as they are."""
    head, *lines = (DATA / "wine.csv").read_text().splitlines(keepends=True)
    if damaged:
        lines[-1] = "x" + lines[-1][1:]
    for name, part in (("first.csv", lines[::2]), ("second.csv", lines[1::2])):
        (folder / name).write_text(head + "".join(part))
        os.utime(folder / name, (1e9, 1e9))


def save_all(command, folder):
    for part in ("python", "command"):
        (folder / part).mkdir(parents=True)
    for name, subject in subjects().items():
        file, pickled = (folder / "python" / f"{name}.{end}" for end in ("safetensors", "pickle"))
        subject.save(file)
        pickled.write_bytes(pickle.dumps(subject))
        for path in (file, pickled):
            np.savez_compressed(f"{path}.npz", **state_of(load(path)))

    folder /= "command"
    for name, arguments in COMMANDS.items():
        subprocess.run(
            [command, *arguments, "--output", folder / f"{name}.safetensors"], check=True
        )
    write_halves(folder, damaged=True)
    subprocess.run([command, *CHECKPOINTED, "--checkpoint-every", "0"], cwd=folder, check=False)
    for path in folder.glob("*.csv"):
        path.unlink()


if __name__ == "__main__":
    save_all(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
