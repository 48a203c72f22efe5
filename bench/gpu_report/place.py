"""The place where the report runs: where its tensors lie, and how work on them is timed."""

import ctypes
import math
import re
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

import tallfit

#: The rows take this share of a card, which leaves room for a float64 copy of 16-bit ones.
ROWS_SHARE = 0.1
CPU_ROWS_BYTES = 1 << 28
MIN_RUNS = 3
MAX_STEPS = 8

T = TypeVar("T")


@dataclass
class Place:
    #: tallfit runs here: "cpu" or "cuda".
    device: str
    #: A simulator cannot run PyTorch's kernels, so PyTorch then stays on the CPU.
    simulated: bool
    shrink: int
    seconds: float

    @property
    def torch_device(self) -> str:
        return "cpu" if self.simulated else self.device

    @property
    def rows_bytes(self) -> int:
        if self.torch_device == "cpu":
            return CPU_ROWS_BYTES // self.shrink
        return int(ROWS_SHARE * torch.cuda.get_device_properties().total_memory) // self.shrink

    def synchronize(self) -> None:
        if self.torch_device == "cuda":
            torch.cuda.synchronize()

    @contextmanager
    def lending(self) -> Iterator[Callable[[Tensor | None], Any]]:
        """Gives a function that turns a tensor into what tallfit gets, until the block ends."""
        with ExitStack() as owned:
            yield (
                lambda tensor: (
                    DeviceCopy(tensor, owned) if self.simulated and tensor is not None else tensor
                )
            )

    def timed(self, work: Callable[[], T]) -> tuple[dict[str, Any], T]:
        """The median time of a call and a wait for the device, and the last call's result."""

        def run() -> tuple[float, T]:
            self.synchronize()
            start = time.perf_counter()
            result = work()
            self.synchronize()
            return time.perf_counter() - start, result

        # The first run loads code and fills pools, so it counts only if it is too long to repeat.
        first, result = run()
        times: list[float] = []
        while first < 10 * self.seconds and (
            sum(times) < self.seconds or (len(times) < MIN_RUNS and sum(times) < 4 * self.seconds)
        ):
            del result  # Two results at once might not fit.
            seconds, result = run()
            times.append(seconds)
        times = times or [first]
        return {"seconds": statistics.median(times), "runs": len(times)}, result

    def steps(self, work: Callable[[], object]) -> dict[str, Any]:
        """How one call's time on the device divides among its kernels and copies."""
        with torch.autograd.profiler.profile(
            use_device="cuda", use_cpu=False, use_kineto=True
        ) as profile:
            work()
        seconds: dict[str, float] = {}
        launches: Counter[str] = Counter()
        for event in profile.kineto_results.events():
            if event.device_type().name == "CUDA":
                name = short_name(event.name())
                seconds[name] = seconds.get(name, 0) + 1e-9 * event.duration_ns()
                launches[name] += 1
        longest = sorted(seconds, key=seconds.__getitem__, reverse=True)[:MAX_STEPS]
        return {
            "device_seconds": math.fsum(seconds.values()),
            "launches": launches.total(),
            "steps": [[name, launches[name], seconds[name]] for name in longest],
        }


def short_name(kernel: str) -> str:
    bare = re.split(r"[<(]", kernel.replace("(anonymous namespace)::", ""))[0]
    return bare.removeprefix("void ").split("::")[-1].strip()


def as_tensor(result: Any) -> Tensor:
    if isinstance(result, tallfit.DeviceArray):
        result = result.to_numpy()
    # A fitted attribute is read-only, and so cannot be shared.
    return torch.tensor(result) if isinstance(result, np.ndarray) else from_dlpack(result)


class DeviceCopy:
    """A dense host tensor's copy on the GPU, made with the CUDA runtime alone."""

    def __init__(self, tensor: Tensor, owned: ExitStack) -> None:
        runtime = ctypes.CDLL(None)
        address, size = ctypes.c_void_p(), ctypes.c_size_t(tensor.nbytes)
        host_to_device = 1
        if runtime.cudaMalloc(ctypes.byref(address), size) or runtime.cudaMemcpy(
            address, ctypes.c_void_p(tensor.data_ptr()), size, host_to_device
        ):
            raise RuntimeError("the rows could not be copied to the GPU")
        owned.callback(runtime.cudaFree, address)
        kind = "V" if tensor.dtype == torch.bfloat16 else "f" if tensor.is_floating_point() else "i"
        self.__cuda_array_interface__ = {
            "version": 3,
            "data": (address.value, False),
            "typestr": f"<{kind}{tensor.itemsize}",
            "shape": tuple(tensor.shape),
            "strides": tuple(stride * tensor.itemsize for stride in tensor.stride()),
            "stream": 1,  # This is the default stream, on which the copy was made.
        }
