"""The built-in op set's GPU impls, with their real geometry and params, as CPU impls that run through gpu_shim.h."""

import functools
import json
from pathlib import Path

from helpers import ROOT

import oploader

SHARED_BYTES = 48 << 10


def three(value):
    sizes = value if isinstance(value, list) else [value]
    return sizes + ["1"] * (3 - len(sizes))


def on_cpu(step, warp):
    """`step` has the keys that it inherits, too."""
    source = Path(step.pop("source")).name
    return {
        **{key: value for key, value in step.items() if key not in ("grid", "block")},
        "code": f'#include "gpu_shim.h"\n#include "{source}"',
        "entry": f"shim::Launch<{step['entry']}>::run",
        "params": three(step["grid"]) + three(step["block"]) + step["params"],
        "defines": {"OPL_WARP_SIZE": warp},
        # A pack that is not aligned must crash here as it would on a GPU.
        "flags": ["-O1", "-fno-strict-aliasing", "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"],
    }


@functools.cache
def load(warp):
    manifest = json.loads((ROOT / "manifests/llm.json").read_text().replace("device.warp", str(warp)))
    for op in manifest["ops"].values():
        op.pop("ranges", None)  # Nothing checks them before a GPU launch.
        op["impls"] = [{**on_cpu(impl, warp), "backend": "cpu"} for impl in op["impls"] if "cuda" in impl["backend"]]
    return oploader.load({**manifest, "include_dirs": [Path(__file__).parent, ROOT / "kernels/gpu"]})
