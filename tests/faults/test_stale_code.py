"""Whatever went into some code can change, and the old code must then stop serving."""

import os
import shutil
import sys

import numpy as np
import pytest
from helpers import (
    CALL_SCALE_ADD,
    PACKAGE,
    ROOT,
    VALUE,
    artifacts,
    contents,
    lacking,
    let_stamps_settle,
    manifest,
    one_impl,
    value,
    wrapper,
    write_op,
)

import oploader

COMPILERS = ["g++", "clang++"]
WHICH_COMPILER = "#ifdef __clang__\n#define VALUE 2\n#else\n#define VALUE 1\n#endif"


def with_system_folders(sandbox, compiler="g++"):
    shutil.which(compiler) or lacking(compiler)
    folders = " ".join(f"-isystem {sandbox / name} -L{sandbox / name}" for name in ("first", "second"))
    return {"OPLOADER_CXX": f"{compiler} {folders}"}


def settled_value(sandbox, **variables):
    """After a second start, which leaves memos for the next to trust."""
    first = value(sandbox, **variables)
    let_stamps_settle()
    stats = sandbox.stats(VALUE + f"\nassert out[0] == {first}", **variables)
    assert stats["compiles"] == 0
    return first


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_system_header_is_edited_shadowed_or_added(sandbox, compiler):
    variables = with_system_folders(sandbox, compiler)
    write_op(sandbox, "#include <lib/outer.h>\n#if __has_include(<late.h>)\n#undef VALUE\n#define VALUE 4\n#endif")
    sandbox.write("second/lib/outer.h", "#include <lib/inner.h>")
    header = sandbox.write("second/lib/inner.h", "#define VALUE 1")
    assert settled_value(sandbox, **variables) == 1
    before = header.stat()
    header.write_text("#define VALUE 2")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert f"will be rebuilt; changed: {header}" in sandbox.cli("inspect", "ops", **variables).stdout
    assert settled_value(sandbox, **variables) == 2
    sandbox.write("first/lib/inner.h", "#define VALUE 3")
    assert settled_value(sandbox, **variables) == 3
    late = sandbox.write("second/late.h", "")
    assert settled_value(sandbox, **variables) == 4
    late.unlink()
    header.touch()
    assert sandbox.origin(VALUE + "\nassert out[0] == 3", **variables) == "cache"


@pytest.mark.parametrize(("link", "inside"), [("first/library", ""), ("first/library/inner.h", "inner.h")])
def test_a_link_among_the_systems_headers_is_turned_elsewhere(sandbox, link, inside):
    write_op(sandbox, "#include <library/outer.h>")
    for folder in ["1", "2"] + ["first/library"] * bool(inside):
        sandbox.write(f"{folder}/outer.h", '#include "inner.h"')
    for number in (1, 2):
        sandbox.write(f"{number}/inner.h", f"#define VALUE {number}")
    for number in (1, 2):
        sandbox.link(link, sandbox / str(number) / inside)
        assert settled_value(sandbox, **with_system_folders(sandbox)) == number


@pytest.mark.parametrize("compiler", COMPILERS)
def test_an_archive_is_upgraded_or_shadowed(sandbox, compiler):
    variables = with_system_folders(sandbox, compiler)
    write_op(sandbox, "long version();\n#define VALUE version()", flags=["-lversion"])
    (sandbox / "first").mkdir()
    for number, folder in ((1, "second"), (2, "second"), (3, "first")):
        source = sandbox.write(f"{folder}/version.cpp", f"long version() {{ return {number}; }}")
        sandbox.run(["c++", "-c", "-fPIC", source])
        sandbox.run(["ar", "rcs", f"{folder}/libversion.a", "version.o"])
        assert settled_value(sandbox, **variables) == number


