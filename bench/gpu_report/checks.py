"""A short run of every path with each library's arrays, held against the CPU's answer."""

import importlib
import importlib.util
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import tallfit
from tallfit import PCA, LinearDiscriminantAnalysis, LinearRegression, Ridge

from .place import Place, as_tensor
from .reference import error_of

ROWS = 20_000
MIN_ROWS = 400
MANY_CLASSES = 50


@dataclass
class Trial:
    """Host data, and how to hand it to one device."""

    device: str
    put: Callable[[NDArray[Any]], Any]
    rows: int

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(2026)

    def X(self, cols: int = 12, dtype: str = "float32", order: Any = "C") -> Any:
        self.values = np.asarray(3 + self.random.standard_normal((self.rows, cols)), dtype, order)
        return self.put(self.values)

    def hard_X(self, gap: float) -> Any:
        """Its last column is `gap` away from its first."""
        self.X(dtype="float64")
        self.values[:, -1] = self.values[:, 0] + gap * self.values[:, -1]
        return self.put(self.values)

    def y(self, targets: int = 2) -> Any:
        signal = self.values @ self.random.standard_normal((self.values.shape[1], targets))
        return self.put(signal + self.random.standard_normal(signal.shape))

    def labels(self, classes: int = 5) -> Any:
        return self.put(np.argsort(np.argsort(self.values[:, 0])) * classes // self.rows)

    def weights(self) -> Any:
        return self.put(self.random.integers(0, 3, self.rows).astype("float64"))

    def regression(self, X: Any, **settings: Any) -> Any:
        return LinearRegression(device=self.device, **settings).fit(X, self.y())

    def lda(self, X: Any, classes: int = 5, **settings: Any) -> Any:
        model = LinearDiscriminantAnalysis(device=self.device, **settings)
        return model.fit(X, self.labels(classes))

    def streamed(self) -> Any:
        model = LinearDiscriminantAnalysis(device=self.device)
        for _ in range(3):
            model.partial_fit(self.X(), self.labels(), classes=range(5))
        return model

    def queued(self) -> Any:
        with tallfit.non_blocking():
            return self.streamed()

    def gradient(self) -> Any:
        return tallfit.cost_and_gradient(self.X(), self.y(), self.put(np.ones((2, 13))))[1]


PATHS: dict[str, Callable[[Trial], Any]] = {
    "regression": lambda t: t.regression(t.X()).coef_,
    "float64": lambda t: t.regression(t.X(dtype="float64")).coef_,
    "float16": lambda t: t.regression(t.X(dtype="float16")).coef_,
    "column-major": lambda t: t.regression(t.X(order="F")).coef_,
    "wide": lambda t: t.regression(t.X(170)).coef_,
    "mixed": lambda t: t.regression(t.X(), precision="mixed").coef_,
    "refinement": lambda t: t.regression(t.hard_X(1e-4)).coef_,
    "dependent columns": lambda t: t.regression(t.hard_X(0)).coef_,
    "qr": lambda t: t.regression(t.X(), solver="qr").coef_,
    "inference": lambda t: t.regression(t.X(), inference=True).std_err_,
    "weights": lambda t: Ridge(device=t.device).fit(t.X(), t.y(), t.weights()).coef_,
    "k-fold": lambda t: tallfit.RidgeKFold([1, 99], device=t.device).fit(t.X(), t.y()).mse_path_,
    "gradient": Trial.gradient,
    "descent": lambda t: tallfit.GradientDescentRegressor(device=t.device).fit(t.X(), t.y()).cost_,
    "lda": lambda t: t.lda(t.X()).coef_,
    "many classes": lambda t: t.lda(t.X(), MANY_CLASSES).coef_,
    "class scatters": lambda t: t.lda(t.X(), store_covariance="per_class").class_scatters_,
    "Ledoit-Wolf": lambda t: t.lda(t.X(), solver="lsqr", shrinkage="auto").coef_,
    "pca": lambda t: PCA(device=t.device).fit(t.X()).explained_variance_,
    "partial_fit": lambda t: t.streamed().coef_,
    "non_blocking": lambda t: t.queued().coef_,
    "predict": lambda t: t.regression(t.X()).predict(t.X(dtype="float64")),
    "classify": lambda t: t.lda(t.X()).predict(t.X()),
    "many probabilities": lambda t: t.lda(t.X(), MANY_CLASSES).predict_proba(t.X(dtype="float64")),
    "transform": lambda t: t.lda(t.X(), n_components=1).transform(t.X(dtype="float64")),
}
TOLERANCE = 1e-8


def libraries(place: Place, lend: Callable[[torch.Tensor], Any]) -> Iterator[tuple[str, Any]]:
    """How each library that is installed puts an array on the device."""
    yield "NumPy", np.asarray
    yield "PyTorch", lambda values: lend(torch.tensor(values, device=place.torch_device))
    if place.torch_device == "cuda" and importlib.util.find_spec("cupy"):
        yield "CuPy", importlib.import_module("cupy").asarray
    if not place.simulated and importlib.util.find_spec("jax"):
        jax = importlib.import_module("jax")
        yield "JAX", partial(jax.device_put, device=jax.devices(place.device)[0])


def check(place: Place, path: str, put: Callable[[NDArray[Any]], Any]) -> dict[str, Any]:
    rows = max(MIN_ROWS, ROWS // place.shrink)
    expected = torch.tensor(PATHS[path](Trial("cpu", np.asarray, rows)))
    error = error_of(as_tensor(PATHS[path](Trial(place.device, put, rows))), expected)
    return {"error": error} | ({} if error <= TOLERANCE else {"failure": "it differs from the CPU"})
