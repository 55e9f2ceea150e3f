"""For programs that run on the stand-in CANN or XRE: a framework whose tensors are in the runtime's own memory."""

import ctypes
import os
import weakref

import framework
import ml_dtypes  # noqa: F401  (It teaches NumPy the name bfloat16.)
import numpy as np
from framework import streams

import oploader._frameworks

ASCEND = "acl" in os.environ["DOUBLE_RUNTIME"]
runtime = ctypes.CDLL(os.environ["DOUBLE_RUNTIME"])
pointer, size = ctypes.c_void_p, ctypes.c_size_t
freed = []  # A framework's allocator gives memory back only in its stream's order.
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, pointer, ctypes.c_char_p, pointer)(
    ("PyCapsule_New", ctypes.pythonapi)
)
CAPSULE_NAME = b"dltensor"
if ASCEND:
    runtime.aclInit(None)


def current_device():
    device = ctypes.c_int(-1)
    (runtime.aclrtGetDevice if ASCEND else runtime.xpu_current_device)(ctypes.byref(device))
    return device.value


def set_device(device):
    assert (runtime.aclrtSetCurrentContext(pointer(1000 + device)) if ASCEND else runtime.xpu_set_device(device)) == 0


def on_device(device, function, *arguments):
    before = current_device()
    set_device(device)
    result = function(*arguments)
    set_device(max(before, 0) % 64)
    return result


def synchronize(device=0, stream=None):
    wait = runtime.aclrtSynchronizeStream if ASCEND else runtime.xpu_wait
    assert on_device(device, wait, pointer(streams.get(device, 0) if stream is None else stream)) == 0
    while freed:
        where, address = freed.pop()
        on_device(where, runtime.aclrtFree if ASCEND else runtime.xpu_free, address)


def allocate(shape, dtype, device=0):
    """A NumPy array over device memory, which the stand-ins let the host see."""
    address, count = pointer(), max(int(np.prod(shape)) * np.dtype(dtype).itemsize, 1)
    assert (
        on_device(device, runtime.aclrtMalloc if ASCEND else runtime.xpu_malloc, ctypes.byref(address), size(count), 0)
        == 0
    )
    memory = (ctypes.c_char * count).from_address(address.value)
    weakref.finalize(memory, freed.append, (device, address))
    return np.ndarray(shape, dtype, memory)


class Described(ctypes.Structure):
    _fields_ = (
        *(("data", pointer), ("device", ctypes.c_int32 * 2), ("ndim", ctypes.c_int32), ("dtype", ctypes.c_uint8 * 4)),
        *((name, pointer) for name in ("shape", "strides", "offset", "context", "deleter")),
    )


class Tensor:
    kind = 12 if ASCEND else 14

    def __init__(self, array, device=0):
        self.array, self.device, self.exported = array, device, []

    def __getitem__(self, index):
        return Tensor(self.array[index], self.device)

    def __dlpack__(self):
        array = self.array
        code = 4 if array.dtype.name == "bfloat16" else "iuf".index(array.dtype.kind)
        sizes = [np.array(array.shape, np.int64), np.array(array.strides, np.int64) // array.itemsize]
        dtype = code, 8 * array.itemsize, 1, 0
        described = Described(
            array.ctypes.data, (self.kind, self.device), array.ndim, dtype, *(s.ctypes.data for s in sizes)
        )
        self.exported.append((sizes, described))
        return new_capsule(ctypes.addressof(described), CAPSULE_NAME, None)

    def numpy(self):
        synchronize(self.device)
        return self.array.copy()


def put(array, device=0):
    tensor = Tensor(allocate(array.shape, array.dtype, device), device)
    tensor.array[...] = array
    return tensor


class Adapter(framework.Adapter):
    always_writable = True  # Its capsules are of the older kind.

    def empty(self, like, shape, dtype, stream):
        return Tensor(allocate(shape, dtype, like.device), like.device)


oploader._frameworks.ADAPTERS[__name__] = Adapter()


def expected_norm(x, weight):
    x = x.astype(np.float64)
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * weight.astype(np.float64)


def check_norm(ops, device=0):
    x, weight = np.random.default_rng(0).normal(size=(2, 3, 300)).astype("f4")
    got = ops.rms_norm(put(x, device), put(weight[0], device)).numpy()
    np.testing.assert_allclose(got, expected_norm(x, weight[0]), rtol=1e-5)
