"""Gets a package's custom ops running on whatever device is here.

>>> ops = oploader.load("llm")
>>> y = ops.rms_norm(x, weight)
"""

# Start-up time is a feature: this file imports only what a first call needs, and the rest comes on first use.
import os
import sys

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


class OpSet:
    """A manifest's ops, as attributes or by `ops["name"]`. Each is checked when first used."""

    def __init__(self, handle: object) -> None:
        self._handle = handle

    def __getitem__(self, name: str) -> Op:
        try:
            return _core.find_op(self._handle, name)
        except NotAvailableError as error:
            raise UnknownOpError(*error.args) from None

    def __getattr__(self, name: str) -> Op:
        if name == "_handle":
            raise AttributeError(name)
        op = self.__dict__[name] = self[name]
        return op

    def __iter__(self) -> "Iterator[str]":
        return iter(_core.op_names(self._handle))

    def __dir__(self) -> list[str]:
        return [*self, "preload"]

    def __repr__(self) -> str:
        return f"<oploader op set {_core.set_name(self._handle)}: {', '.join(self)}>"

    def preload(self, *records: "PathLike") -> "dict[str, Any]":
        """Builds and loads, in parallel and for the current devices, every variant that the records name."""
        from ._tasks import run

        return run("preload", self, {"records": records})


def load(source: "PathLike | Mapping[str, Any]") -> OpSet:
    """Opens an op set: an installed one's name, a manifest's path or folder, or a manifest as a dict."""
    if isinstance(source, str | os.PathLike):
        try:
            return OpSet(_core.load(os.fsencode(source if isinstance(source, str) else os.path.abspath(source))))
        except ManifestError:
            # Reading the entry points takes longer than all the rest, so it is left until a name is not found.
            from ._packages import register_op_sets

            if not isinstance(source, str) or not register_op_sets(source):
                raise
        return OpSet(_core.load(os.fsencode(source)))
    from ._tasks import to_json

    return OpSet(_core.load_text(to_json(source, ManifestError)))


def configure(**settings: "PathLike | int | list[PathLike] | None") -> None:
    """Overrides environment variables: `cache_dir=` is OPLOADER_CACHE_DIR. None takes an override away."""
    for name, value in settings.items():
        items = [] if value is None else value if isinstance(value, list) else [value]
        _core.configure(name, b":".join(os.fsencode(str(item) if isinstance(item, int) else item) for item in items))


def freeze() -> None:
    """From here on, a call that would compile raises NotAvailableError."""
    configure(jit="off")


def _package_path() -> str:
    """Where wheels may have put compilers and bundles."""
    folders = [os.path.dirname(__path__[0]), *(folder for folder in map(str, sys.path) if folder.endswith("-packages"))]
    return os.environ.get("OPLOADER_PACKAGE_PATH") or ":".join(dict.fromkeys(folders))


if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'oploader' has no attribute {name!r}")
        from . import _tasks

        return getattr(_tasks, name)

    def __dir__():
        return __all__


configure(package_path=_package_path())