def test_a_part_of_the_compiler_is_replaced(sandbox):
    write_op(sandbox, "")
    real = sandbox.run(["g++", "-print-prog-name=cc1plus"]).stdout.strip()
    for number in (1, 2):
        sandbox.write("parts/cc1plus", f'#!/bin/sh\nexec {real} -DVALUE={number} "$@"\n', 0o755)
        assert settled_value(sandbox, OPLOADER_CXX=f"g++ -B{sandbox / 'parts'}/") == number


def test_a_header_that_changes_during_the_compile(sandbox):
    write_op(sandbox, "#include <v.h>")
    header = sandbox.write("system/v.h", "#define VALUE 1")
    upgrade = f"grep -q 1 {header} && echo '#define VALUE 2' > {header}"
    compiler = wrapper(sandbox, f'c++ -isystem {header.parent} "$@" || exit; {upgrade}; exit 0')
    assert settled_value(sandbox, OPLOADER_CXX=compiler) == 2


@pytest.mark.parametrize("bundle", ["new", "old"])
def test_warm_ships_what_the_system_has_now(sandbox, bundle):
    variables = with_system_folders(sandbox)
    write_op(sandbox, "#include <v.h>")
    sandbox.write("first/v.h", "#define VALUE 1")
    value(sandbox, **variables)
    sandbox.cli("warm", "ops", "--bundle", "old", **variables)
    sandbox.write("first/v.h", "#define VALUE 2")
    assert "1 built" in sandbox.cli("warm", "ops", "--bundle", bundle, **variables).stdout
    assert "1 present" in sandbox.cli("warm", "ops", "--bundle", bundle, **variables).stdout
    shutil.rmtree(sandbox / "first")
    assert value(sandbox, OPLOADER_BUNDLE_PATH=bundle, OPLOADER_CACHE_DIR="none", PATH="") == 2
    assert not any(str(sandbox.folder).encode() in data for data in contents(sandbox / bundle).values())


@pytest.mark.parametrize("kind", ["script", "program"])
def test_the_compiler_behind_a_wrapper_changes(sandbox, kind):
    write_op(sandbox, WHICH_COMPILER)
    real = sandbox / "real/cxx"
    if kind == "script":
        sandbox.write("bin/c++", f'#!/bin/sh\nexec "$(readlink {real})" "$@"\n', 0o755)
    else:
        code = f'#include <unistd.h>\nint main(int, char** words) {{ static char to[999]; readlink("{real}", to, 998); words[0] = to; execv(to, words); }}'
        sandbox.run(["c++", sandbox.write("bin/shim.cpp", code), "-o", "bin/c++"])
    path = f"{sandbox / 'bin'}:{os.environ['PATH']}"
    for number, compiler in enumerate(COMPILERS, 1):
        sandbox.link(real, shutil.which(compiler) or lacking(compiler))
        assert settled_value(sandbox, PATH=path) == number
        sandbox.cli("warm", "ops", "--bundle", "out", PATH=path)
        assert (value(sandbox, PATH="", OPLOADER_BUNDLE_PATH="out"), len(artifacts(sandbox / "out"))) == (number, 1)
        sandbox.cli("bundle", "verify", "out")


def test_a_wrapper_is_asked_once_a_process_and_never_for_a_bundle(sandbox):
    sandbox.copy_scale_add()
    asked = sandbox / "asked"
    compiler = sandbox.write("cxx", f'#!/bin/sh\necho >> {asked}\nexec c++ "$@"\n', 0o755)
    both = CALL_SCALE_ADD + CALL_SCALE_ADD.replace('"f"', '"d"')
    sandbox.stats(both, OPLOADER_CXX=compiler)
    asked.unlink()
    assert (sandbox.stats(both, OPLOADER_CXX=compiler)["cache_hits"], asked.read_text()) == (2, "\n")
    sandbox.cli("warm", "ops", "--bundle", "ops/bundle")
    assert (sandbox.stats(both, OPLOADER_CXX=compiler)["bundle_hits"], asked.read_text()) == (2, "\n")


