"""Gets a package's custom ops running on whatever device is here.

>>> ops = oploader.load("llm")
>>> y = ops.rms_norm(x, weight)
"""

# Start-up time is a feature: this file imports only what a first call needs, and the rest comes on first use.
import os
import sys
from _weakref import ref

from . import _core
from ._core import (
    ArgumentError,
    CompileError,
    DeviceError,
    Error,
    ManifestError,
    NotAvailableError,
    Op,
    Support,
    UnknownOpError,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from ._tasks import PathLike, devices, inspect, stats, verify, warm

__version__: str = _core.version
__all__ = [
    "ArgumentError",
    "CompileError",
    "DeviceError",
    "Error",
    "ManifestError",
    "NotAvailableError",
    "Op",
    "OpSet",
    "Support",
    "UnknownOpError",
    "configure",
    "devices",
    "freeze",
    "inspect",
    "load",
    "stats",
    "verify",
    "warm",
]


# By serial number, as text: torch's tracer passes only constants to a function that it does not read.
_sources: "dict[str, ref[_Source]]" = {}
_serials = map(str, range(sys.maxsize))


class _Source:
    """An open manifest. Its pickle says how to open it again."""

    def __init__(self, location: bytes, text: str | None = None) -> None:
        """`location` is what load() takes or, for a manifest's text, its folder."""
        self.handle = _open(location) if text is None else _core.load_text(text, location)
        self.name = _core.set_name(self.handle)
        self.arguments = _core.set_source(self.handle) if text is None else location, text
        serial, forget = next(_serials), _sources.pop
        self.serial, _sources[serial] = serial, ref(self, lambda _: forget(serial))

    def __reduce__(self) -> "tuple[Any, ...]":
        return _Source, self.arguments


def _open(location: bytes) -> object:
    try:
        return _core.load(location)
    except ManifestError:
        # Reading the entry points takes longer than all the rest, so it is left until a name is not found.
        if b"/" in location:
            raise
        from ._packages import register_op_sets

        if not register_op_sets(os.fsdecode(location)):
            raise
    return _core.load(location)


def _find_op(source: _Source, name: str) -> Op:
    try:
        return _core.find_op(source, name)
    except NotAvailableError as error:
        raise UnknownOpError(*error.args) from None


def _is_traced() -> bool:
    return "torch._dynamo" in sys.modules and _dynamo_is_reading()


def _dynamo_is_reading() -> bool:
    compiler = getattr(sys.modules["torch"], "compiler", None)
    return compiler is not None and hasattr(compiler, "is_dynamo_compiling") and compiler.is_dynamo_compiling()


def _traced(source: _Source, name: str) -> "Any":
    from ._tracing import traced_call

    return lambda *args, **kwargs: traced_call(source.serial, name, args, kwargs)


def _call(op: Op, /, *args: "Any", **kwargs: "Any") -> "Any":
    return (_traced(op._source, op.__name__) if _is_traced() else op)(*args, **kwargs)


_core.show_call_as(_call)


class OpSet:
    """A manifest's ops, as attributes or by `ops["name"]`. Each is checked when first used."""

    def __init__(self, source: _Source) -> None:
        self._source = source

    def __getitem__(self, name: str) -> Op:
        op: Op = (_traced if _is_traced() else _find_op)(self._source, name)
        return op

    def __getattr__(self, name: str) -> Op:
        if name == "_source" or name.startswith("__"):
            raise AttributeError(name)
        op = self[name]
        if not _is_traced():
            self.__dict__[name] = op
        return op

    def __iter__(self) -> "Iterator[str]":
        return iter(_core.op_names(self._source.handle))

    def __dir__(self) -> list[str]:
        return [*self, "preload"]

    def __repr__(self) -> str:
        return f"<oploader op set {self._source.name}: {', '.join(self)}>"

    def __reduce__(self) -> "tuple[Any, ...]":
        return OpSet, (self._source,)

    def preload(self, *records: "PathLike") -> "dict[str, Any]":
        """Builds and loads, in parallel and for the current devices, every variant that the records name."""
        from ._tasks import run

        return run("preload", self, {"records": records})


def load(source: "PathLike | Mapping[str, Any]") -> OpSet:
    """Opens an op set: an installed one's name, a manifest's path or folder, or a manifest as a dict."""
    if isinstance(source, str):
        return OpSet(_Source(os.fsencode(source)))
    if isinstance(source, os.PathLike):
        # A path is never taken for an installed op set's name.
        path = os.fsencode(source)
        return OpSet(_Source(path if path.startswith(b"~") else os.path.join(b".", path)))
    if hasattr(source, "joinpath"):  # importlib.resources gives these for a package in a zip file
        return OpSet(_Source(os.fsencode(str(source))))
    from ._tasks import to_json

    return OpSet(_Source(os.getcwdb(), to_json(source, ManifestError)))


def configure(**settings: "PathLike | int | list[PathLike] | None") -> None:
    """Overrides environment variables: `cache_dir=` is OPLOADER_CACHE_DIR. None takes an override away."""
    for name, value in settings.items():
        items = [] if value is None else value if isinstance(value, list) else [value]
        texts = [os.fsencode(str(item) if isinstance(item, int) else item) for item in items]
        if name.endswith("_path") and not isinstance(value, str) and any(b":" in text for text in texts):
            raise ArgumentError(f"{name}: a colon separates its folders, so none can have one; name it through a link")
        _core.configure(name, b":".join(texts))


def freeze() -> None:
    """From here on, a call that would compile raises NotAvailableError."""
    configure(jit="off")


def _package_path() -> str:
    """Where wheels may have put compilers and bundles."""
    folders = [os.path.dirname(__path__[0]), *(folder for folder in map(str, sys.path) if folder.endswith("-packages"))]
    return os.environ.get("OPLOADER_PACKAGE_PATH") or ":".join(dict.fromkeys(folders))


if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "torch":
            return __import__("oploader.torch").torch
        if name not in __all__:
            raise AttributeError(f"module 'oploader' has no attribute {name!r}")
        from . import _tasks

        return getattr(_tasks, name)

    def __dir__():
        return __all__


configure(package_path=_package_path())
