"""The lines that a PyTorch user would write in place of tallfit, with products in a given type."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from .rows import Rows


@contextmanager
def tf32_allowed(allowed: bool) -> Iterator[None]:
    torch.set_float32_matmul_precision("high" if allowed else "highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision("highest")


def product(a: Tensor, b: Tensor) -> Tensor:
    """Products of 16-bit values come in float32, which a GPU's gemm gives at no cost."""
    if a.itemsize > 2:
        return a @ b
    return torch.mm(a, b, out_dtype=torch.float32) if a.is_cuda else a.float() @ b.float()


def centred(X: Tensor, dtype: torch.dtype, weights: Tensor | None = None) -> Tensor:
    """Each row is multiplied by the root of its weight too."""
    Z = X.to(dtype)
    mean = Z.mean(0) if weights is None else weights.to(dtype) @ Z / weights.sum(dtype=dtype)
    Z = Z - mean if Z is X else Z.sub_(mean)
    return Z if weights is None else Z.mul_(weights.to(dtype).sqrt()[:, None])


def solved(matrix: Tensor, right: Tensor) -> Tensor:
    """LU answers even where rounding has made the matrix indefinite, and its error then shows."""
    solution: Tensor = torch.linalg.solve_ex(matrix, right).result
    return solution.T


def regression(rows: Rows, dtype: torch.dtype, alpha: float) -> Tensor:
    Z = centred(rows.X, dtype, rows.weights)
    gram = product(Z.T, Z)
    gram.diagonal().add_(alpha)
    return solved(gram, product(Z.T, centred(rows.y, dtype, rows.weights)))


def class_sums(Z: Tensor, labels: Tensor, classes: int) -> Tensor:
    """Atomic additions collide if the classes are few, and lose every digit in 16 bits."""
    if classes > 64 and Z.itemsize > 2:
        return Z.new_zeros(classes, Z.shape[1]).index_add_(0, labels, Z)
    indicators = labels[:, None] == torch.arange(classes, device=Z.device, dtype=labels.dtype)
    return product(indicators.to(Z.dtype).T, Z)


def lda(rows: Rows, dtype: torch.dtype, classes: int) -> Tensor:
    Z = centred(rows.X, dtype)
    sums = class_sums(Z, rows.labels, classes)
    means = sums / torch.bincount(rows.labels, minlength=classes)[:, None]
    return solved((product(Z.T, Z) - means.T @ sums) / len(Z), means.T)


def pca(X: Tensor, dtype: torch.dtype, components: int) -> Tensor:
    Z = centred(X, dtype)
    variances: Tensor = torch.linalg.eigh(product(Z.T, Z) / (len(Z) - 1)).eigenvalues
    return variances.flip(0)[:components]


def gradient(rows: Rows, dtype: torch.dtype, theta: Tensor) -> Tensor:
    X, theta = rows.X.to(dtype), theta.to(dtype)
    residuals = torch.addmm(theta[:, 0], X, theta[:, 1:].T).sub_(rows.y)
    return torch.cat([residuals.sum(0)[:, None], residuals.T @ X], 1) / len(X)


def streamed_scatter(batches: list[Tensor], dtype: torch.dtype) -> Tensor:
    """The sums are taken about the first batch's mean."""
    shift = batches[0].to(dtype).mean(0)
    total = torch.promote_types(dtype, torch.float32)
    sums = shift.new_zeros(len(shift), dtype=total)
    products = sums.new_zeros(len(shift), len(shift))
    for batch in batches:
        Z = batch - shift
        sums += Z.sum(0, dtype=total)
        products += product(Z.T, Z)
    return products - torch.outer(sums, sums) / sum(map(len, batches))


def result(operation: str, X: Tensor, coef: Tensor, bias: Tensor) -> Tensor:
    """The model is on the device already, in the type of the products."""
    scores = torch.addmm(bias, X.to(coef.dtype), coef.T)
    if operation == "classify":
        return scores.argmax(1)
    return scores.softmax(1) if operation == "probabilities" else scores
