import contextlib
import sys
from types import SimpleNamespace
from typing import Any

from . import Adapter, Place, Shape, capsule, stream_handle
from .numpy import dtype_named

NO_SYNC = -1


class Own(Adapter):
    always_writable = True

    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]
        # By device and handle, for good: CuPy's async pool frees on the default stream what a dead object allocated.
        self.foreign_streams: dict[tuple[int, int], Any] = {}

    def export(self, tensor: Any, stream: Any) -> object:
        return capsule(tensor, NO_SYNC)

    def locate(self, tensors: dict[str, Any], device: int) -> Place:
        return self.cupy.cuda.get_current_stream(device).ptr, None

    def empty(self, like: Any, shape: Shape, dtype: str, stream: Any) -> Any:
        with like.device, contextlib.nullcontext() if stream is None else self._own_stream(stream, like.device.id):
            return self.cupy.empty(shape, dtype_named(dtype))

    def _own_stream(self, stream: Any, device: int) -> Any:
        cuda, handle = self.cupy.cuda, stream_handle(stream) or 0
        if (device, handle) not in self.foreign_streams:
            if isinstance(stream, cuda.Stream):
                return stream
            if hasattr(cuda.Stream, "from_external"):  # Since CuPy 14.
                made = cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle)))
            else:
                made = cuda.ExternalStream(handle, device)
            self.foreign_streams[device, handle] = made
        return self.foreign_streams[device, handle]
