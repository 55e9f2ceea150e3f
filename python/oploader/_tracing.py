"""Lets torch's tracers record a plain `ops.name(...)`, by turning it into the registered op.

Dynamo reads this code as it does a model's. It runs a function that is marked as constant instead of reading it.
"""

import sys
from typing import Any, cast

from . import ArgumentError, OpSet, _Source, _sources


def _register(serial: str, op: str) -> tuple[str, tuple[str, ...], tuple[Any, ...]]:
    from .torch import _register_for_tracing

    return _register_for_tracing(OpSet(cast(_Source, _sources[serial]())), op)


# What torch.compiler.assume_constant_result does, without importing torch.
vars(_register)["_dynamo_marked_constant"] = True


def traced_call(serial: str, op: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    namespace, names, defaults = _register(serial, op)
    inputs = len(defaults)
    registered = getattr(getattr(sys.modules["torch"].ops, namespace), op)
    given = {name: value for name, value in [*zip(names[inputs:], args[inputs:]), *kwargs.items()] if value is not None}  # noqa: B905
    outputs = [given[name] for name in names[inputs:] if name in given]
    if "stream" in given or "backend" in given or 0 < len(outputs) < len(names) - inputs or len(args) > len(names):
        raise ArgumentError(f"{op}: in compiled code, pass all of its outputs or none, and no stream or backend")
    keywords = {**{name: value for name, value in kwargs.items() if name in names[:inputs]}, **given}
    if not outputs:
        return registered.default(*args[:inputs], **keywords)
    # By position, since Dynamo takes a keyword named `out` for torch's own, which must be contiguous.
    rest = [keywords.pop(names[i], defaults[i]) for i in range(len(args), inputs)]
    if any(value is ... for value in rest) or len(keywords) != len(outputs):
        raise ArgumentError(f"{op}: an argument is missing, unknown or given twice; it takes {', '.join(names)}")
    registered.into(*args[:inputs], *rest, *outputs)
    return outputs[0] if len(outputs) == 1 else tuple(outputs)