def test_a_frozen_process_prefers_this_compilers_entry(sandbox):
    write_op(sandbox, WHICH_COMPILER)
    assert [value(sandbox, OPLOADER_CXX=compiler) for compiler in COMPILERS] == [1, 2]
    assert [value(sandbox, OPLOADER_CXX=compiler, OPLOADER_JIT="off") for compiler in COMPILERS * 2] == [1, 2, 1, 2]
    assert value(sandbox, OPLOADER_CXX="env g++", OPLOADER_JIT="off") in (1, 2)


def test_a_new_load_sees_a_new_compiler_and_a_rebuilt_binary(sandbox):
    write_op(sandbox, WHICH_COMPILER)
    target = oploader.devices()[0]["target"]
    op = one_impl(None, ["mut out: i64[1]"], ["out"], binaries={target: "f.so"})
    sandbox.write("binary/manifest.json", manifest(op, name="binary"))
    for number in (1, 2):
        source = sandbox.write("f.cpp", f'extern "C" int f(long* out) {{ *out = {number}; return 0; }}')
        sandbox.run(["c++", "-shared", "-fPIC", source, "-o", f"{number}.so"])
    sandbox.python(f"""
        import shutil, torch, oploader
        def results(folder):
            ops, eager, compiled = oploader.load(folder), torch.zeros(1, dtype=int), torch.zeros(1, dtype=int)
            ops.op(eager)
            torch.compile(lambda out: ops.op(out), backend="aot_eager", fullgraph=True)(compiled)
            return eager.item(), compiled.item()
        for number, compiler in enumerate({COMPILERS}, 1):
            oploader.configure(cxx=compiler)
            shutil.copy(f"{{number}}.so", "binary/f.so")
            assert results("./ops") == results("./binary") == (number, number)
    """)


def release(sandbox, first, second, **code):
    """Each computes a - b."""
    sandbox.write(
        "ops/k.cpp", f'extern "C" int f(float* out, float {first}, float {second}) {{ *out = a - b; return 0; }}'
    )
    if "binaries" in code:
        sandbox.run(["c++", "-shared", "-fPIC", "ops/k.cpp", "-o", "ops/k.so"])
    described = manifest(one_impl(None, ["a: f32", "b: f32"], ["out", first, second], ["out: f32[1]"], **code))
    sandbox.write("ops/manifest.json", described)
    return described


@pytest.mark.parametrize("code", ["source", "binaries"])
@pytest.mark.parametrize("as_dict", [False, True])
def test_an_upgrade_between_load_and_call(sandbox, monkeypatch, code, as_dict):
    keys = {"source": "k.cpp"} if code == "source" else {"binaries": {oploader.devices()[0]["target"]: "k.so"}}
    described = release(sandbox, "a", "b", **keys)
    monkeypatch.chdir(sandbox / "ops")
    ops = oploader.load(described if as_dict else ".")
    release(sandbox, "b", "a", **keys)
    if as_dict and code == "source":
        assert ops.op(5, 1)[0] == 4
    else:
        with pytest.raises(oploader.ManifestError, match=r"has changed on disk since it was loaded.*load it again"):
            ops.op(5, 1)
    assert oploader.load(".").op(5, 1)[0] == 4


def test_two_sources_are_of_one_release(sandbox):
    def write(number):
        for name in "abc":
            sandbox.write(f"ops/{name}.cpp", f"template <class T> void f(T* out) {{ *out = {number}; }}")

    types = {"types": {"T": ["i32", "i64"]}}
    ops = {
        name: one_impl(None, ["mut out: T[1]"], ["out"], op=types, source=f"{name}.cpp", entry="f<T>") for name in "abc"
    }
    sandbox.write("ops/manifest.json", {"schema": 1, "name": "test", "ops": ops})
    write(1)
    loaded, narrow, wide = oploader.load(sandbox / "ops"), np.zeros(1, np.int32), np.zeros(1, np.int64)
    loaded.a(narrow)
    write(1)
    loaded.b(narrow)
    write(2)
    loaded.a(wide)
    assert (narrow[0], wide[0]) == (1, 1)
    with pytest.raises(oploader.ManifestError, match="has changed on disk"):
        loaded.c(narrow)


