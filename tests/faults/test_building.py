"""What decides whether code is compiled again, and what a compile can and cannot see."""

import os
import shutil
import signal
import sys

import numpy as np
import pytest
from helpers import (
    CALL_SCALE_ADD,
    VALUE,
    artifacts,
    finish,
    lacking,
    make_op,
    manifest,
    one_impl,
    value,
    wait_until,
    wrapper,
    write_op,
)

import oploader


def test_compile_then_cache_then_bundle(sandbox):
    sandbox.copy_scale_add()
    assert [sandbox.origin(), sandbox.origin()] == ["compiled", "cache"]
    assert sandbox.origin(PATH="") == sandbox.origin(OPLOADER_JIT="off") == "cache"
    sandbox.cli("warm", "ops", "--bundle", "ops/bundle")
    stats = sandbox.stats(PATH="", OPLOADER_JIT="off")
    assert (stats["compiles"], stats["cache_hits"], stats["bundle_hits"], stats["stderr"]) == (0, 0, 1, "")
    assert not list(sandbox.temporary.iterdir())


def test_import_and_load_touch_nothing(sandbox):
    sandbox.python("""
        import os, sys, oploader
        oploader.load("llm").rms_norm
        assert len(os.listdir("/proc/self/task")) == 1 and "liboploader_" not in open("/proc/self/maps").read()
        assert not {"numpy", "torch", "json", "importlib.metadata"} & set(sys.modules)
    """)
    assert not sandbox.cache.exists()


def test_a_cpu_call_opens_one_plugin_and_a_hit_runs_no_program(sandbox, strace):
    sandbox.copy_scale_add()
    sandbox.origin()
    program = CALL_SCALE_ADD + "assert 'liboploader_cuda' not in open('/proc/self/maps').read()"
    sandbox.run([*strace, "-f", "--trace=execve", sys.executable, "-c", program])
    assert (sandbox / "trace").read_text().count("execve(") == 1


def test_an_edit_that_keeps_size_and_time_rebuilds_and_is_named(sandbox):
    write_op(sandbox, "#include <outer.h>", {"include_dirs": ["include"]})
    sandbox.write("ops/include/outer.h", '#include "../deep/floor.h"')
    header = sandbox.write("ops/deep/floor.h", "#define VALUE 1")
    assert value(sandbox) == 1
    before = header.stat()
    header.write_text("#define VALUE 2")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    result = sandbox.python(VALUE, OPLOADER_LOG="info")
    assert result.stdout == "2\n"
    assert "changed since: deep/floor.h" in result.stderr


@pytest.mark.parametrize(
    ("change", "named"),
    [({"defines": {"VALUE": 2}}, "the define VALUE ('1', now '2')"), ({"flags": ["-O1"]}, "the flags ('', now '-O1')")],
)
def test_a_changed_define_or_flag_is_named(sandbox, change, named):
    write_op(sandbox, "", defines={"VALUE": 1})
    value(sandbox)
    write_op(sandbox, "", **{"defines": {"VALUE": 1}, **change})
    assert (
        named
        in sandbox.python(
            VALUE.replace(".op(out)\nprint(out[0])", ".op.explain(out)").replace("oploader.load", "print(oploader.load")
            + ")"
        ).stdout
    )
    assert named in sandbox.cli("inspect", "ops").stdout
    assert sandbox.origin(VALUE) == "compiled"


def test_another_compiler_gets_its_own_entry(sandbox):
    sandbox.copy_scale_add()
    clang = shutil.which("clang++") or lacking("clang++")
    sandbox.origin()
    stats = sandbox.stats(OPLOADER_CXX=clang, OPLOADER_LOG="info")
    assert stats["compiles"] == 1
    assert "the compiler changed" in stats["stderr"]
    assert sandbox.origin() == sandbox.origin(CXX=f"{clang}") == "cache"
    assert sandbox.origin(CXX="env c++") == "compiled"


def test_touching_and_moving_everything_does_not_rebuild(sandbox):
    write_op(sandbox, '#include "../../common/v.h"')
    sandbox.write("common/v.h", "#define VALUE 3")
    assert value(sandbox) == 3
    for name in ("ops", "common", "cache"):
        shutil.copytree(sandbox / name, sandbox / "moved" / name, copy_function=shutil.copy)
        shutil.rmtree(sandbox / name)
    assert sandbox.origin(VALUE.replace("'ops'", "'moved/ops'"), OPLOADER_CACHE_DIR=sandbox / "moved/cache") == "cache"


@pytest.mark.parametrize(
    "source",
    [
        '#define NAME "v.h"\n#include NAME',
        '#if __has_include("v.h")\n# /* c */ include \\\n "v.h"\n#else\n#define VALUE 0\n#endif',
    ],
)
def test_includes_that_are_hard_to_see(sandbox, source):
    write_op(sandbox, source)
    for number in (1, 2):
        sandbox.write("ops/src/v.h", f"#define VALUE {number}")
        assert value(sandbox) == number


