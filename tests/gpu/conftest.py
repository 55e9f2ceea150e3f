"""Machines with a stand-in driver."""

import json
import textwrap

import pytest
from helpers import DOUBLES, KERNELS, PACKAGE, ROOT, need_compiler

PRELUDE = """
import ctypes, os, threading, numpy as np, oploader, framework
from framework import attempt
def tensor(*shape, device=0, dtype="f4"):
    return framework.Tensor(np.ones(shape, dtype), {kind}, device)
def driver():
    return ctypes.CDLL({library!r})
ops, tests, x = oploader.load("ops"), oploader.load({kernels!r}), tensor(3, 8)
"""


class Machine:
    """Runs programs on a machine with one vendor's stand-in driver."""

    def __init__(self, sandbox, vendor):
        self.sandbox, self.vendor, self.cuda = sandbox, vendor, vendor == "cuda"
        self.compiler = need_compiler("cuda:sm_80" if self.cuda else "rocm:gfx942")
        self.library = DOUBLES / ("cuda/libcuda.so.1" if self.cuda else "hip/libamdhip64.so.6")
        self.devices = "90 86" if self.cuda else "gfx942:sramecc+:xnack- gfx1100"
        sandbox.copy_scale_add()

    def variables(self, **more):
        own = {
            "LD_LIBRARY_PATH": self.library.parent,
            "DOUBLE_DEVICES": self.devices,
            "DOUBLE_LOG": self.sandbox / "log",
        }
        own.update(
            PYTHONPATH=f"{ROOT / 'tests/doubles'}:{PACKAGE.parent}", ROCM_PATH=None, HIP_PATH=None, CONDA_PREFIX=None
        )
        return {**own, "DOUBLE_PARAMS": "8 8 8 8 8 8" if "scale" in more.pop("uses", "") else "", **more}

    def run(self, code, **variables):
        self.sandbox.write("log", "")
        prelude = PRELUDE.format(kind=2 if self.cuda else 10, library=str(self.library), kernels=str(KERNELS))
        return self.sandbox.python(prelude + textwrap.dedent(code), **self.variables(**variables)).stdout

    def events(self, kind):
        lines = [line.split() for line in (self.sandbox / "log").read_text().splitlines()]
        return [dict(zip(words[::2], [*words[1::2], ""], strict=False)) for words in lines if words[0] == kind]

    def loaded(self, code="ops.scale_add(x, x)", **variables):
        (kernel,) = json.loads(
            self.run(f"{code}\nimport json; print(json.dumps(oploader.stats()['loaded']))", **variables)
        )
        return kernel["origin"], kernel["target"].partition(":")[2]

    def bundle(self, *targets):
        self.sandbox.cli(
            "warm", "ops", "--bundle", "ops/bundle", *(f"--target={self.vendor}:{target}" for target in targets)
        )


@pytest.fixture(params=["cuda", "rocm"])
def machine(request, sandbox):
    return Machine(sandbox, request.param)


@pytest.fixture
def cuda(sandbox):
    return Machine(sandbox, "cuda")


@pytest.fixture
def rocm(sandbox):
    return Machine(sandbox, "rocm")
