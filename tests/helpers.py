import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

import oploader

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("OPLOADER_TEST_BUILD", ROOT / "_build/main"))
PACKAGE = Path(oploader.__file__).parent
SCALE_ADD = ROOT / "examples/scale_add"
DOUBLES = BUILD / "tests/doubles"
KERNELS = ROOT / "tests/kernels"

# Calls scale_add, checks the result, and leaves the statistics in `stats`.
CALL_SCALE_ADD = """
import array, oploader
x, out = array.array("f", [1, 2, 3]), array.array("f", [0, 0, 0])
oploader.load("ops").scale_add(x, x, 2.0, out)
assert list(out) == [3, 6, 9], out
"""


# Prints what the op of write_op() gives.
VALUE = "import array, oploader\nout = array.array('q', [0])\noploader.load('ops').op(out)\nprint(out[0])"
RETURNS_VALUE = "void f(long* out) { *out = VALUE; }"


def manifest(op, name="test", **top):
    return {"schema": 1, "name": name, "ops": {"op": op}, **top}


def one_impl(code, args, params, outputs=(), op=None, **impl):
    """An op with one impl, whose entry is `f` unless said."""
    impl = {"backend": "cpu", "entry": "f", "params": params, **({"code": code} if code else {}), **impl}
    return {"args": args, "outputs": list(outputs), "impls": [impl], **(op or {})}


def make_op(*args, **keys):
    return oploader.load(manifest(one_impl(*args, **keys))).op


def write_op(sandbox, source, top=None, folder="ops", **impl):
    """An op set whose op gives the VALUE that `source` defines."""
    sandbox.write(f"{folder}/src/k.cpp", source + "\n" + RETURNS_VALUE)
    op = one_impl(None, ["mut out: i64[1]"], ["out"], source="src/k.cpp", **impl)
    sandbox.write(f"{folder}/manifest.json", manifest(op, **(top or {})))


def value(sandbox, **variables):
    return int(sandbox.python(VALUE, **variables).stdout)


def let_stamps_settle():
    """A file's stamp is trusted only once the clock has moved on."""
    time.sleep(0.05)


def lacking(what):
    """Skips, but where every tool is expected, fails."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"needs {what}")


def need_compiler(target, kind="kernel"):
    (plugin,) = [p for p in oploader.inspect(targets=target)["plugins"] if p["name"] == target.partition(":")[0]]
    (toolchain,) = [t for t in plugin["toolchains"] if t["kind"] == kind]
    if not toolchain["path"]:
        lacking(f"a compiler ({toolchain['error']})")
    return toolchain["path"]


class Sandbox:
    """A folder with its own cache and temporary folder, in which real processes run."""

    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "cache"
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.environment = {**os.environ, "OPLOADER_CACHE_DIR": str(self.cache), "TMPDIR": str(self.temporary)}

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, content, mode=0o644):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(content) if isinstance(content, str) else json.dumps(content, default=str))
        path.chmod(mode)
        return path

    def link(self, name, target):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(target)
        return path

    def copy_scale_add(self, name="ops"):
        return shutil.copytree(SCALE_ADD, self.folder / name)

    def start(self, command, **variables):
        merged = {**self.environment, **variables}
        environment = {name: str(value) for name, value in merged.items() if value is not None}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(list(map(str, command)), cwd=self.folder, env=environment, **pipes)

    def run(self, command, status=0, **variables):
        return finish(self.start(command, **variables), status)

    def start_python(self, code, **variables):
        return self.start([sys.executable, "-c", textwrap.dedent(code)], **variables)

    def python(self, code, status=0, **variables):
        return finish(self.start_python(code, **variables), status)

    def stats(self, code=CALL_SCALE_ADD, **variables):
        """oploader.stats() after the code, and as "stderr" what it wrote there."""
        result = self.python(textwrap.dedent(code) + "\nimport json; print(json.dumps(oploader.stats()))", **variables)
        return {**json.loads(result.stdout.splitlines()[-1]), "stderr": result.stderr}

    def origin(self, code=CALL_SCALE_ADD, **variables):
        (loaded,) = self.stats(code, **variables)["loaded"]
        return loaded["origin"]

    def error(self, code=CALL_SCALE_ADD, **variables):
        """The uncaught exception, from its class's name on."""
        return self.python(code, status=1, **variables).stderr.rpartition("\noploader.")[2]

    def cli(self, *words, status=0, **variables):
        return self.run([PACKAGE / "bin/oploader", *words], status, **variables)

    def report(self, *words, status=0, **variables):
        return json.loads(self.cli(*words, "--json", status=status, **variables).stdout)


def finish(process, status=0, timeout=300):
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert process.returncode == status, f"{process.args}\n{stdout}\n{stderr}"
    return subprocess.CompletedProcess(process.args, status, stdout, stderr)


def artifacts(folder):
    return sorted(Path(folder).rglob("*.opl"))


def code_of(artifact):
    _, _, header, _, rest = artifact.read_bytes().split(b"\n", 4)
    sizes = json.loads(header)
    return rest[sizes["source_dependencies"] + sizes.get("system_dependencies", 0) :]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def wrapper(sandbox, script):
    """A compiler that runs the script to compile or link, and leaves it to c++ to say what it is."""
    return sandbox.write("bin/wrapper", f'#!/bin/sh\n[ "$1" = "-###" ] && exec c++ "$@"\n{script}\n', 0o755)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