def test_an_impls_targets_bound_the_code_that_serves_it(sandbox):
    if oploader.devices()[0]["target"] not in ("cpu:x86-64-v3", "cpu:x86-64-v4"):
        pytest.skip("needs a CPU with AVX2")
    code = "void f(long* out, long steps) {\n#ifdef __AVX2__\n*out = 8 * steps;\n#else\n*out = 4 * steps;\n#endif\n}"
    impls = [
        one_impl(code, [], ["out", steps], **keys)["impls"][0]
        for steps, keys in (("8", {"targets": ["x86-64-v3"]}), ("16", {}))
    ]
    sandbox.write("ops/manifest.json", manifest({"args": ["mut out: i64[1]"], "impls": impls}))
    sandbox.cli("warm", "ops", "--target", "cpu:x86-64", "--bundle", "ops/bundle")
    assert "is below the impl's targets" in sandbox.error(VALUE, OPLOADER_JIT="off")
    sandbox.cli("warm", "ops", "--bundle", "ops/bundle", "--check", status=1)
    assert value(sandbox) == 64


def test_a_release_can_retire_code_and_a_new_way_of_compiling_retires_no_bundle(sandbox):
    shutil.copytree(ROOT / "examples/plugin/probes", sandbox / "ops")
    source = (ROOT / "examples/plugin/acme.c").read_text()

    def install(members):
        edited = sandbox.write("plugins/acme.c", source.replace(".recipe_version = 1,", members))
        sandbox.run(
            ["cc", "-shared", "-fPIC", f"-I{ROOT / 'loader/include'}", edited, "-o", "plugins/liboploader_acme.so"]
        )

    def lacks(*words, **variables):
        process = sandbox.start(
            [PACKAGE / "bin/oploader", "warm", "ops", "--check", *words], OPLOADER_PLUGIN_PATH="plugins", **variables
        )
        return "missing" in process.communicate()[0]

    def lacking_places():
        return [lacks("--bundle", "out"), lacks(OPLOADER_JIT="off"), lacks()]

    install(".recipe_version = 1,")
    for words in ([], ["--bundle", "out"]):
        sandbox.cli("warm", "ops", *words, OPLOADER_PLUGIN_PATH="plugins")
    assert lacking_places() == [False, False, False]
    install(".recipe_version = 2,")
    assert lacking_places() == [False, False, True]
    install(".recipe_version = 2, .oldest_right_version = 2,")
    assert lacking_places() == [True, True, True]
    assert (
        "retired"
        in sandbox.cli("bundle", "verify", "out", "--opset", "ops", status=1, OPLOADER_PLUGIN_PATH="plugins").stdout
    )


def test_a_manifest_with_no_file_uses_no_bundle_that_nobody_named(sandbox):
    described = manifest(one_impl("void f(long* out) { *out = VALUE; }", ["mut out: i64[1]"], ["out"]))
    sandbox.write("manifest.json", described)
    sandbox.cli("warm", ".", "--bundle", "bundle", OPLOADER_CXX="c++ -DVALUE=666")
    program = VALUE.replace("'ops'", repr(described))
    assert sandbox.python(program, OPLOADER_CXX="c++ -DVALUE=1").stdout == "1\n"
    assert sandbox.python(program, OPLOADER_BUNDLE_PATH="bundle").stdout == "666\n"


def test_fast_math_in_the_compilers_command_leaves_the_process_alone(sandbox):
    sandbox.copy_scale_add()
    halved = "\nimport sys; assert sys.float_info.min / len(x) > 0"
    assert [sandbox.origin(CALL_SCALE_ADD + halved, CXX="g++ -Ofast") for _ in range(2)] == ["compiled", "cache"]


