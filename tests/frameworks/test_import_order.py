"""oploader beside other libraries that carry a C++ runtime, OpenMP and spdlog of their own."""

import importlib.util

import pytest

CALL = """
import array
x = array.array("f", [3] * 400_000)
oploader.load("llm").rms_norm(x, array.array("f", [2] * len(x)), 0, x)
assert round(x[-1], 3) == 2
"""


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("name", ["torch", "paddle"])
def test_before_or_after_a_framework(sandbox, name, first):
    if not importlib.util.find_spec(name):
        pytest.skip("needs scripts/test --frameworks")
    parts = [
        f"import oploader\n{CALL}",
        f"import {name} as framework\nassert framework.ones([500, 500]).sum() == 250_000\n",
    ]
    both = "y = oploader.load('llm').moe_sum(framework.ones([900, 2, 512])); assert y.sum() == 900 * 1024"
    sandbox.python("".join(parts if first else parts[::-1]) + both)


def test_beside_another_spdlog(sandbox):
    code = """
        #include <spdlog/sinks/stdout_sinks.h>
        #include <spdlog/spdlog.h>
        extern "C" void start() { spdlog::stdout_logger_mt("oploader"); spdlog::set_pattern("theirs %v"); spdlog::set_level(spdlog::level::err); }
        extern "C" void say() { spdlog::get("oploader")->error("hello"); }
    """
    sandbox.run(["c++", "-shared", "-fPIC", "-DFMT_HEADER_ONLY", sandbox.write("other.cpp", code), "-o", "other.so"])
    program = f"import ctypes; other = ctypes.CDLL('./other.so', ctypes.RTLD_GLOBAL); other.start()\nimport oploader\n{CALL}other.say()"
    result = sandbox.python(program, OPLOADER_LOG="info")
    assert result.stdout == "theirs hello\n" and result.stderr.startswith("oploader info: compiling rms_norm")
