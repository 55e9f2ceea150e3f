import sys
from typing import Any

from .._core import ArgumentError
from . import Adapter, Place, Shape, plugin_for, require_stream_object, stream_handle

# torch_npu's formats in which elements lie where the strides say: NCHW, NHWC, ND, NCDHW and NCL.
PLAIN_NPU_FORMATS = (0, 1, 2, 30, 47)


class Own(Adapter):
    always_writable = True

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        self.dtypes = vars(self.torch)

    def export(self, tensor: Any, stream: Any) -> object:
        return self.torch.utils.dlpack.to_dlpack(tensor)  # Looked up each time, since torch_npu replaces it.

    def locate(self, tensors: dict[str, Any], device: int) -> Place:
        kind = next(iter(tensors.values())).device.type
        if kind == "cuda":
            return self.torch._C._cuda_getCurrentRawStream(device), "xpu" if "torch_xmlir" in sys.modules else None
        if kind == "npu":
            _refuse_private_formats(tensors)
        # Reading the handle also empties torch_npu's own queue, whose work must reach the stream before ours.
        current = getattr(getattr(self.torch, kind, None), "current_stream", None)
        return stream_handle(current(device)) if current else 0, plugin_for(kind)

    def empty(self, like: Any, shape: Shape, dtype: str, stream: Any) -> Any:
        if stream is None or like.is_cpu:
            return like.new_empty(shape, dtype=self.dtypes[dtype])
        module = getattr(self.torch, like.device.type)
        if like.device.type != "cuda":
            stream = require_stream_object(stream, module.current_stream(like.device))
        elif handle := stream_handle(stream):
            stream = module.ExternalStream(handle, like.device)
        else:
            stream = module.default_stream(like.device)
        with module.stream(stream):
            return like.new_empty(shape, dtype=self.dtypes[dtype])


def _refuse_private_formats(tensors: dict[str, Any]) -> None:
    for name, tensor in tensors.items():
        if (layout := sys.modules["torch_npu"].get_npu_format(tensor)) not in PLAIN_NPU_FORMATS:
            raise ArgumentError(
                f"{name} is in torch_npu's format {layout}, which its strides do not describe; "
                f"pass torch_npu.npu_format_cast({name}, 2)"
            )
