"""Makes ops into torch's own, for torch.compile, torch.export and torch.ops.

>>> oploader.torch.register(ops)
>>> torch.ops.llm.rms_norm(x, weight)
"""

import json
from collections.abc import Callable
from typing import Any

import torch

from . import ArgumentError, NotAvailableError, OpSet, _tasks
from ._frameworks import dtype_name
from ._shapes import Binding, Description

__all__ = ["register"]

OLDEST_TORCH = "2.5"


class _Registration:
    """Lasts as long as its library. `ops` is the latest op set to be registered with these sources."""

    def __init__(self, ops: OpSet, library: Any) -> None:
        self.ops, self.library = ops, library


_registered: dict[str, _Registration] = {}  # by namespace


def register(ops: OpSet, name: str | None = None) -> Any:
    """Makes each op `torch.ops.<name>.<op>`, and returns that namespace. `name` is the op set's unless given.

    An op with outputs also gets the overload `.out`, which takes them all by keyword and returns nothing. Registering
    a new load of the same sources makes the ops run its code, which another compiler may have built.
    """
    if torch.__version__ < OLDEST_TORCH:
        raise NotAvailableError(
            f"torch {torch.__version__} is too old to register ops; upgrade to {OLDEST_TORCH} or later"
        )
    name = _namespace(ops) if name is None else name
    if not name.isidentifier() or not name.isascii():
        raise ArgumentError(f"name: {name!r} is not a name of letters, digits and underscores")
    if name not in _registered:
        _define(ops, name)
    elif not _is_registered_as(ops, name):
        raise ArgumentError(f"torch.ops.{name} is already another op set, or this one before an edit; pass name=")
    _registered[name].ops = ops
    return getattr(torch.ops, name)


def _namespace(ops: OpSet) -> str:
    return ops._source.name.replace("-", "_")


def _digest(ops: OpSet) -> str:
    return str(_tasks.run("digest", ops)["digest"])


def _is_registered_as(ops: OpSet, name: str) -> bool:
    known = _registered[name].ops
    return known._source is ops._source or _digest(known) == _digest(ops)


def _define(ops: OpSet, name: str) -> None:
    described = _tasks.run("describe", ops)["ops"]
    if taken := [op["name"] for op in described if hasattr(getattr(torch.ops, name), op["name"])]:
        raise ArgumentError(f"torch.ops.{name}.{taken[0]} is taken; pass name= to choose another namespace")
    library = torch.library.Library(name, "FRAGMENT")
    # Inductor must not choose other strides than the program's own, which the op was seen to take.
    strides = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)
    registration = _Registration(ops, library)
    for op in described:
        call = _calling(registration, op["name"])
        overloads: dict[str, Callable[..., Any]] = {op["name"]: call}
        if any(argument["output"] for argument in op["arguments"]):
            overloads[f"{op['name']}.out"] = _returning_nothing(call)
        for overload, kernel in overloads.items():
            given_outputs = overload != op["name"]
            library.define(overload + _schema(op, given_outputs), tags=(torch.Tag.pt2_compliant_tag, strides))
            library.impl(overload, kernel, "CompositeExplicitAutograd")
            torch.library.register_fake(f"{name}::{overload}", _fake(op, given_outputs), lib=library)
    _registered[name] = registration


def _calling(registration: _Registration, name: str) -> Callable[..., Any]:
    ops, op = registration.ops, registration.ops[name]

    def kernel(*args: Any, **kwargs: Any) -> Any:
        nonlocal ops, op
        if registration.ops is not ops:
            ops, op = registration.ops, registration.ops[name]
        return op(*args, **kwargs)

    return kernel


def _returning_nothing(call: Callable[..., Any]) -> Callable[..., None]:
    def kernel(*args: Any, **kwargs: Any) -> None:
        call(*args, **kwargs)

    return kernel


def _schema(op: Description, given_outputs: bool) -> str:
    inputs = [argument for argument in op["arguments"] if not argument["output"]]
    outputs = [argument for argument in op["arguments"] if argument["output"]]
    last_required = max((i for i, argument in enumerate(inputs) if argument["required"]), default=-1)
    parameters = [_parameter(argument, i, i > last_required) for i, argument in enumerate(inputs)]
    if given_outputs:
        parameters += ["*", *(_parameter(argument, len(inputs) + i, False) for i, argument in enumerate(outputs))]
    returned = [] if given_outputs else ["Tensor"] * len(outputs)
    return f"({', '.join(parameters)}) -> {returned[0] if len(returned) == 1 else '(' + ', '.join(returned) + ')'}"


def _parameter(argument: Description, position: int, with_default: bool) -> str:
    form, default = argument["form"], argument["default"]
    kind = {"integer": "SymInt", "bool": "bool", "real": "float", "choice": "str", "dtype": "ScalarType"}.get(form)
    kind = kind or (f"Tensor(a{position}!)" if argument["written"] else "Tensor")
    # A schema cannot spell every dtype, so None stands for the default one.
    if argument["optional"] or (form == "dtype" and not argument["required"]):
        kind, default = f"{kind}?", None
    spelt = json.dumps(default) if isinstance(default, str) else repr(default)
    return f"{kind} {argument['name']}" + (f"={spelt}" if with_default else "")


def _fake(op: Description, given_outputs: bool) -> Callable[..., Any]:
    def fake(*args: Any, **kwargs: Any) -> Any:
        arguments = {argument["name"]: value for argument, value in zip(op["arguments"], args, strict=False)} | kwargs
        tensors = {name: value for name, value in arguments.items() if isinstance(value, torch.Tensor)}
        for name, tensor in tensors.items():
            if tensor.requires_grad and torch.is_grad_enabled():
                raise ArgumentError(
                    f"{op['name']}: {name} requires grad, and ops have no gradients; "
                    "call under torch.no_grad() or torch.inference_mode(), or detach it"
                )
            arguments[name] = list(tensor.shape), dtype_name(tensor.dtype)
        if given_outputs:
            return None
        plain = {name: dtype_name(v) if isinstance(v, torch.dtype) else v for name, v in arguments.items()}
        device = next((tensor.device for tensor in tensors.values()), "cpu")
        outputs = [
            torch.empty(shape, dtype=getattr(torch, dtype), device=device)
            for shape, dtype in Binding(op, plain, {"min": torch.sym_min, "max": torch.sym_max}).outputs()
        ]
        return tuple(outputs) if len(outputs) > 1 else outputs[0] if outputs else None

    return fake


def _register_for_tracing(ops: OpSet, op: str) -> tuple[str, tuple[str, ...], int]:
    """Returns the op's namespace, its arguments' names, and how many of those are inputs."""
    name = next((name for name, known in _registered.items() if known.ops._source is ops._source), _namespace(ops))
    try:
        register(ops, name)
    except ArgumentError:
        name = f"{name}_{_digest(ops)[:8]}"
        register(ops, name)
    (described,) = _tasks.run("describe", ops, {"ops": [op]})["ops"]
    arguments = described["arguments"]
    return name, tuple(argument["name"] for argument in arguments), sum(not a["output"] for a in arguments)
