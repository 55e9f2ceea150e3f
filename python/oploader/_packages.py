"""Op sets that installed packages register under the entry point group oploader.op_sets."""

import os
from importlib import metadata, util

from . import _core


def registered_op_sets(only: list[str]) -> str:
    """The setting op_sets, with those of `only` that are registered. Finding one imports the packages above it."""
    items = [item for item in os.environ.get("OPLOADER_OP_SETS", "").split(":") if item]
    for entry in metadata.entry_points(group="oploader.op_sets"):
        if entry.name not in only:
            continue
        spec = util.find_spec(entry.module)
        if spec is None or not spec.submodule_search_locations:
            raise _core.ManifestError(f"the op set {entry.name} is registered as {entry.value}, which is not a package")
        items.append(f"{entry.name}={next(iter(spec.submodule_search_locations))}")
    return ":".join(items)


def register_op_sets(name: str) -> bool:
    """Tells the library of the op set of this name, if a package has one."""
    setting = registered_op_sets([name])
    _core.configure("op_sets", os.fsencode(setting))
    return f":{name}=" in f":{setting}"
