"""Lets torch.compile and torch.export trace a plain `ops.name(...)`, by turning it into the registered op.

Dynamo reads this code as it does a model's. It runs a function that is marked as constant instead of reading it.
"""

import sys
from typing import Any, cast

from . import ArgumentError, OpSet, _Source, _sources


def _register(serial: str, op: str) -> tuple[str, tuple[str, ...], int]:
    from .torch import _register_for_tracing

    return _register_for_tracing(OpSet(cast(_Source, _sources[serial]())), op)


# What torch.compiler.assume_constant_result does, without importing torch.
vars(_register)["_dynamo_marked_constant"] = True


def traced_call(serial: str, op: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    namespace, names, inputs = _register(serial, op)
    registered = getattr(getattr(sys.modules["torch"].ops, namespace), op)
    given = {name: value for name, value in [*zip(names[inputs:], args[inputs:]), *kwargs.items()] if value is not None}  # noqa: B905
    outputs = [given[name] for name in names[inputs:] if name in given]
    if "stream" in given or "backend" in given or 0 < len(outputs) < len(names) - inputs or len(args) > len(names):
        raise ArgumentError(f"{op}: in compiled code, pass all of its outputs or none, and no stream or backend")
    keywords = {**{name: value for name, value in kwargs.items() if name in names[:inputs]}, **given}
    if not outputs:
        return registered.default(*args[:inputs], **keywords)
    registered.out(*args[:inputs], **keywords)
    return outputs[0] if len(outputs) == 1 else tuple(outputs)
