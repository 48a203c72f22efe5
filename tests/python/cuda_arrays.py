"""Device arrays on the CUDA runtime alone, so that they work in the simulator too."""

import contextlib
import ctypes
import json
import tempfile
import types
from ctypes import byref, c_int, c_int64, c_size_t, c_uint8, c_uint16, c_void_p
from pathlib import Path

import numpy as np

import tallfit

_process = ctypes.CDLL(None)
IN_SIMULATOR = hasattr(_process, "gpusim_write_report")
# The extension uses the runtime that it is linked to, unless the simulator has preloaded another.
_runtime = _process if IN_SIMULATOR else ctypes.CDLL(tallfit._core.__file__)
_DEFAULT_KIND, _NON_BLOCKING = 4, 1


def cuda(name, *arguments):
    status = getattr(_runtime, "cuda" + name)(*arguments)
    assert status == 0, f"cuda{name} returned {status}"


def counted(work):
    """The simulator's totals for `work`."""
    _process.gpusim_reset_counters()
    work()
    with tempfile.NamedTemporaryFile() as report:
        assert _process.gpusim_write_report(report.name.encode()) == 0
        return json.loads(Path(report.name).read_text())["totals"]


class Stream:
    """A non-blocking stream, which owns the arrays that are made on it."""

    def __init__(self, device=0):
        self.device, self.handle, self.allocations = device, c_void_p(), []
        with self.current():
            cuda("StreamCreateWithFlags", byref(self.handle), _NON_BLOCKING)
        self.ptr = self.handle.value

    @contextlib.contextmanager
    def current(self):
        cuda("SetDevice", self.device)
        yield
        cuda("SetDevice", 0)

    def allocate(self, size):
        address = c_void_p()
        with self.current():
            cuda("Malloc", byref(address), c_size_t(max(size, 1)))
        self.allocations.append(address)
        return address.value

    def copy(self, to, source, size):
        arguments = c_void_p(to), c_void_p(source), c_size_t(size), _DEFAULT_KIND, self.handle
        with self.current():
            cuda("MemcpyAsync", *arguments)

    def precede(self, other):
        event = c_void_p()
        with self.current():
            cuda("EventCreate", byref(event))
            cuda("EventRecord", event, self.handle)
            cuda("StreamWaitEvent", c_void_p(other), event, 0)
            cuda("EventDestroy", event)

    def close(self):
        for address in self.allocations:
            cuda("Free", address)
        cuda("StreamDestroy", self.handle)


class Array:
    """A copy of a contiguous NumPy array. It is filled behind other work, and nothing waits."""

    def __init__(self, stream, values):
        self.stream, self.nbytes = stream, values.nbytes
        self.shape, self.strides, self.dtype = values.shape, values.strides, values.dtype
        self.address = stream.allocate(self.nbytes)
        self._staging = stream.allocate(self.nbytes)
        self.fill(values)

    def fill(self, values):
        self.stream.copy(self._staging, values.ctypes.data, self.nbytes)
        self.stream.copy(self.address, self._staging, self.nbytes)

    def get(self):
        values = np.empty(self.shape, self.dtype)
        self.stream.copy(values.ctypes.data, self.address, self.nbytes)
        cuda("StreamSynchronize", self.stream.handle)
        return values


class InterfaceArray(Array):
    @property
    def __cuda_array_interface__(self):
        return {
            "version": 3,
            "shape": self.shape,
            "strides": self.strides,
            "typestr": self.dtype.str,
            "data": (self.address, False),
            "stream": self.stream.ptr,
        }


class ManagedTensor(ctypes.Structure):
    _fields_ = (
        *(("data", c_void_p), ("device_type", c_int), ("device_id", c_int), ("ndim", c_int)),
        *(("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)),
        *(("shape", ctypes.POINTER(c_int64)), ("strides", ctypes.POINTER(c_int64))),
        *(("byte_offset", c_int64), ("manager", c_void_p), ("deleter", c_void_p)),
    )


def _python_api(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_new_capsule = _python_api("PyCapsule_New", ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)
_capsule_pointer = _python_api("PyCapsule_GetPointer", c_void_p, ctypes.py_object, ctypes.c_char_p)
_CAPSULE_NAME = b"dltensor"


class DLPackArray(Array):
    def __dlpack_device__(self):
        return 2, self.stream.device

    def __dlpack__(self, *, stream=None, max_version=None):
        assert stream is not None
        assert stream > 2, "the consumer should name a stream of its own"
        self.stream.precede(stream)
        size, axes = self.dtype.itemsize, c_int64 * len(self.shape)
        code = {"i": 0, "u": 1, "f": 2, "V": 4, "b": 6}[self.dtype.kind]
        strides = axes(*(stride // size for stride in self.strides))
        self._tensor = ManagedTensor(
            self.address, 2, self.stream.device, len(self.shape), code, 8 * size, 1
        )
        self._tensor.shape, self._tensor.strides = axes(*self.shape), strides
        return _new_capsule(ctypes.addressof(self._tensor), _CAPSULE_NAME, None)


def tensor_in(capsule):
    return ManagedTensor.from_address(_capsule_pointer(capsule, _CAPSULE_NAME))


def cupy_stand_in(stream):
    """As much of CuPy as tallfit uses, with `stream` as its current one."""

    class CupyArray(DLPackArray):
        device = types.SimpleNamespace(id=stream.device)

    return types.SimpleNamespace(
        ndarray=CupyArray,
        empty=lambda shape, dtype: CupyArray(stream, np.full(shape, -1, dtype)),
        cuda=types.SimpleNamespace(
            Device=lambda _: stream.current(), get_current_stream=lambda: stream
        ),
    )
