"""scikit-learn's conventions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import tallfit
from support import ESTIMATORS, assert_close, results

each_estimator = pytest.mark.parametrize("kind", ESTIMATORS)


@each_estimator
@pytest.mark.filterwarnings("default")
def test_check_estimator(kind):
    outcomes = estimator_checks.check_estimator(kind(), on_fail=None)
    assert len(outcomes) > 40
    unmet = {o["check_name"]: o["exception"] for o in outcomes if o["status"] != "passed"}
    assert unmet == {}


@each_estimator
def test_column_names_are_kept_and_checked(kind):
    estimator_checks.check_dataframe_column_names_consistency(kind.__name__, kind())


def test_grid_search_over_a_pipeline(X, labels):
    pipeline = make_pipeline(StandardScaler(), tallfit.PCA(), tallfit.LinearDiscriminantAnalysis())
    grid = {"pca__n_components": [1, 5], "lineardiscriminantanalysis__shrinkage": [None, 1.0]}
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2, error_score="raise").fit(X, labels)
    assert search.best_params_["pca__n_components"] == 5
    assert search.score(X, labels) > 0.95


def test_transformers_can_return_frames(X, labels):
    frame = pd.DataFrame(X, columns=list("abcde"), index=np.arange(len(X)) + 7)
    out = tallfit.PCA(2).set_output(transform="pandas").fit_transform(frame)
    assert list(out.columns) == ["pca0", "pca1"]
    assert out.index.equals(frame.index)


@each_estimator
def test_pickle_and_files_keep_the_whole_model(kind, X, labels, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcde"))
    classifies = kind is tallfit.LinearDiscriminantAnalysis
    model = kind().fit(frame, np.array(["x", "é", "a"])[labels] if classifies else labels)
    model.save(tmp_path / "model")
    attributes = [name for name in dir(model) if name.endswith("_") and name[0] != "_"]
    for copy in (pickle.loads(pickle.dumps(model)), tallfit.load(tmp_path / "model")):
        assert type(copy) is kind
        np.testing.assert_equal(copy.get_params(), model.get_params())
        np.testing.assert_array_equal(results(copy, frame), results(model, frame))
        for name in set(attributes) - {"moments_", "singular_"}:
            np.testing.assert_array_equal(getattr(copy, name), getattr(model, name), strict=True)
    assert not hasattr(clone(model), "n_features_in_")


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (tallfit.LinearRegression, "positive", True),
        (tallfit.LinearRegression, "tol", 0.1),
        (tallfit.LinearRegression, "fit_intercept", "no"),
        (tallfit.LinearRegression, "device", "gpu"),
        (tallfit.LinearRegression, "precision", "half"),
        (tallfit.Ridge, "solver", "sag"),
        (tallfit.Ridge, "alpha", [1.0, 2.0]),
        (tallfit.Ridge, "alpha", -1),
        (tallfit.RidgeKFold, "cv", KFold(3, shuffle=True, random_state=0)),
        (tallfit.RidgeKFold, "cv", 1),
        (tallfit.GradientDescentRegressor, "learning_rate", "invscaling"),
        (tallfit.GradientDescentRegressor, "batch_size", 2.5),
        (tallfit.LinearDiscriminantAnalysis, "covariance_estimator", object()),
        (tallfit.LinearDiscriminantAnalysis, "tol", 0.1),
        (tallfit.LinearDiscriminantAnalysis, "shrinkage", "best"),
        (tallfit.PCA, "n_components", "mle"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(kind, name, value, X, labels):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value}).fit(X, labels)


@each_estimator
def test_use_before_fit(kind, X, tmp_path):
    with pytest.raises(NotFittedError):
        results(kind(), X)
    with pytest.raises(NotFittedError):
        kind().save(tmp_path / "model")


@each_estimator
def test_a_failed_fit_leaves_the_estimator_as_it_was(kind, X, labels):
    bad = pd.DataFrame(X[:, :3].copy(), columns=list("abc"))
    bad.iloc[17, 2] = np.nan
    unfitted, fitted = kind(), kind().fit(X, labels)
    before = results(fitted, X)
    for model in (unfitted, fitted):
        with pytest.raises(ValueError, match="X has a NaN or infinity at row 17, column 2") as info:
            model.fit(bad, labels)
    error = pickle.loads(pickle.dumps(info.value))
    assert (error.operand, error.row, error.column) == ("features", 17, 2)
    assert vars(unfitted) == vars(kind())
    assert_close(results(fitted, X), before, 0)


def test_errors_are_those_that_users_expect(X, y, tmp_path):
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        tallfit.LinearRegression(solver="normal").fit(X[:, [0, 0]], y)
    with pytest.raises(RuntimeError, match="cannot use cuda:99"):
        tallfit.LinearRegression(device="cuda:99").fit(X, y)
    with pytest.raises(OSError, match="cannot read"):
        tallfit.load(tmp_path / "absent")
