"""What a new installation must do, with nothing but its own dependencies.

    python fit_both.py [DEVICE]

The package, and the command beside this interpreter, fit the example data on that device.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

import tallfit

DATA = Path(__file__).resolve().parents[2] / "data"
COMMAND = Path(sys.executable).parent / "tallfit"
DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cpu"


def run(*arguments: str | Path) -> Any:
    return json.loads(subprocess.check_output([COMMAND, *arguments, "--device", DEVICE, "--json"]))


table = np.loadtxt(DATA / "diabetes.csv", delimiter=",", skiprows=1)
X, y = table[:, :-1], table[:, -1]
slopes = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]
for solver in "normal", "qr":
    model = tallfit.LinearRegression(solver=solver, device=DEVICE).fit(X, y)
    np.testing.assert_allclose(model.coef_, slopes, rtol=1e-9)
    report = run("regress", DATA / "diabetes.csv", "--target", "progression", "--solver", solver)
    np.testing.assert_allclose(report["coef"], slopes, rtol=1e-9)

table = np.loadtxt(DATA / "wine.csv", delimiter=",", skiprows=1)
X, labels = table[:, :-1], table[:, -1].astype(int)
assert tallfit.LinearDiscriminantAnalysis(device=DEVICE).fit(X, labels).score(X, labels) == 1
assert run("lda", DATA / "wine.csv", "--label", "cultivar")["accuracy"] == 1

# An exception has to cross from the C++ runtime to Python.
X[7, 2] = np.nan
with np.testing.assert_raises(tallfit.InvalidValueError):
    tallfit.PCA(device=DEVICE).fit(X)

print(f"tallfit {tallfit.__version__} and its command fit both models on {DEVICE}")
