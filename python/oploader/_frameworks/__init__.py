"""What differs between tensor frameworks: exporting, streams and allocating. Each has a module here."""

import importlib
import numbers
import sys
from typing import Any

from .._core import ArgumentError, Memory

Shape = tuple[int, ...]
# A call's stream if the framework tells it, and the plugin if the device type does not.
Place = tuple[int | None, str | None]

# DLPack's device types.
CPU, CUDA, ROCM, EXTENSION, ONE_API = 1, 2, 10, 12, 14

MODULES = ("numpy", "torch", "paddle", "cupy", "jax")


class Adapter:
    """For any type with __dlpack__, and for plain buffers. `stream` is what the caller passed, or None."""

    # Whether tensors may be written although their capsule is too old to say so.
    always_writable = False

    def export(self, tensor: Any, stream: Any) -> object:
        device_type, _ = tensor.__dlpack_device__()
        handle = None if stream is None else stream_handle(stream)
        # The producer orders its work before that stream's. To CUDA's producers the default stream is 1, not 0.
        return capsule(tensor, None if device_type == CPU else (handle or 1) if device_type == CUDA else handle)

    def locate(self, tensors: dict[str, Any], device: int) -> Place:
        """For a call's tensors, by name, which are not on the CPU."""
        return 0, None

    def empty(self, like: Any, shape: Shape, dtype: str, stream: Any) -> Any:
        if hasattr(like, "__dlpack_device__") and like.__dlpack_device__()[0] != CPU:
            raise ArgumentError(f"oploader cannot allocate a {type(like).__name__}; pass the outputs")
        return adapter_for("numpy").empty(like, shape, dtype, stream)

    def scratch(self, like: Any, shape: Shape, dtype: str, stream: Any) -> Any:
        """A Memory makes the call wait for its stream, so it is only for frameworks with no known allocator."""
        if type(self) is Adapter and hasattr(like, "__dlpack_device__") and like.__dlpack_device__()[0] != CPU:
            return Memory(shape, dtype, *like.__dlpack_device__())
        return self.empty(like, shape, dtype, stream)


ADAPTERS: dict[str, Adapter] = {}


def adapter_for(package: str) -> Adapter:
    if package not in ADAPTERS:
        kind = importlib.import_module(f".{package}", __name__).Own if package in MODULES else Adapter
        ADAPTERS[package] = kind()
    return ADAPTERS[package]


def capsule(tensor: Any, stream: int | None) -> object:
    try:
        return tensor.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # The protocol's own way to tell a producer from before version 1.
        return tensor.__dlpack__(stream=stream)


def dtype_name(dtype: Any) -> str | None:
    """Of torch.float16, paddle.float16, numpy.float16 or numpy.dtype("f2")."""
    if isinstance(dtype, type):
        return dtype.__name__ if dtype.__module__ != "builtins" else None
    is_dtype = any(ancestor.__name__ in ("dtype", "DataType", "VarType") for ancestor in type(dtype).__mro__)
    return str(dtype).rpartition(".")[2] if is_dtype else None


def plain_number(value: Any) -> int | float | None:
    """Of a NumPy scalar and the like. Not of a tensor, whose value could only be had by waiting for its device."""
    if isinstance(value, numbers.Integral) or type(value).__name__ in ("bool", "bool_"):
        return int(value)
    return float(value) if isinstance(value, numbers.Real) else None


def stream_handle(stream: Any) -> int | None:
    if isinstance(stream, int):
        return stream
    stream = getattr(stream, "stream_base", stream)  # Paddle wraps its streams.
    if type(stream).__module__ == "torch":  # A plain torch.Stream
        return 0 if stream.device.type == "cpu" else stream_handle(device_stream(stream))
    kind = getattr(getattr(stream, "device", None), "type", "")  # torch's backends name the handle after themselves.
    for name in (f"{kind}_stream", "npu_stream", "xpu_stream", "cuda_stream", "raw_stream", "ptr"):
        if (handle := getattr(stream, name, None)) is not None:
            return int(handle)
    return int(stream.__cuda_stream__()[1]) if hasattr(stream, "__cuda_stream__") else None


def device_stream(stream: Any) -> Any:
    """The same stream in the class of torch's module for its device, which knows its handle."""
    kind = getattr(sys.modules["torch"], stream.device.type).Stream
    return kind(stream_id=stream.stream_id, device_index=stream.device_index, device_type=stream.device_type)


def plugin_for(kind: str) -> str:
    """Of a device type that a framework names. Vendors share DLPack's codes, so those would find another's plugin."""
    return {"npu": "ascend", "xpu": "sycl"}.get(kind, kind)  # torch's "xpu" is Intel's, not Kunlunxin's.


def require_stream_object(stream: Any, current: Any) -> Any:
    """Freed memory is reused in the order of the stream that it was allocated on, so allocating needs that stream."""
    if not isinstance(stream, int):
        return stream
    if stream == stream_handle(current):
        return current
    raise ArgumentError("stream: memory cannot be allocated on a bare handle here; pass the framework's stream object")
