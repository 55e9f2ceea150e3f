"""Frameworks on a device, each a stand-in for the parts that oploader uses, on a stand-in driver."""

import pytest
from helpers import manifest, one_impl

CUPY = """
import contextlib, gc, sys, weakref
from types import SimpleNamespace as Bag
used = []
class BaseStream:
    def __init__(self, ptr, device=0): self.ptr = ptr
    def __enter__(self): used.append(weakref.ref(self))
    def __exit__(self, *_): pass
class Stream(BaseStream): pass
class Array:
    __module__, device = "cupy", type("Device", (contextlib.nullcontext,), {"id": 0})()
    def __init__(self, shape, dtype): self.tensor = tensor(*shape, dtype=dtype)
    def __dlpack__(self, stream, max_version):
        assert stream == -1
        return self.tensor.__dlpack__()
streams = Bag(get_current_stream=lambda device: Stream(257), Stream=Stream)
if os.environ["CUPY"] == "14":
    Stream.from_external = lambda other: Stream(other.__cuda_stream__()[1])
else:
    streams.ExternalStream = BaseStream
sys.modules["cupy"] = Bag(cuda=streams, empty=Array)
x, own = Array((3, 8), "f4"), Stream(259)
assert [type(ops.scale_add(x, x, stream=stream)) for stream in (None, 258, own)] == [Array] * 3
gc.collect()
# The async pool frees on the stream that it allocated on only while that object lives.
assert [stream().ptr for stream in used] == [258, 259] and used[1]() is own
"""


@pytest.mark.parametrize("release", [13, 14])
def test_cupy_allocates_on_a_stream_object_that_lasts(cuda, release):
    cuda.run(CUPY, CUPY=release)
    assert [event["stream"] for event in cuda.events("launch")] == ["257", "258", "259"]


# A DLPack table that says "CUDA" of every tensor, and "null" of every stream.
WRONG_TABLE = """
import sys, types
from types import SimpleNamespace as Bag
@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
def describe(tensor, to):
    tensor.capsule = framework.Tensor(tensor.array, SAYS).__dlpack__()
    return ctypes.memmove(to, framework.capsule_pointer(tensor.capsule, b"dltensor_versioned") + 32, 48) and 0
@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_void_p)
def null_stream(kind, device, to):
    return ctypes.memset(to, 0, 8) and 0
table = (ctypes.c_void_p * 7)(1, 0, 0, 0, 0, *(ctypes.cast(f, ctypes.c_void_p) for f in (describe, null_stream)))
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(("PyCapsule_New", ctypes.pythonapi))
NAME = b"dlpack_exchange_api"
class Tensor:
    __dlpack_c_exchange_api__ = new_capsule(ctypes.addressof(table), NAME, None)
    def __init__(self):
        self.array = np.ones((3, 8), "f4")
"""


def test_paddle_on_rocm_is_not_taken_for_cuda(rocm):
    rocm.run(
        WRONG_TABLE
        + """
SAYS = framework.CUDA
no, yes = (lambda *_: False), (lambda *_: True)
Tensor.place = Bag(is_xpu_place=no, is_custom_place=no, is_gpu_place=yes, gpu_device_id=lambda: 0)
Tensor.is_dense, Tensor.is_dist, Tensor._is_initialized, Tensor._bump_inplace_version = yes, no, yes, no
Tensor.dtype, Tensor.shape, Tensor.strides, Tensor.data_ptr = np.dtype("f4"), [3, 8], [8, 1], lambda self: self.array.ctypes.data
sys.modules["paddle"] = Bag(__version__="3.3.0", Tensor=Tensor, is_compiled_with_rocm=yes, device=Bag(current_stream=lambda name: Bag(cuda_stream=258)))
ops.scale_add(Tensor(), Tensor(), 1.0, Tensor())
"""
    )
    assert [event["stream"] for event in rocm.events("launch")] == ["258"]


def test_a_table_that_another_package_gave_torch_is_not_asked_for_the_stream(rocm):
    rocm.run(
        WRONG_TABLE
        + """
SAYS = framework.ROCM
Tensor.__module__, Tensor.__dlpack__, Tensor.device, Tensor.requires_grad = "torch", None, Bag(type="cuda"), False
sys.modules["torch"] = Bag(
    Tensor=Tensor,
    _C=Bag(_dispatch_keys=lambda tensor: "CUDA", _is_tracing=lambda: False, _cuda_getCurrentRawStream=lambda device: 258),
    autograd=Bag(profiler=Bag(_is_profiler_enabled=False), forward_ad=Bag(_current_level=-1)),
    utils=Bag(dlpack=Bag(to_dlpack=lambda tensor: framework.Tensor(tensor.array, SAYS).__dlpack__())),
)
ops.scale_add(Tensor(), Tensor(), 1.0, Tensor())
"""
    )
    assert [event["stream"] for event in rocm.events("launch")] == ["258"]


def test_scratch_for_a_framework_with_no_known_allocator(cuda):
    op = one_impl(
        "__global__ void f(float*, float*) {}",
        ["mut x: f32[r, n]"],
        ["x", "room"],
        backend="cuda",
        grid="1",
        scratch=["room: f32[n]"],
    )
    cuda.sandbox.write("ops/manifest.json", manifest(op))
    cuda.run("""
        class Other:
            def __dlpack_device__(self): return 2, 0
            def __dlpack__(self, stream, max_version): return x.__dlpack__()
        ops.op(Other(), stream=258)
    """)
    assert [line.split()[0] for line in (cuda.sandbox / "log").read_text().splitlines()][-2:] == [
        "launch",
        "synchronize",
    ]
