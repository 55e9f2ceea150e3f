"""What differs between tensor frameworks: allocating, streams and exporting."""

import contextlib
import importlib
import numbers
import sys
from typing import Any

from ._core import ArgumentError

Shape = tuple[int, ...]
CPU = 1
CUDA = 2
NO_SYNC = -1


class Adapter:
    """For any type with __dlpack__, and for plain buffers. New tensors on the CPU are NumPy's."""

    always_writable = False

    def export(self, tensor: Any, stream: Any) -> object:
        device_type, _ = tensor.__dlpack_device__()
        handle = stream if stream is None or isinstance(stream, int) else stream_handle(stream)
        # The producer orders its work before that stream's. To CUDA's producers the default stream is 1, not 0.
        return _capsule(tensor, None if device_type == CPU else (handle or 1) if device_type == CUDA else handle)

    def current_stream(self, device: int) -> int:
        return 0

    def empty(self, like: Any, shape: Shape, dtype: str, stream: int | None) -> Any:
        if hasattr(like, "__dlpack_device__") and like.__dlpack_device__()[0] != CPU:
            raise ArgumentError(f"oploader cannot allocate a {type(like).__name__}; pass the outputs")
        return NumPy().empty(like, shape, dtype, stream)


class NumPy(Adapter):
    def __init__(self) -> None:
        self.numpy = importlib.import_module("numpy")
        self.dtypes: dict[str, Any] = {}

    def empty(self, like: Any, shape: Shape, dtype: str, stream: int | None) -> Any:
        try:
            return self.numpy.empty(shape, self.dtypes[dtype])
        except KeyError:
            self.dtypes[dtype] = _numpy_dtype(dtype)
            return self.numpy.empty(shape, self.dtypes[dtype])


class Torch(Adapter):
    always_writable = True

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        self.dtypes = vars(self.torch)

    def export(self, tensor: Any, stream: Any) -> object:
        return self.torch.utils.dlpack.to_dlpack(tensor)

    def current_stream(self, device: int) -> int:
        handle: int = self.torch._C._cuda_getCurrentRawStream(device)
        return handle

    def empty(self, like: Any, shape: Shape, dtype: str, stream: int | None) -> Any:
        if stream is None or not like.is_cuda:
            return like.new_empty(shape, dtype=self.dtypes[dtype])
        # Freed memory is reused in the order of the stream that it was allocated on.
        cuda = self.torch.cuda
        with cuda.stream(cuda.ExternalStream(stream, like.device) if stream else cuda.default_stream(like.device)):
            return like.new_empty(shape, dtype=self.dtypes[dtype])


class CuPy(Adapter):
    always_writable = True

    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def export(self, tensor: Any, stream: Any) -> object:
        return _capsule(tensor, NO_SYNC)

    def current_stream(self, device: int) -> int:
        handle: int = self.cupy.cuda.get_current_stream(device).ptr
        return handle

    def empty(self, like: Any, shape: Shape, dtype: str, stream: int | None) -> Any:
        with like.device, contextlib.nullcontext() if stream is None else self.cupy.cuda.ExternalStream(stream):
            return self.cupy.empty(shape, _numpy_dtype(dtype))


ADAPTERS: dict[str, type[Adapter]] = {"numpy": NumPy, "torch": Torch, "cupy": CuPy}


def adapter_for(package: str) -> Adapter:
    return ADAPTERS.get(package, Adapter)()


def _capsule(tensor: Any, stream: int | None) -> object:
    try:
        return tensor.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # The protocol's own way to tell a producer from before version 1.
        return tensor.__dlpack__(stream=stream)


def _numpy_dtype(name: str) -> Any:
    numpy = importlib.import_module("numpy")
    if not name.startswith(("bfloat", "float8")):
        return numpy.dtype(name)
    try:
        return numpy.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    except ImportError:
        raise ArgumentError(f"NumPy has no {name}; `pip install ml_dtypes` adds it") from None


def dtype_name(dtype: Any) -> str | None:
    """Of torch.float16, numpy.float16 or numpy.dtype("f2")."""
    if isinstance(dtype, type):
        return dtype.__name__ if dtype.__module__ != "builtins" else None
    is_dtype = any(ancestor.__name__ == "dtype" for ancestor in type(dtype).__mro__)
    return str(dtype).rpartition(".")[2] if is_dtype else None


def plain_number(value: Any) -> int | float | None:
    """Of a NumPy scalar and the like. Not of a tensor, whose value could only be had by waiting for its device."""
    if isinstance(value, numbers.Integral) or type(value).__name__ in ("bool", "bool_"):
        return int(value)
    return float(value) if isinstance(value, numbers.Real) else None


def stream_handle(stream: Any) -> int | None:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    return next((int(getattr(stream, name)) for name in ("cuda_stream", "ptr") if hasattr(stream, name)), None)
