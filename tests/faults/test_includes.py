"""The code is what the compiler alone would make of the user's files."""

import shutil
import sys

import pytest
from helpers import VALUE, let_stamps_settle, manifest, need_compiler, one_impl, value, write_op


def test_dot_dot_behind_a_link(sandbox):
    write_op(sandbox, '#include "config.h"\n#include "common/util.h"\n#define VALUE (10 * OURS + THEIRS)')
    sandbox.write("ops/src/config.h", "#define OURS 1")
    sandbox.write("shared/common/util.h", '#include "../config.h"')
    sandbox.link("ops/src/common", "../../shared/common")
    for number in (2, 3):
        sandbox.write("shared/config.h", f"#define THEIRS {number}")
        assert value(sandbox) == 10 + number
    sandbox.cli("warm", "ops", "--bundle", "ops/bundle")
    for name in ("ops", "shared"):
        shutil.copytree(sandbox / name, sandbox / "moved" / name, symlinks=True)
    assert sandbox.origin(VALUE.replace("'ops'", "'moved/ops'"), PATH="") == "bundle"


@pytest.mark.parametrize(("link", "target"), [("alias", "real"), ("alias/a.h", "../real/a.h")])
def test_a_header_with_two_names_is_read_once_until_it_is_copied(sandbox, link, target):
    write_op(sandbox, '#include "real/a.h"\n#include "alias/a.h"\nconstexpr long VALUE = __COUNTER__;')
    sandbox.write("ops/src/real/a.h", "#pragma once\nstatic_assert(__COUNTER__ >= 0);")
    made = sandbox.link(f"ops/src/{link}", target)
    assert value(sandbox) == 1
    sandbox.cli("warm", "ops", "--bundle", "out")
    made.unlink()
    shutil.copytree(sandbox / "ops/src/real", sandbox / "ops/src/alias", dirs_exist_ok=True)
    assert value(sandbox) == 2
    # An installer makes such copies, and the bundle is what the author built.
    assert value(sandbox, OPLOADER_BUNDLE_PATH="out") == 1


def test_a_link_to_its_own_folder(sandbox):
    write_op(sandbox, '#include "a.h"')
    sandbox.write("ops/src/a.h", '#pragma once\n#include "x/a.h"\n#include "y/a.h"\n#define VALUE 4')
    for name in "xy":
        sandbox.link(f"ops/src/{name}", ".")
    assert value(sandbox) == 4


ASKS_FOR_CONFIG = '#if __has_include("config.h")\n#include "config.h"\n#else\n#define VALUE 1\n#endif'


@pytest.mark.parametrize("asker", ["versioned", "system"])
def test_a_library_sees_the_users_header(sandbox, asker):
    library = [{"path": "../lib", "version": "1.0"}] if asker == "versioned" else []
    write_op(sandbox, "#include <lib.h>", {"include_dirs": ["include", *library]})
    sandbox.write("ops/include/other.h", "")
    sandbox.write("lib/lib.h", ASKS_FOR_CONFIG)
    variables = {"OPLOADER_CXX": f"c++ -isystem {sandbox / 'lib'}" if asker == "system" else None}
    assert value(sandbox, **variables) == 1
    for number in (2, 3):
        sandbox.write("ops/include/config.h", '#include "../deep.h"')
        sandbox.write("ops/deep.h", f"#define VALUE {number}")
        assert value(sandbox, **variables) == number
        sandbox.cli("warm", "ops", "--bundle", "ops/bundle", "--check", status=1, **variables)
        sandbox.cli("warm", "ops", "--bundle", "ops/bundle", **variables)
    assert "deep.h" in sandbox.cli("bundle", "verify", "ops/bundle", "--opset", "ops", status=1).stdout


@pytest.mark.parametrize("text", ['#include "config.h"', "#include CONFIG"])
def test_a_system_header_that_needs_the_users(sandbox, text):
    write_op(sandbox, "#include <lib.h>", {"include_dirs": ["include"]}, defines={"CONFIG": '"config.h"'})
    sandbox.write("lib/lib.h", text)
    for number in (1, 2):
        sandbox.write("ops/include/config.h", f"#define VALUE {number}")
        assert value(sandbox, OPLOADER_CXX=f"c++ -isystem {sandbox / 'lib'}") == number


def test_two_libraries_of_one_version_share_no_code(sandbox):
    for number, name in enumerate("ab", 1):
        write_op(sandbox, "#include <lib.h>", {"include_dirs": [{"path": "lib", "version": "1.0"}]}, folder=name)
        sandbox.write(f"{name}/lib/lib.h", '#include "inner.h"')
        sandbox.write(f"{name}/lib/inner.h", f"#define VALUE {number}")

    def values(**variables):
        results = [
            sandbox.stats(VALUE.replace("'ops'", f"'./{name}'") + f"\nassert out[0] == {n}", **variables)
            for n, name in enumerate("ab", 1)
        ]
        return [stats["loaded"][0]["origin"] for stats in results]

    assert values() + values() == ["compiled", "compiled", "cache", "cache"]
    sandbox.cli("warm", "./a", "--bundle", "out")
    assert values(OPLOADER_BUNDLE_PATH="out") == ["bundle", "cache"]
    shutil.rmtree(sandbox / "a/lib")
    (sandbox / "a/lib").mkdir()
    assert values(OPLOADER_BUNDLE_PATH="out", PATH="") == ["bundle", "cache"]