def test_two_identical_headers_stay_two(sandbox):
    write_op(sandbox, 'enum { first = __COUNTER__,\n#include "a/h.h"\n#include "b/h.h"\nVALUE };')
    sandbox.write("ops/src/a/h.h", '#pragma once\n#include "name.h"')
    sandbox.write("ops/src/b/h.h", '#pragma once\n#include "name.h"')
    for name in "ab":
        sandbox.write(f"ops/src/{name}/name.h", f"{name},")
    assert value(sandbox) == 3


def test_nothing_outside_the_snapshot_is_seen(sandbox):
    header = sandbox.write("v.h", "#define VALUE 5")
    write_op(sandbox, '#include "v.h"')
    assert "v.h: No such file" in sandbox.error(VALUE, CPATH=sandbox.folder, CPLUS_INCLUDE_PATH=sandbox.folder)
    write_op(sandbox, f'#include "{header}"')
    assert "by its absolute path" in sandbox.error(VALUE)
    write_op(sandbox, "#include NAME", defines={"NAME": f'"{header}"'})
    assert f"it includes {header}, which the cache's key does not cover" in sandbox.error(VALUE)


@pytest.mark.parametrize(
    "flag",
    [
        "-I/usr",
        "-isystem/usr",
        "-include/dev/null",
        "@options",
        "-Wp,-I/usr",
        "-march=native",
        "-mamx-tile",
        "-fopenmp",
    ],
)
def test_unsafe_flags_are_refused(flag):
    with pytest.raises(oploader.ManifestError, match=f"flags: .*'{flag}'"):
        make_op("void f() {}", [], [], flags=[flag])()


def test_flags_stay_text(sandbox):
    write_op(sandbox, "", flags=['-DVALUE=sizeof("$(touch hacked); `id`")'])
    assert value(sandbox) == len("$(touch hacked); `id`") + 1


def test_fast_math_leaves_the_process_alone():
    make_op("void f() {}", [], [], flags=["-ffast-math"])()
    assert np.float32(1e-38) / np.float32(100) > 0


def test_variants_keep_their_own_symbols():
    code = 'template <class T> long& count() { static long n; return n; }\nextern "C" void index(long* out) { *out = count<int>() += STEP; }'
    op = make_op(
        code, ["step: i32"], ["out"], ["out: i64[]"], entry="index", constants={"S": "step"}, defines={"STEP": "S"}
    )
    assert [op(1), op(10), op(1), op(10)] == [1, 10, 2, 20]


def test_loading_again_sees_an_edit_and_keeps_no_descriptors(sandbox):
    out, descriptors = np.zeros(1, np.int64), set()
    for number in range(900, 905):
        write_op(sandbox, f"#define VALUE {number}")
        oploader.load(sandbox / "ops").op(out)
        descriptors.add(len(os.listdir("/proc/self/fd")))
        assert out[0] == number
    assert len(descriptors) == 1


def test_a_compile_error_has_the_users_file_and_line_and_is_remembered(sandbox):
    write_op(sandbox, '#include "../../up/bad.h"\n#define VALUE 1')
    sandbox.write("up/bad.h", "\n\nint x = nonsense;\n")
    op, before = oploader.load(sandbox / "ops").op, oploader.stats()["compile_failures"]
    for _ in range(2):
        with pytest.raises(
            oploader.CompileError, match=f"(?s){sandbox / 'ops/src/k.cpp'}:1.*bad.h:3:9: error: .*nonsense"
        ):
            op(np.zeros(1, np.int64))
    assert oploader.stats()["compile_failures"] == before + 1


def test_an_undefined_function_or_entry_is_a_compile_error():
    with pytest.raises(oploader.CompileError, match=r"undefined reference to `g\(\)'"):
        make_op("void g(); void f() { g(); }", [], [])()
    with pytest.raises(oploader.CompileError, match=r"the manifest's entry:1.*error"):
        make_op("void g() {}", [], [])()


def test_a_missing_compiler(sandbox):
    sandbox.copy_scale_add()
    message = sandbox.error(PATH="")
    assert message.startswith("NotAvailableError: scale_add: scale_add<f32> is not available for cpu:")
    for part in (f"bundle  {sandbox / 'ops/bundle'}  no such folder", "JIT     no C++ compiler", "oploader warm"):
        assert part in message
    assert "OPLOADER_CXX is 'nope', which is not a program" in sandbox.error(OPLOADER_CXX="nope")


