"""Measures oploader beside its peers. Usage: run.py [NAME...] [--seed N] [--chart FILE]. docs/speed.md has the figures."""

import argparse
import importlib
import logging
import os
import random
import sys
import tempfile

MEASURES = {
    "call": ("calls", "cpu"),
    "torch": ("calls", "in_torch"),
    "c": ("calls", "from_c"),
    "start": ("starts", "run"),
    "hit": ("starts", "hits"),
    "crowd": ("starts", "crowd"),
    "bandwidth": ("ops", "cpu_bandwidth"),
    "ops": ("ops", "cpu"),
    "attention": ("ops", "cpu_attention"),
    "model": ("model", "run"),
    "large": ("starts", "large_inputs"),
    "command": ("starts", "commands"),
    "scale": ("scale", "run"),
    "compile": ("compiles", "run"),
    "gpu-launch": ("calls", "gpu"),
    "gpu-ops": ("ops", "gpu"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(MEASURES))
    parser.add_argument("--seed", type=int, default=0, help="draws the sizes that nothing was tuned on")
    parser.add_argument("--chart", metavar="FILE", help="draws the headline ratios there")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # Paddle and Dynamo would log into the tables.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(OPLOADER_CACHE_DIR=f"{scratch}/cache", TVM_FFI_CACHE_DIR=f"{scratch}/tvm")
        os.environ.update(
            TORCH_EXTENSIONS_DIR=f"{scratch}/torch", PATH=f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
        )
        for name in arguments.names or MEASURES:
            module, function = MEASURES[name]
            print(f"\n## {name}\n", flush=True)
            getattr(importlib.import_module(module), function)(random.Random(arguments.seed))
    if arguments.chart:
        importlib.import_module("chart").draw(arguments.chart)


if __name__ == "__main__":
    main()
