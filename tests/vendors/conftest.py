"""Everything in this folder runs against test doubles of the vendors' SDKs."""

import json
import textwrap

import pytest
from doubles import sdks
from helpers import PACKAGE, ROOT

PRELUDE = """
import os, threading, numpy as np, oploader, device
from device import *
from framework import attempt
ops = oploader.load("llm")
"""


class Machine:
    def __init__(self, sandbox, backend, version):
        self.sandbox, self.backend, self.root = sandbox, backend, sandbox / "sdk"
        if backend == "ascend":
            variables = sdks.install_cann(self.root, version)
            self.runtime, self.target, devices = self.root / "lib64/libacl_rt.so", "ascend:ascend910b", "Ascend910B3"
        else:
            variables = sdks.install_xpu(self.root, version)
            self.runtime = self.root / "xre/so/libxpurt.so"
            self.target, devices = ("xpu:xpu3", "300") if version == 5 else ("xpu:xpu2", "2")
        variables.update(DOUBLE_DEVICES=f"{devices} {devices}", DOUBLE_LOG=sandbox / "log", DOUBLE_RUNTIME=self.runtime)
        sandbox.environment.update(variables, PYTHONPATH=f"{ROOT / 'tests/doubles'}:{PACKAGE.parent}")

    def run(self, code, **variables):
        self.sandbox.write("log", "")
        return self.sandbox.python(PRELUDE + textwrap.dedent(code), **variables).stdout

    def origin(self, **variables):
        printed = self.run("check_norm(ops); import json; print(json.dumps(oploader.stats()['loaded']))", **variables)
        return json.loads(printed)[0]["origin"]

    def events(self, kind):
        lines = [line.split() for line in (self.sandbox / "log").read_text().splitlines()]
        rows = [words if len(words) % 2 == 0 else [kind, "", *words[1:]] for words in lines if words[0] == kind]
        return [dict(zip(words[::2], words[1::2], strict=True)) for words in rows]

    def problem(self, **variables):
        """What inspect says of the backend's devices and compilers."""
        (plugin,) = [p for p in self.sandbox.report("inspect", **variables)["plugins"] if p["name"] == self.backend]
        return "\n".join(filter(None, [plugin["no_devices"], *(t["error"] for t in plugin["toolchains"])]))


@pytest.fixture(params=[("ascend", "8.5"), ("ascend", "9.1"), ("xpu", 4), ("xpu", 5)], ids=lambda p: f"{p[0]}{p[1]}")
def machine(request, sandbox):
    return Machine(sandbox, *request.param)


@pytest.fixture(params=["ascend", "xpu"])
def newest(request, sandbox):
    return Machine(sandbox, request.param, "9.1" if request.param == "ascend" else 5)


@pytest.fixture
def ascend(request, sandbox):
    return Machine(sandbox, "ascend", getattr(request, "param", "9.1"))


@pytest.fixture
def xpu(request, sandbox):
    return Machine(sandbox, "xpu", getattr(request, "param", 5))
