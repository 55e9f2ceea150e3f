"""The built-in op set's GPU impls, with their real geometry and params, as CPU impls that run through gpu_shim.h."""

import functools
import json
from pathlib import Path

from helpers import ROOT

import oploader


def three(value):
    sizes = value if isinstance(value, list) else [value]
    return sizes + ["1"] * (3 - len(sizes))


def on_cpu(impl, warp):
    steps = [
        {key: impl[key] for key in ("entry", "grid", "block", "params") if key in impl} | step
        for step in impl.get("steps", [{}])
    ]
    for step in steps:
        step["entry"] = f"shim::Launch<{step['entry']}>::run"
        step["params"] = three(step.pop("grid")) + three(step.pop("block")) + step["params"]
    return {
        **{key: value for key, value in impl.items() if key not in ("source", "grid", "block")},
        "backend": "cpu",
        "code": f'#include "gpu_shim.h"\n#include "{Path(impl["source"]).name}"',
        "defines": {**impl.get("defines", {}), "OPL_WARP_SIZE": warp},
        # A pack that is not aligned must crash here as it would on a GPU.
        "flags": ["-O1", "-fno-strict-aliasing", "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"],
        "steps": steps,
    }


@functools.cache
def load(warp):
    manifest = json.loads((ROOT / "manifests/llm.json").read_text().replace("device.warp", str(warp)))
    for op in manifest["ops"].values():
        op.pop("ranges", None)  # Nothing checks them before a GPU launch.
        op["impls"] = [on_cpu(impl, warp) for impl in op["impls"] if "cuda" in impl["backend"]]
    # Each launch sets them afresh.
    manifest["private_variables"] = [
        "threadIdx",
        "blockIdx",
        "blockDim",
        "gridDim",
        "fibers",
        "scheduler",
        "current",
        "body",
        "stacks",
    ]
    return oploader.load({**manifest, "include_dirs": [Path(__file__).parent, ROOT / "kernels/gpu"]})
