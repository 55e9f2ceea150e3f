import contextlib
import sys
from typing import Any

from . import Adapter, Place, Shape, capsule, stream_handle
from .numpy import dtype_named

NO_SYNC = -1


class Own(Adapter):
    always_writable = True

    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def export(self, tensor: Any, stream: Any) -> object:
        return capsule(tensor, NO_SYNC)

    def locate(self, tensors: dict[str, Any], device: int) -> Place:
        return self.cupy.cuda.get_current_stream(device).ptr, None

    def empty(self, like: Any, shape: Shape, dtype: str, stream: Any) -> Any:
        on_stream = contextlib.nullcontext() if stream is None else self.cupy.cuda.ExternalStream(stream_handle(stream))
        with like.device, on_stream:
            return self.cupy.empty(shape, dtype_named(dtype))
