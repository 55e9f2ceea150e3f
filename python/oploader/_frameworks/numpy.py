import importlib
import sys
from typing import Any

import numpy

from .._core import ArgumentError
from . import Adapter, Shape

C_API = (sys.modules.get("numpy._core._multiarray_umath") or sys.modules["numpy.core._multiarray_umath"])._ARRAY_API

_dtypes: dict[str, Any] = {}


class Own(Adapter):
    def empty(self, like: Any, shape: Shape, dtype: str, stream: Any) -> Any:
        return numpy.empty(shape, dtype_named(dtype))


def dtype_named(name: str) -> Any:
    if name not in _dtypes:
        try:
            extra = name.startswith(("bfloat", "float8"))
            _dtypes[name] = numpy.dtype(getattr(importlib.import_module("ml_dtypes"), name) if extra else name)
        except ImportError:
            raise ArgumentError(f"NumPy has no {name}; `pip install ml_dtypes` adds it") from None
    return _dtypes[name]
