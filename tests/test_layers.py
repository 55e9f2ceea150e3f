"""Folders include only those below them."""

import re

from helpers import ROOT

# Each folder of loader/ may use those before it.
HOST = [
    "oploader",
    "support",
    "manifest",
    "plugin",
    "variant",
    "store",
    "build",
    "worker",
    "resolve",
    "runtime",
    "call",
    "tasks",
    "verify",
    "api",
]
SHARED = {"oploader", "support"}
ALLOWED = {
    **{f"loader/{name}": set(HOST[:i]) for i, name in enumerate(HOST)},
    "loader/include": {"oploader"},
    **dict.fromkeys(("plugins/common", "cli"), SHARED),
    **{f"plugins/{name}": SHARED | {"common"} for name in ("cpu", "gpu", "ascend", "xpu")},
    **{f"plugins/{name}": SHARED | {"common", "gpu"} for name in ("cuda", "rocm")},
    "plugins/probes": set(),
    "python/src": {"oploader"},
    "kernels/common": set(),
    **{f"kernels/{name}": {"common"} for name in ("cpu", "gpu", "ascend", "xpu")},
}


def test_includes_run_one_way():
    suffixes = (".h", ".hpp", ".cpp", ".cu", ".asc", ".xpu")
    files = [
        path
        for top in ("loader", "plugins", "python", "cli", "kernels")
        for path in (ROOT / top).rglob("*")
        if path.suffix in suffixes
    ]
    assert len(files) > 200
    wrong = []
    for path in files:
        parts = path.relative_to(ROOT).parts
        folder = parts[0] if parts[0] == "cli" else "/".join(parts[:2])
        for used in re.findall(r'^#include "(?:\.\./)*(\w+)/', path.read_text(), re.M):
            if used not in ALLOWED[folder] | {parts[1]}:
                wrong.append(f"{path.relative_to(ROOT)} includes {used}/")
    assert wrong == []
