"""What the device itself can do: its memory, its link, its products and its factorisations."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .place import Place
from .plain import tf32_allowed

GEMM_TYPES = ("float64", "float32", "tf32", "float16", "bfloat16", "int8")
GEMM_SIZE = 8192
ALGEBRA_SIZES = (64, 256, 768, 1024, 2048)
SYRK_ROWS = 1 << 16
LINK_BYTES = 1 << 28

Measure = Callable[[], dict[str, Any]]


def rate(place: Place, work: Callable[[], object], amount: float, unit: str) -> dict[str, Any]:
    timing, _ = place.timed(work)
    return timing | {unit: amount / timing["seconds"]}


def memory(place: Place, copies: bool) -> dict[str, Any]:
    values = torch.rand(place.rows_bytes // 4 + 1, device=place.torch_device)
    work = partial(torch.empty_like(values).copy_, values) if copies else values.sum
    return rate(place, work, (1 + copies) * values.nbytes, "bytes_per_second")


def link(place: Place, pinned: bool, up: bool) -> dict[str, Any]:
    device = torch.rand(LINK_BYTES // 4 // place.shrink + 1, device="cuda")
    host = device.cpu().pin_memory() if pinned else device.cpu()
    work = partial(device.copy_, host) if up else partial(host.copy_, device)
    return rate(place, work, device.nbytes, "bytes_per_second")


def gemm(place: Place, name: str) -> dict[str, Any]:
    size = max(32, GEMM_SIZE // place.shrink // (8 if place.torch_device == "cpu" else 1) // 8 * 8)
    dtype = getattr(torch, name.replace("tf32", "float32"))
    a, b = (30 * torch.randn(2, size, size, device=place.torch_device)).to(dtype)
    multiply = torch._int_mm if name == "int8" else torch.mm
    with tf32_allowed(name == "tf32"):
        return rate(place, partial(multiply, a, b.T), 2 * size**3, "flops_per_second")


def syrk(rows: Tensor) -> Callable[[], object]:
    """PyTorch has no syrk, so this calls the cuBLAS that it has loaded."""
    major = str(torch.version.cuda).partition(".")[0]
    routine = ctypes.CDLL(f"libcublas.so.{major}").cublasDsyrk_v2
    m, n = rows.shape
    gram = rows.new_zeros(n, n)
    one, pointer = ctypes.byref(ctypes.c_double(1)), ctypes.c_void_p
    handle = pointer(torch.cuda.current_blas_handle())  # type: ignore[no-untyped-call]

    def work() -> None:
        a, c = pointer(rows.data_ptr()), pointer(gram.data_ptr())
        if status := routine(handle, 0, 0, n, m, one, a, n, one, c, n):
            raise RuntimeError(f"cublasDsyrk returned {status}")

    return work


def algebra(place: Place, routine: str, n: int) -> dict[str, Any]:
    m = max(2 * n, SYRK_ROWS // place.shrink)
    rows = torch.randn(m, n, dtype=torch.float64, device=place.torch_device)
    gram = rows.T @ rows
    if routine == "syrk":
        return {"rows": m} | rate(place, syrk(rows), m * n * (n + 1), "flops_per_second")
    routines: dict[str, Callable[[], object]] = {
        "potrf": partial(torch.linalg.cholesky_ex, gram),
        "syevd": partial(torch.linalg.eigh, gram),
        "gesvd": partial(torch.linalg.svd, gram, driver="gesvd" if gram.is_cuda else None),
    }
    return place.timed(routines[routine])[0]


def ceilings(place: Place) -> Iterator[tuple[str, Measure]]:
    on_gpu = place.torch_device == "cuda"
    yield "memory read", partial(memory, place, False)
    yield "memory copy", partial(memory, place, True)
    for pinned, kind in ((True, "pinned"), (False, "pageable")) if on_gpu else ():
        yield f"link from {kind}", partial(link, place, pinned, True)
        yield f"link to {kind}", partial(link, place, pinned, False)
    for name in GEMM_TYPES:
        yield f"gemm {name}", partial(gemm, place, name)
    for routine in ("potrf", "syevd", "gesvd", *(["syrk"] if on_gpu else [])):
        for n in ALGEBRA_SIZES if place.shrink == 1 else ALGEBRA_SIZES[:1]:
            yield f"{routine} {n}", partial(algebra, place, routine, n)