def test_an_optional_impl_is_passed_over(sandbox):
    impls = [one_impl(f"void f(long* out) {{ *out = {n}; }}", [], ["out"], optional=n == 1)["impls"][0] for n in (1, 2)]
    sandbox.write("ops/manifest.json", manifest({"args": ["mut out: i64[1]"], "impls": impls[1:]}))
    sandbox.cli("warm", "ops")
    sandbox.write("ops/manifest.json", manifest({"args": ["mut out: i64[1]"], "impls": impls}))
    assert [value(sandbox, PATH=""), value(sandbox)] == [2, 1]


def test_freezing(sandbox):
    sandbox.copy_scale_add()
    sandbox.python(f"""
        exec({CALL_SCALE_ADD!r})
        import pytest
        oploader.freeze()
        op, wide = oploader.load("ops").scale_add, array.array("d", [1])
        assert "JIT     off (jit=off)" in op.supports(wide, wide).reason
        with pytest.raises(oploader.NotAvailableError, match="scale_add<f64> is not available"):
            op(wide, wide, 1, wide)
        op(x, x, 1, out)
        oploader.warm("ops")
        op(wide, wide, 1, wide)
    """)


def test_settings(sandbox):
    sandbox.copy_scale_add()
    sandbox.origin("import oploader; oploader.configure(cache_dir='chosen')" + CALL_SCALE_ADD)
    sandbox.origin(OPLOADER_CACHE_DIR="", XDG_CACHE_HOME=sandbox / "xdg", OPLOADER_BUNDLE_PATH="::")
    assert [len(artifacts(sandbox / name)) for name in ("chosen", "xdg/oploader", "cache")] == [1, 1, 0]
    assert "OPLOADER_JIT: 'of' is not understood; did you mean 'off'?" in sandbox.error(OPLOADER_JIT="of")
    for setting, message in (
        ({"cache_dri": "x"}, "did you mean 'cache_dir'"),
        ({"cache_max_size": "big"}, "not a size"),
        ({"num_threads": "many"}, "not a number"),
    ):
        with pytest.raises(oploader.ArgumentError, match=message):
            oploader.configure(**setting)


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def hanging_compiler(sandbox):
    return wrapper(
        sandbox, f"echo $$ > {sandbox / 'pid.new'}; mv {sandbox / 'pid.new'} {sandbox / 'pid'}; exec sleep 1000"
    )


@pytest.mark.parametrize("ending", ["timeout", "interrupt", "kill"])
def test_a_hanging_compiler_leaves_nothing_behind(sandbox, ending):
    sandbox.copy_scale_add()
    process = sandbox.start_python(
        CALL_SCALE_ADD,
        OPLOADER_CXX=hanging_compiler(sandbox),
        OPLOADER_COMPILE_TIMEOUT=2 if ending == "timeout" else None,
    )
    wait_until((sandbox / "pid").exists)
    if ending == "timeout":
        assert "did not finish scale_add<f32>" in finish(process, 1).stderr
    else:
        number = signal.SIGINT if ending == "interrupt" else signal.SIGKILL
        process.send_signal(number)
        assert ("KeyboardInterrupt" in finish(process, -number).stderr) == (ending == "interrupt")
    wait_until(lambda: not is_running((sandbox / "pid").read_text().strip()) and not list(sandbox.temporary.iterdir()))


def test_a_crashing_compiler(sandbox):
    sandbox.copy_scale_add()
    message = sandbox.error(OPLOADER_CXX=wrapper(sandbox, "echo last words; kill -SEGV $$"))
    for part in ("CompileError", "killed by signal 11", "last words", "bin/wrapper -march="):
        assert part in message


def test_compiling_with_sigchld_ignored(sandbox):
    sandbox.copy_scale_add()
    assert sandbox.origin("import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)" + CALL_SCALE_ADD) == "compiled"


def test_other_threads_and_a_forked_child_go_on_during_a_compile(sandbox):
    sandbox.copy_scale_add()
    compiler = wrapper(
        sandbox,
        f'if mkdir {sandbox / "started"}; then while [ ! -e {sandbox / "go"} ]; do sleep 0.01; done; fi; exec c++ "$@"',
    )
    sandbox.python(f"""
        exec({CALL_SCALE_ADD!r})
        import os, threading, time
        op, wide = oploader.load("ops").scale_add, array.array("d", [1])
        op(x, x, 1, out)
        oploader.configure(cxx={str(compiler)!r})
        thread = threading.Thread(target=op, args=(wide, wide, 1, wide))
        thread.start()
        while not os.path.exists("started"):
            op(x, x, 1, out)
        if (child := os.fork()) == 0:
            op(x, x, 1, out)
            open("go", "w").close()
            op(wide, wide, 2, wide)
            os._exit(int(wide[0]))
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
        thread.join()
        assert wide[0] == 2
    """)
