import os
import sys
from typing import Any

from .._core import ArgumentError
from . import (
    CPU,
    CUDA,
    EXTENSION,
    ONE_API,
    ROCM,
    Adapter,
    Place,
    Shape,
    dtype_name,
    plugin_for,
    require_stream_object,
    stream_handle,
)


class Own(Adapter):
    def __init__(self) -> None:
        self.paddle = sys.modules["paddle"]
        self.dtypes = vars(self.paddle)
        version = self.paddle.__version__
        if version.startswith(("1.", "2.")):
            raise ArgumentError(f"Paddle {version} is too old; oploader needs 3.0 or later")

    def describe(self, tensor: Any) -> tuple[int, int, int, str | None, list[int], list[int]]:
        """For where Paddle's DLPack does not reach: its XPU and custom devices, and releases before 3.3."""
        if not tensor.is_dense() or tensor.is_dist():
            raise ArgumentError("it is sparse or distributed; pass a dense, local tensor")
        place = tensor.place
        if place.is_xpu_place():
            device = ONE_API, place.xpu_device_id()
        elif place.is_custom_place():
            device = EXTENSION, place.custom_device_id()
        elif place.is_gpu_place():
            device = ROCM if self.paddle.is_compiled_with_rocm() else CUDA, place.gpu_device_id()
        else:
            device = CPU, 0
        address = tensor.data_ptr() if tensor._is_initialized() else 0
        return address or 0, *device, dtype_name(tensor.dtype), tensor.shape, tensor.strides

    def locate(self, tensors: dict[str, Any], device: int) -> Place:
        place = next(iter(tensors.values())).place
        custom = plugin_for(place.custom_device_type()) if place.is_custom_place() else None
        backend = "xpu" if place.is_xpu_place() else custom
        if self._has_no_streams(place):
            # Its kernels then run on the default stream, unless this variable has it make one.
            return None if "XPU_CDNN_CLUSTER_PARALLEL" in os.environ else 0, backend
        return stream_handle(self._current_stream(place)) or 0, backend

    def empty(self, like: Any, shape: Shape, dtype: str, stream: Any) -> Any:
        if dtype not in self.dtypes:
            raise ArgumentError(f"this release of Paddle has no {dtype}; choose another dtype, or upgrade")
        place = like.place
        if stream is None or place.is_cpu_place() or self._has_no_streams(place):
            return self.paddle._C_ops.empty(shape, self.dtypes[dtype], place)
        with self.paddle.device.stream_guard(require_stream_object(stream, self._current_stream(place))):
            return self.paddle._C_ops.empty(shape, self.dtypes[dtype], place)

    def _has_no_streams(self, place: Any) -> bool:
        return bool(place.is_xpu_place() and self.paddle.__version__.startswith(("3.0.", "3.1.")))

    def _current_stream(self, place: Any) -> Any:
        if place.is_custom_place():
            return self.paddle.device.current_stream(f"{place.custom_device_type()}:{place.custom_device_id()}")
        name = f"xpu:{place.xpu_device_id()}" if place.is_xpu_place() else f"gpu:{place.gpu_device_id()}"
        return self.paddle.device.current_stream(name)
