"""For each kind of case: tallfit's call, the plain lines, cuML's call, and the right answer."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

import tallfit

from . import plain, reference
from .cases import FITS, RESULTS, Case
from .place import Place
from .rows import make_rows

ALPHA = 1.0
COMPONENTS = 32
BATCHES = 128
#: Results over rows are compared on this many.
COMPARED_ROWS = 1 << 14

Call = Callable[[], Any]
Lend = Callable[[Tensor | None], Any]


@dataclass
class Contest:
    rows: int
    ours: Call
    #: It takes the type of the products, and does whatever a user would do only once.
    plain: Callable[[torch.dtype], Call]
    #: It gives the leading rows of the right answer.
    expected: Callable[[], Tensor]
    #: It takes the module.
    cuml: Callable[[Any], Call] | None = None
    #: A timed call covers this many of the case's own.
    calls: int = 1
    #: It says how tallfit got its answer.
    facts: Callable[[], dict[str, Any]] = dict


def fit(case: Case, place: Place, lend: Lend, count: int) -> Contest:
    rows = make_rows(case, count, place.torch_device)
    settings: dict[str, Any] = {"precision": case.precision, "device": place.device}
    estimator: Any
    beside: Tensor | None = rows.y
    rival: tuple[str, dict[str, Any]] | None
    attribute = "coef_"
    if case.operation == "lda":
        estimator, beside = tallfit.LinearDiscriminantAnalysis(**settings), rows.labels
        lines = partial(plain.lda, rows, classes=case.classes)
        expected = partial(reference.lda, rows, case.classes)
        rival = None
    elif case.operation == "pca":
        components = min(COMPONENTS, case.n)
        estimator, beside = tallfit.PCA(components, **settings), None
        attribute = "explained_variance_"
        lines = partial(plain.pca, rows.X, components=components)
        expected = partial(lines, torch.float64)
        rival = ("PCA", {"n_components": components})
    else:
        alpha = ALPHA if case.operation == "ridge" else 0.0
        estimator = (
            tallfit.Ridge(alpha, **settings)
            if alpha
            else tallfit.LinearRegression(inference=bool(case.inference), **settings)
        )
        lines = partial(plain.regression, rows, alpha=alpha)
        expected = partial(reference.regression, rows, alpha)
        rival = ("Ridge", {"alpha": alpha}) if alpha else ("LinearRegression", {})
    X, y, weights = lend(rows.X), lend(beside), lend(rows.weights)

    def by_cuml(cuml: Any) -> Call:
        assert rival is not None
        model = getattr(cuml, rival[0])(**rival[1], output_type="numpy")
        weighted = {} if weights is None else {"sample_weight": weights}
        return lambda: getattr(
            model.fit(X.float() if X.itemsize == 2 else X, y, **weighted), attribute
        )

    return Contest(
        count,
        lambda: getattr(estimator.fit(X, y, sample_weight=weights), attribute),
        lambda dtype: lambda: lines(dtype).cpu(),
        expected,
        by_cuml if rival else None,
        facts=lambda: {"passes": estimator.n_passes_, "product": estimator.product_},
    )


def gradient(case: Case, place: Place, lend: Lend, count: int) -> Contest:
    rows = make_rows(case, count, place.torch_device)
    theta = rows.X.new_ones(case.outputs, case.n + 1, dtype=torch.float64) / case.n
    operands = lend(rows.X), lend(rows.y), lend(theta)
    return Contest(
        count,
        lambda: tallfit.cost_and_gradient(*operands)[1],
        lambda dtype: partial(plain.gradient, rows, dtype, theta),
        partial(plain.gradient, rows, torch.float64, theta),
    )


def result(case: Case, place: Place, lend: Lend, count: int) -> Contest:
    sample = make_rows(case, 2 * case.least_rows, place.torch_device)
    # A simulator would take far longer over this fit than over the case itself.
    settings: dict[str, Any] = {"device": place.torch_device}
    model: Any
    if case.operation == "transform":
        model = tallfit.PCA(case.outputs, **settings).fit(sample.X)
        method, coef, bias = "transform", model.components_, -model.components_ @ model.mean_
    else:
        model = (
            tallfit.LinearDiscriminantAnalysis(**settings).fit(sample.X, sample.labels)
            if case.is_labelled
            else tallfit.LinearRegression(**settings).fit(sample.X, sample.y)
        )
        method = "predict_proba" if case.operation == "probabilities" else "predict"
        coef, bias = model.coef_, model.intercept_
        if case.is_labelled and case.classes == 2:  # The model holds only the second's lead.
            coef, bias = [[0], [1]] * coef, [0, 1] * bias
    model.set_params(precision=case.precision, device=place.device)
    X = make_rows(case, count, place.torch_device).X

    def lines(dtype: torch.dtype, X: Tensor = X) -> Call:
        resident = (torch.tensor(values, device=X.device).to(dtype) for values in (coef, bias))
        return partial(plain.result, case.operation, X, *resident)

    return Contest(
        count,
        partial(getattr(model, method), lend(X)),
        lines,
        lines(torch.float64, X[:COMPARED_ROWS]),
    )


def update(case: Case, place: Place, lend: Lend, count: int) -> Contest:
    """A timed call streams many batches and reads the scatter, so no work is left for later."""
    calls = max(2, BATCHES // place.shrink)
    X = make_rows(case, calls * count, place.torch_device).X
    batches = list(torch.split(X, count))
    lent = [lend(batch.clone()) for batch in batches]

    def ours() -> Any:
        moments = tallfit.Moments(precision=case.precision, device=place.device)
        with nullcontext() if case.waits else tallfit.non_blocking():
            for batch in lent:
                moments.update(batch)
        return moments.scatter

    def expected() -> Tensor:
        Z = plain.centred(X, torch.float64)
        return Z.T @ Z

    return Contest(
        count,
        ours,
        lambda dtype: lambda: plain.streamed_scatter(batches, dtype).cpu(),
        expected,
        calls=calls,
    )


def contest_for(case: Case, place: Place, lend: Lend) -> Contest:
    if case.rows == 0:
        count = case.rows_in(place.rows_bytes)
    else:
        count = max(case.rows // place.shrink, min(case.rows, case.least_rows))
    kinds = {"gradient": gradient, "update": update}
    kinds |= dict.fromkeys(FITS, fit) | dict.fromkeys(RESULTS, result)
    return kinds[case.operation](case, place, lend, count)
