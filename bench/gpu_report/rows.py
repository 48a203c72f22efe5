"""Random rows for a case, made on the device."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from .cases import Case

CHUNK_VALUES = 1 << 26
ONEHOT_LEVELS = 8


@dataclass
class Rows:
    X: Tensor
    y: Tensor
    labels: Tensor
    weights: Tensor | None


def chunks(X: Tensor, width: int = 0) -> Iterator[slice]:
    """Bounds the temporaries of work on all of X, which may have `width` more columns."""
    step = max(1, CHUNK_VALUES // (X.shape[1] + width))
    return (slice(first, first + step) for first in range(0, len(X), step))


def shaped(noise: Tensor, data: str, mixing: Tensor) -> Tensor:
    if data == "onehot":  # Every level has a column, so together they repeat the intercept.
        level = noise[:, :ONEHOT_LEVELS].argmax(1)
        noise[:, :ONEHOT_LEVELS] = torch.nn.functional.one_hot(level, ONEHOT_LEVELS)
    elif data == "correlated":  # XᵀX then has a condition of about 1e5 n.
        noise = noise[:, :1] + 3e-3 * noise
    elif data in ("activations", "layernorm"):  # These have an offset, and a few huge columns.
        noise = noise @ mixing + 0.02
        noise[:, ::200] *= 30
    if data == "layernorm":
        return torch.nn.functional.layer_norm(noise, noise.shape[1:])
    return noise


def make_rows(case: Case, count: int, device: str) -> Rows:
    """Rows of any count come from one distribution, so a model of some suits the others."""
    generator = torch.Generator(device).manual_seed(2026)

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator, device=device)

    n = case.n
    spectrum = torch.arange(1, n + 1, device=device) ** -0.9
    mixing = spectrum[:, None] * torch.linalg.qr(normal(n, n)).Q
    class_means = 0.3 * normal(case.classes, n)
    slopes = normal(n, case.outputs) / n**0.5

    dtype = getattr(torch, case.type)
    X = torch.empty((count, n) if case.order == "C" else (n, count), dtype=dtype, device=device)
    X = X if case.order == "C" else X.T
    y = torch.empty(count, case.outputs, device=device)
    labels = torch.randint(
        case.classes, (count,), generator=generator, device=device, dtype=torch.int32
    )
    labels[: case.classes] = torch.arange(min(case.classes, count))
    for part in chunks(X, case.outputs):
        noise = normal(*X[part].shape)
        if case.is_labelled:
            noise += class_means[labels[part]]
        values = shaped(noise, case.data, mixing)
        X[part] = values
        signal = values @ slopes
        y[part] = signal + signal.square().mean().sqrt() * normal(*signal.shape)
    weights = torch.linspace(0.5, 2, count, device=device) if case.weights else None
    return Rows(X, y, labels, weights)