STRINGIFY = "#define TEXT(x) #x\n#define QUOTED(x) TEXT(x)\n"
HARD_TO_SEE = {
    "outside": '#define NAME "../../v.h"\n#include NAME',
    "asked for": '#define NAME "../../v.h"\n#if __has_include(NAME)\n#include NAME\n#else\n#define VALUE 0\n#endif',
    "asked through a macro": '#define HAS(x) __has_include(x)\n#if HAS("../../v.h")\n#include "../../v.h"\n#else\n#define VALUE 0\n#endif',
    "put together": STRINGIFY + "#define UP ../..\n#define STEM v\n#include QUOTED(UP/STEM.h)",
    "a digraph": '%:include "../../v.h"',
    "a broken word": '#inc\\\nlude "../../v.h"',
    "a comment": '# /* c */ include "../../v.h"',
    "an import": '#import "../../v.h"',
}


@pytest.mark.parametrize("case", HARD_TO_SEE)
def test_an_include_that_the_key_does_not_see(sandbox, case):
    write_op(sandbox, HARD_TO_SEE[case])
    for number in (1, 2):
        sandbox.write("v.h", f"#define VALUE {number}")
        assert value(sandbox) == number
        sandbox.cli("warm", "ops", "--bundle", "ops/bundle")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (STRINGIFY + "#if __has_include(QUOTED(v.h))\n#endif", "the macro QUOTED puts a name together"),
        (
            STRINGIFY + "#define NAME QUOTED(v.h)\n#if __has_include(NAME)\n#endif",
            "the macro NAME puts a name together",
        ),
        ('asm(".incbin \\"/etc/hostname\\"");', "its assembly reads a file by its absolute path"),
    ],
)
def test_what_cannot_be_known_is_refused(sandbox, source, message):
    write_op(sandbox, source, defines={"VALUE": 1})
    assert message in sandbox.error(VALUE)


@pytest.mark.parametrize(
    ("target", "kind"), [("cuda:sm_80", "kernel"), ("cuda:sm_80", "host"), ("rocm:gfx942", "kernel")]
)
def test_a_macro_that_names_an_absolute_path_is_refused_by_every_compiler(sandbox, target, kind):
    need_compiler(target, kind)
    header = sandbox.write("site.h", "")
    code = f'#define SITE "{header}"\n#include SITE\n{"__global__" * (kind == "kernel")} void f() {{}}'
    keys = {"grid": "1"} if kind == "kernel" else {}
    sandbox.write("ops/manifest.json", manifest(one_impl(code, [], [], backend=target[:4], kind=kind, **keys)))
    assert (
        f"it includes {header}, which the cache's key"
        in sandbox.cli("warm", "ops", "--target", target, status=3).stdout
    )


def test_a_header_of_nvrtcs_own_changes(sandbox):
    real = sandbox.folder.joinpath(need_compiler("cuda:sm_80"))
    (sandbox / "kit/lib").mkdir(parents=True)
    sandbox.run(["cp", "--reflink=auto", real, *real.parent.glob("libnvrtc-builtins.so.*"), "kit/lib"])
    sandbox.write("kit/include/cuda_fp16.h", "")
    code = "#include <tile.h>\n__global__ void f(int* out) { *out = TILE; }"
    sandbox.write("ops/manifest.json", manifest(one_impl(code, ["mut x: i32[1]"], ["x"], backend="cuda", grid="1")))
    outcomes = []
    for number in (1, 1, 2):
        sandbox.write("kit/include/tile.h", f"#define TILE {number}")
        printed = sandbox.cli("warm", "ops", "--target", "cuda:sm_80", OPLOADER_NVRTC=f"kit/lib/{real.name}").stdout
        outcomes.append(printed.split()[1])
    assert outcomes == ["built", "present", "built"]
    shutil.rmtree(sandbox / "kit")


def test_many_headers_are_checked_by_their_stamps_and_an_edit_still_shows(sandbox, strace):
    write_op(sandbox, "".join(f"#include <h{i}.h>\n" for i in range(40)), {"include_dirs": ["first", "second"]})
    sandbox.write("ops/first/other.h", "")
    for i in range(40):
        sandbox.write(f"ops/second/h{i}.h", "#define VALUE 1" * (i == 7))
    for number, edited in enumerate(["second/h7.h", "first/h7.h", None], 1):
        let_stamps_settle()
        assert value(sandbox) == number
        assert (
            "h7.h"
            not in sandbox.run([*strace, "--trace=openat", "-o", "/dev/stdout", sys.executable, "-c", VALUE]).stdout
        )
        if edited:
            sandbox.write(f"ops/{edited}", f"#define VALUE {number + 1}")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", ["k.cpp", "v.h"])
def test_a_file_that_is_not_utf_8_is_named(sandbox, encoding, name):
    write_op(sandbox, '#include "v.h"')
    sandbox.write("ops/src/v.h", "#define VALUE 1\n")
    path = sandbox / "ops/src" / name
    path.write_bytes(path.read_text().encode(encoding))
    message = sandbox.error(VALUE)
    assert f"{path} is UTF-16 or UTF-32" in message
    assert len(message) < 500