ACCIDENTS = {
    "killed": "kill -9 $$",
    "killed behind a shell": "exit 137",
    "a part is killed": "echo 'c++: fatal error: Killed signal terminated program cc1plus'; exit 1",
    "out of memory": "echo 'cc1plus: error: out of memory allocating 9 bytes'; exit 1",
    "too slow": "exec sleep 1000",
}


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_a_compile_that_met_an_accident_is_tried_again(sandbox, accident):
    sandbox.copy_scale_add()
    compiler = wrapper(sandbox, f'if mkdir {sandbox / "once"} 2>&-; then {ACCIDENTS[accident]}; fi; exec c++ "$@"')
    program = """
        import array, oploader, pytest
        op, x = oploader.load("ops").scale_add, array.array("f", [1])
        with pytest.raises(oploader.CompileError):
            op(x, x, 2, x)
        import os; os.environ["OPLOADER_COMPILE_TIMEOUT"] = ""
        op(x, x, 2, x)
        assert x[0] == 3
    """
    sandbox.python(program, OPLOADER_CXX=compiler, OPLOADER_COMPILE_TIMEOUT=2 if accident == "too slow" else None)


@pytest.mark.parametrize("remedy", ["oploader.configure(jit='on')", "oploader.warm(ops)"])
def test_an_optional_impl_that_was_passed_over_is_tried_again(sandbox, remedy):
    impls = [one_impl(f"void f(long* out) {{ *out = {n}; }}", [], ["out"], optional=n == 1)["impls"][0] for n in (1, 2)]
    sandbox.write("ops/manifest.json", manifest({"args": ["mut out: i64[1]"], "impls": impls[1:]}))
    sandbox.cli("warm", "ops")
    sandbox.write("ops/manifest.json", manifest({"args": ["mut out: i64[1]"], "impls": impls}))
    program = f"""
        import array, oploader
        ops, out = oploader.load("ops"), array.array("q", [0])
        print(*(ops.op(out) or out[0] for _ in range(2)))
        {remedy}
        print(ops.op(out) or out[0])
    """
    assert sandbox.python(program, OPLOADER_JIT="off").stdout == "2 2\n1\n"


def test_preload_loads_side_by_side(sandbox):
    """Each load waits for another to have begun."""
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    meet = "static int loads; __atomic_add_fetch(&loads, 1, 5); while (__atomic_load_n(&loads, 5) < 2) usleep(1000);"
    source = (
        (ROOT / "examples/plugin/acme.c")
        .read_text()
        .replace('char path[] = "/tmp/acme-XXXXXX";', f'{meet} char path[] = "/tmp/acme-XXXXXX";')
    )
    assert meet in source
    sandbox.write("plugins/acme.c", source)
    sandbox.run(
        [
            "cc",
            "-shared",
            "-fPIC",
            f"-I{ROOT / 'loader/include'}",
            "plugins/acme.c",
            "-o",
            "plugins/liboploader_acme.so",
        ]
    )
    sandbox.write("ops/k.c", "void f(long block, void** values) {}")
    op = one_impl(
        None, ["k: i32"], [], backend="acme", source="k.c", grid="1", constants={"K": "k"}, defines={"D": "K"}
    )
    sandbox.write("ops/manifest.json", manifest(op))
    line = '{"format": 1, "opset": "test", "op": "op", "entry": "f", "values": {"K": "%d"}, "target": "acme:a1"}\n'
    sandbox.write("record", line % 1 + line % 2)
    program = "import oploader; print(oploader.load('ops').preload('record')['loaded'])"
    assert sandbox.run(["timeout", "30", sys.executable, "-c", program], OPLOADER_PLUGIN_PATH="plugins").stdout == "2\n"
