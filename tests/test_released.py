"""What a release wrote, and programs that were built for it, keep working."""

import shutil

import pytest
from helpers import CALL_SCALE_ADD, PACKAGE, ROOT, artifacts

import oploader

FORMATS = ROOT / "tests/formats"
HEADERS = FORMATS / "headers-0.1.0"


@pytest.fixture
def samples(sandbox):
    if oploader.devices()[0]["target"] == "cpu:armv8-a":
        pytest.skip("the samples' code is for x86-64")

    def copy(name, to="ops"):
        shutil.copytree(FORMATS / name, sandbox / to)
        for path in artifacts(sandbox / to):
            path.chmod(0o644)

    return copy


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_files_of_each_format_open(sandbox, samples, version):
    samples(version)
    sandbox.cli("bundle", "verify", "ops/bundle", "--opset", "ops")
    preload = "import oploader; assert oploader.load('ops').preload('ops/record')['loaded'] == 1" + CALL_SCALE_ADD
    assert sandbox.origin(preload) == sandbox.origin(preload, OPLOADER_JIT="off") == "bundle"
    assert "2 present" in sandbox.cli("warm", "ops", "--target", "cpu:x86-64", "--bundle", "ops/bundle").stdout
    sandbox.cli("bundle", "merge", "copy", "ops/bundle")
    assert [path.read_bytes() for path in artifacts(sandbox / "copy")] == [
        path.read_bytes() for path in artifacts(FORMATS / version / "bundle")
    ]
    shutil.rmtree(sandbox / "ops/bundle")
    cache = {"OPLOADER_CACHE_DIR": "ops/cache"}
    assert sandbox.origin(preload, OPLOADER_JIT="off", **cache) == sandbox.origin(preload, PATH="", **cache) == "cache"
    sandbox.cli("cache", "verify", **cache)
    if version == "v1":
        assert sandbox.origin(preload, **cache) == "compiled"
    sandbox.cli("cache", "clear", **cache)
    assert not [path for path in (sandbox / "ops/cache").rglob("*") if path.is_file()]


def test_a_released_bundle_serves_sources_of_every_shape(sandbox, samples):
    """With "..", a macro's include, a versioned folder and inline code; and then behind a link."""
    samples("v1-includes", "tree")
    sandbox.link("elsewhere/ops", "../tree/ops")
    for folder in ("tree/ops", "elsewhere/ops"):
        program = f"import oploader; ops = oploader.load('{folder}'); print(*(ops[name]()[0] for name in ops))"
        assert sandbox.python(program, OPLOADER_JIT="off").stdout == "1 2 3 4\n"
    (digest,) = sandbox.report("bundle", "list", "tree/ops/bundle")["sources"]["shapes"]
    sandbox.cli("warm", "tree/ops", "--bundle", "new")
    assert sandbox.report("bundle", "list", "new")["sources"]["shapes"] == [digest]


CALLER = r"""
#include <oploader/oploader.h>
#include <stdlib.h>
#include <sys/mman.h>

static int busy_calls;
static void busy(void* user, int is_busy) { busy_calls += is_busy; }

int main(int count, char** words) {
  /* Right in front of a page that cannot be read. */
  char* pages = mmap(NULL, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
  const size_t size = sizeof(OplCaller) + atoi(words[1]);
  OplCaller* caller = (OplCaller*)(pages + (1 << 16) - size);
  caller->size = size;
  caller->busy = busy;
  char* report = NULL;
  void* memory = NULL;
  if (opl_run_task("stats", NULL, NULL, caller, &report) || opl_allocate((OplDevice){1, 0}, 8, caller, &memory)) return 2;
  return busy_calls != 1;
}
"""


def build_program(sandbox, source):
    library = PACKAGE / "lib"
    sandbox.run(["cc", f"-I{HEADERS}", source, f"-L{library}", f"-Wl,-rpath,{library}", "-loploader", "-o", "program"])
    return sandbox / "program"


def test_a_program_that_was_built_with_the_released_header(sandbox):
    assert sandbox.run([build_program(sandbox, ROOT / "examples/c_engine/engine.c")]).stdout == "0.849 2.263\n"
    program = build_program(sandbox, sandbox.write("caller.c", CALLER))
    for extra_bytes, status in ((0, 0), (64, 0), (-8, 2)):
        sandbox.run([program, extra_bytes], status)


def test_a_plugin_that_was_built_with_the_released_header(sandbox):
    shutil.copytree(ROOT / "examples/plugin", sandbox / "plugin")
    sandbox.run(["cc", "-shared", "-fPIC", f"-I{HEADERS}", "plugin/acme.c", "-o", "plugin/liboploader_acme.so"])
    for _ in ("compiled", "cached"):
        report = sandbox.report("verify", "--plugin", "acme", OPLOADER_PLUGIN_PATH="plugin")
        assert {check["status"] for check in report["checks"]} == {"passed"}
