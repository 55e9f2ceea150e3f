"""Makes ops into torch's own, for torch.compile, torch.export and torch.ops.

>>> oploader.torch.register(ops)
>>> torch.ops.llm.rms_norm(x, weight)
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any, NoReturn

import torch

from . import ArgumentError, NotAvailableError, Op, OpSet, __version__, _core, _tasks
from ._frameworks import dtype_name
from ._shapes import Description, Solution

__all__ = ["register"]

OLDEST_TORCH = "2.5"


class _Raiser:
    """Raises an error when asked for its class. torch_dispatcher.cpp says why."""

    def __init__(self, error: BaseException) -> None:
        self.errors = [error]

    @property  # type: ignore[misc]
    def __class__(self) -> NoReturn:  # type: ignore[override]
        raise self.errors.pop()  # Its traceback has this frame, and a cycle would keep the call's tensors alive.


class _Kernel:
    """What torch's dispatcher runs for an overload: in C++ from torch 2.10 on, and else this object."""

    def __init__(self, library: Any, overload: str, types: list[str], op: Op, returns: bool) -> None:
        self.op, self.returns = op, returns
        self.index = _core.add_torch_kernel(library.ns, overload, types, op, _Raiser)
        if self.index is None:
            library.impl(overload, self, "CompositeExplicitAutograd")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outputs = self.op(*args, **kwargs)
        return outputs if self.returns else None

    def run_code_of(self, ops: OpSet) -> None:
        self.op = ops[self.op.__name__]
        if self.index is not None:
            _core.set_torch_kernel(self.index, self.op)


class _Registration:
    """Lasts as long as its library. `ops` is the latest op set to be registered with these sources."""

    def __init__(self, ops: OpSet, library: Any) -> None:
        self.ops, self.library = ops, library
        self.kernels: list[_Kernel] = []

    def follow(self, ops: OpSet) -> None:
        if ops._source is not self.ops._source:
            self.ops = ops
            for kernel in self.kernels:
                kernel.run_code_of(ops)


_registered: dict[str, _Registration] = {}  # by namespace


def register(ops: OpSet, name: str | None = None) -> Any:
    """Makes each op `torch.ops.<name>.<op>`, and returns that namespace. `name` is the op set's unless given.

    An op with outputs also gets the overloads `.out`, which takes them all by keyword, and `.into`, which takes them
    by position. Both return nothing. Registering a new load of the same sources makes the ops run its code, which
    another compiler may have built.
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
    _registered[name].follow(ops)
    return getattr(torch.ops, name)


def _namespace(ops: OpSet) -> str:
    return ops._source.name.replace("-", "_")


def _digest(ops: OpSet) -> str:
    return str(_tasks.run("digest", ops)["digest"])


def _is_registered_as(ops: OpSet, name: str) -> bool:
    known = _registered[name].ops
    return known._source is ops._source or _digest(known) == _digest(ops)


def _define(ops: OpSet, name: str) -> None:
    from . import _inductor  # It needs a torch that is not too old.

    described = _tasks.run("describe", ops)["ops"]
    if taken := [op["name"] for op in described if hasattr(getattr(torch.ops, name), op["name"])]:
        raise ArgumentError(f"torch.ops.{name}.{taken[0]} is taken; pass name= to choose another namespace")
    library = torch.library.Library(name, "FRAGMENT")
    # Inductor must not choose other strides than the program's own, which the op was seen to take.
    strides = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)
    registration = _Registration(ops, library)
    tag = hashlib.sha256(json.dumps([__version__, name, described]).encode()).hexdigest()[:16]
    for op in described:
        has_outputs = any(argument["output"] for argument in op["arguments"])
        for suffix in ("", ".out", ".into") if has_outputs else ("",):
            overload, parameters = op["name"] + suffix, _parameters(op, suffix)
            library.define(overload + _schema(op, parameters, suffix), tags=(torch.Tag.pt2_compliant_tag, strides))
            types = [parameter.partition(" ")[0] for parameter in parameters]
            registration.kernels.append(_Kernel(library, overload, types, ops[op["name"]], returns=not suffix))
            torch.library.register_fake(f"{name}::{overload}", _fake(op, bool(suffix), tag), lib=library)
            if _writes(op, bool(suffix)):
                _inductor.write_misplaced_views_by_copy(f"{name}::{overload}", library)
    _registered[name] = registration


def _parameters(op: Description, suffix: str) -> list[str]:
    arguments = [argument for argument in op["arguments"] if suffix or not argument["output"]]
    # Nothing can have a default in front of something that must be passed by position.
    needed = [
        i for i, argument in enumerate(arguments) if argument["required"] or (argument["output"] and suffix == ".into")
    ]
    return [
        _parameter(argument, i, with_default=i > max(needed, default=-1) and not argument["output"])
        for i, argument in enumerate(arguments)
    ]


def _schema(op: Description, parameters: list[str], suffix: str) -> str:
    inputs = sum(not argument["output"] for argument in op["arguments"])
    if suffix == ".out":
        parameters = [*parameters[:inputs], "*", *parameters[inputs:]]
    returned = [] if suffix else ["Tensor"] * (len(op["arguments"]) - inputs)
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


def _writes(op: Description, given_outputs: bool) -> bool:
    return given_outputs or any(argument["written"] and not argument["output"] for argument in op["arguments"])


def _fake(op: Description, given_outputs: bool, tag: str) -> Callable[..., Any]:
    from . import _inductor

    names = [argument["name"] for argument in op["arguments"]]

    def fake(*args: Any, **kwargs: Any) -> Any:
        # Every compile of a graph with the op comes by here first.
        _inductor.key_caches_by(tag)
        if _writes(op, given_outputs):
            _inductor.keep_offsets_of_views()
        arguments = dict(zip(names, args, strict=False)) | kwargs
        tensors = {name: value for name, value in arguments.items() if isinstance(value, torch.Tensor)}
        for name, tensor in tensors.items():
            if tensor.requires_grad and torch.is_grad_enabled():
                raise ArgumentError(
                    f"{op['name']}: {name} requires grad, and ops have no gradients; "
                    "call under torch.no_grad() or torch.inference_mode(), or detach it"
                )
        if given_outputs:
            return None
        given = [_plain(arguments.get(name)) for name in names]
        device = next((tensor.device for tensor in tensors.values()), "cpu")
        outputs = [
            torch.empty(shape, dtype=getattr(torch, dtype), device=device)
            for shape, dtype in Solution(op, given, {"min": torch.sym_min, "max": torch.sym_max}).outputs()
        ]
        return tuple(outputs) if len(outputs) > 1 else outputs[0] if outputs else None

    return fake


def _plain(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return list(value.shape), dtype_name(value.dtype)
    return dtype_name(value) if isinstance(value, torch.dtype) else value


def _register_for_tracing(ops: OpSet, op: str) -> tuple[str, tuple[str, ...], tuple[Any, ...]]:
    """Returns the op's namespace, its arguments' names, and its inputs' defaults, with ... for none."""
    name = next((name for name, known in _registered.items() if known.ops._source is ops._source), _namespace(ops))
    try:
        register(ops, name)
    except ArgumentError:
        name = f"{name}_{_digest(ops)[:8]}"
        register(ops, name)
    (described,) = _tasks.run("describe", ops, {"ops": [op]})["ops"]
    arguments = described["arguments"]
    defaults = tuple(
        ... if a["required"] else None if a["form"] == "dtype" else a["default"] for a in arguments if not a["output"]
    )
    return name, tuple(argument["name"] for argument in arguments), defaults
