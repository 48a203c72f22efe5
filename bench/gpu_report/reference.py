"""The answers that errors are taken against. They do not use tallfit.

A plain float64 solve loses as many digits as the condition has, and so could not judge tallfit's
ten. These solves are refined with residuals from the rows.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from .plain import centred, class_sums
from .rows import Rows, chunks

REFINEMENT_STEPS = 2
#: Rounding leaves an eigenvalue of 0 below this share of the largest.
EIGENVALUE_NOISE = 1e-13


def refined(Z: Tensor, alpha: float, residual: Callable[[Tensor], Tensor], width: int) -> Tensor:
    """The W of least norm for which residual(W) = αW, where the residual falls by ZᵀZW."""
    values, vectors = torch.linalg.eigh(Z.T @ Z)
    kept = (values > EIGENVALUE_NOISE * values[-1]) | (alpha > 0)
    inverse = vectors[:, kept] / (values[kept] + alpha) @ vectors[:, kept].T
    W = Z.new_zeros(Z.shape[1], width)
    for _ in range(1 + REFINEMENT_STEPS):
        W += inverse @ (residual(W) - alpha * W)
    return W.T


def regression(rows: Rows, alpha: float) -> Tensor:
    Z, y = (centred(values, torch.float64, rows.weights) for values in (rows.X, rows.y))
    return refined(Z, alpha, lambda W: Z.T @ (y - Z @ W), y.shape[1])


def lda(rows: Rows, classes: int) -> Tensor:
    Z = centred(rows.X, torch.float64)
    means = class_sums(Z, rows.labels, classes) / torch.bincount(rows.labels)[:, None]
    for part in chunks(Z):
        Z[part] -= means[rows.labels[part]]

    def residual(W: Tensor) -> Tensor:
        fitted = (Z[part].T @ (Z[part] @ W) for part in chunks(Z, classes))
        return means.T * len(Z) - sum(fitted)

    return refined(Z, 0, residual, classes)


def error_of(answer: Tensor, expected: Tensor) -> float:
    """The largest difference over the largest value, or for labels the share that differ.

    `expected` may hold only the leading rows.
    """
    answer = answer.flatten()[: expected.numel()].to(expected.device).reshape(expected.shape)
    if not expected.is_floating_point():
        return float((answer != expected).double().mean())
    return float((answer.double() - expected).abs().max() / expected.abs().max())
