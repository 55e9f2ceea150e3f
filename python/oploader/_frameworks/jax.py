import importlib
from typing import Any

from .. import _core
from .._core import ArgumentError
from . import Adapter, Shape


class Own(Adapter):
    """JAX's arrays never change, so an output is the plugin's memory until it has been written."""

    def __init__(self) -> None:
        self.from_dlpack = importlib.import_module("jax.dlpack").from_dlpack
        self.tracer = importlib.import_module("jax.core").Tracer

    def export(self, tensor: Any, stream: Any) -> object:
        if isinstance(tensor, self.tracer):
            raise ArgumentError("it is being traced; call the op outside jit")
        if tensor.is_deleted():
            raise ArgumentError("it has been deleted, or donated to a jitted function")
        return super().export(tensor, stream)

    def empty(self, like: Any, shape: Shape, dtype: str, stream: Any) -> Any:
        return _core.Memory(shape, dtype, *like.__dlpack_device__())

    def adopt(self, memory: _core.Memory) -> Any:
        return self.from_dlpack(memory)
