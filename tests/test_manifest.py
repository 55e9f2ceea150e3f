"""Manifests that are wrong, and manifests as people save them."""

import array
import json
import re

import numpy as np
import pytest
from helpers import SCALE_ADD, make_op

import oploader

TEXT = (SCALE_ADD / "manifest.json").read_text()

# What to replace, with what, and the end of the message.
MISTAKES = [
    ('"ops"', '"opps"', "unknown key 'opps'; did you mean 'ops'?"),
    ('"schema": 1', '"schema": 2, "later": 0', "schema: this oploader reads schema 1, not 2"),
    ('"name": "demo",', "", "the key 'name' is missing"),
    ('"name": "demo",', '"name": "demo", "name": "x",', "the key 'name' appears twice"),
    ('"name": "demo",', '"name": "demo"', "not valid JSON: parse error at line 4"),
    ('"name": "demo",', '"name": "demo", "include_dirs": ["gone"],', "include_dirs: there is no folder"),
    ('"outputs"', '"output"', "op scale_add: unknown key 'output'; did you mean 'outputs'?"),
    ('"split"', '"splt"', "op scale_add: impl 1: unknown key 'splt'; did you mean 'split'?"),
    ('"f64"]', '"f46"]', "op scale_add: types: T: unknown dtype 'f46'; did you mean"),
    ('"a: f64 = 1.0"', '"a: f64 = one"', "args: 'a: f64 = one': the default 'one' is not a value of f64"),
    ('"a: f64 = 1.0"', '"x: f64"', "'x' is declared twice"),
    ('"a: f64 = 1.0"', '"a: f64 = 1", "stream: i32"', "the name 'stream' is reserved"),
    ('"y: T[*rows, n]"', '"y: T[n, *rows]"', "only the first dimension can have a star"),
    ('"y: T[*rows, n]"', '"y: T[*rows, n"', "expected ']' but found the end"),
    ('"y: T[*rows, n]"', '"y: T[*rows, m*m]"', "no dimension determines the size 'm'"),
    ('"split": "rows"', '"split": "row"', "impl 1: split: unknown name 'row'; did you mean 'rows'?"),
    (
        '"split": "rows"',
        '"split": "rows +"',
        "expected a name or a 64-bit decimal integer but found the end in 'rows +'",
    ),
    ('"split": "rows"', '"split": "rows * a"', "'a: f64 = 1.0' is not an integer"),
    ('"split": "rows"', '"split": "ceildiv(rows, 2)"', "unknown function 'ceildiv'; did you mean 'ceil_div'?"),
    ('"split": "rows",', "", "params: 'begin' needs a split"),
    ('"begin", "end"', '"begin"', "they must have 'begin' and 'end' once each"),
    ('"x.stride(0)", "y", "a", "n", "b', '"x.stride(2)", "y", "a", "n", "b', "has no dimension 2"),
    (
        '"split": "rows"',
        '"split": "rows", "kind": "kernal"',
        "kind: the cpu plugin has no 'kernal'; did you mean 'kernel'?",
    ),
    ('"split": "rows"', '"split": "rows", "targets": ["x86-64-v5"]', "targets: 'x86-64-v5' is not a cpu target"),
    ('"split": "rows"', '"split": "rows", "grid": "1"', "takes no grid"),
    ('"split": "rows"', '"split": "rows", "defines": {"A": "1\\n#include <x>"}', "must be a single line"),
    ('"grid": "rows",', "", "impl 2: kind 'kernel' on cuda needs a grid"),
    ('"grid": "rows"', '"grid": "rows", "launch": {"clustr": "2"}', "did you mean 'cluster'?"),
    ('"scale_add.cu"', '"gone.cu"', "source: there is no file"),
    ('"inplace"', '"let": {"p": "q", "q": "p + 1"}, "inplace"', "let: q: 'p + 1' depends on itself"),
    ('["x", "y"]}', '["x", "z"]}', "inplace: out: 'z' is not a tensor of this op"),
    ('"rows": 3', '"row": 3', "example: row: not a size, an argument or 'tolerance'; did you mean 'rows'?"),
    ('"split": "rows"', f'"split": "{"(" * 1000}rows{")" * 1000}"', "nested deeper than the limit"),
    ('"split": "rows"', f'"split": "{"+".join(["rows"] * 1000)}"', "more than the limit of 256 terms"),
    ('"rows": 3', f'"x": {"[" * 1000}{"]" * 1000}', "nested deeper than the limit"),
    ('{"BLOCK": [64, 256]}', '{"n": "1..99999999999"}', "more than the limit"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[m[2][:40] for m in MISTAKES])
def test_a_mistake_is_named(sandbox, old, new, message):
    assert old in TEXT
    path = sandbox.copy_scale_add() / "manifest.json"
    path.write_text(TEXT.replace(old, new, 1))
    with pytest.raises(oploader.ManifestError, match=f"^{re.escape(str(path))}: .*{re.escape(message)}"):
        oploader.warm(path, "cuda:sm_80", check=True)


def test_an_op_is_checked_only_when_used():
    manifest = json.loads(TEXT)
    manifest["ops"]["broken"] = {"args": 5}
    ops = oploader.load(manifest)
    assert list(ops) == ["broken", "scale_add"]
    with pytest.raises(oploader.ManifestError, match="op broken: args: expected a list, not number"):
        _ = ops.broken


SAVED_FORMS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "comments": lambda text: text.replace('"ops"', '// a note\n /* another */ "ops"'),
    "other spellings": lambda text: (
        text.replace('"f32"', '"Float32"').replace('"cpu"', '"CPU"').replace("a: f64", "a : DOUBLE")
    ),
    "upper-case target": lambda text: text.replace('"split"', '"targets": ["CPU:X86_64", "ARMv8-A"], "split"'),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_as_people_save_them(sandbox, form):
    folder = sandbox.copy_scale_add("mes opérations $(x) 'q'")
    (folder / "manifest.json").write_bytes(SAVED_FORMS[form](TEXT).replace("scale_add.cpp", "mon noyau é.cpp").encode())
    source = f'\ufeff#include "en tête.h"\r\n// {form}\r\n'
    (folder / "mon noyau é.cpp").write_bytes(source.encode())
    (folder / "scale_add.cpp").rename(folder / "en tête.h")
    x = np.ones(2, np.float32)
    assert oploader.load(folder).scale_add(x, x).tolist() == [2, 2]


def test_other_encodings_are_named(sandbox):
    for encoding, message in (("utf-16", "it is UTF-16; save it as UTF-8"), ("latin-1", "ill-formed UTF-8")):
        (sandbox / "m.json").write_text(TEXT.replace("Computes", "Évalue"), encoding)
        with pytest.raises(oploader.ManifestError, match=message):
            oploader.load(sandbox / "m.json")


def test_what_cannot_be_found(sandbox):
    with pytest.raises(oploader.ManifestError, match=r"'lm' is neither an installed op set .* did you mean 'llm'"):
        oploader.load("lm")
    with pytest.raises(oploader.ManifestError, match=r"manifest\.json: No such file"):
        oploader.load(sandbox.folder)
    with pytest.raises(oploader.ManifestError, match="cannot be written as JSON"):
        oploader.load({"schema": object()})


def test_expressions_can_name_integer_defines():
    code = "void f(long* out, long width, long n) { *out = WIDTH * 100 + width * 10 + n; }"
    op = make_op(code, ["mut out: i64[n]"], ["out", "WIDTH + 1", "n"], defines={"WIDTH": 4, "n": "n", "null": 0})
    out = array.array("q", [0])
    op(out)
    assert out[0] == 451


def test_a_compile_error_that_quotes_a_full_disk_is_still_one():
    with pytest.raises(oploader.CompileError):
        make_op("#error No space left on device", [], [])()


@pytest.mark.parametrize(
    ("keys", "args", "message"),
    [
        ({"entry": "g"}, [], "the entry 'g' does not name exactly one function"),
        ({"entry": "t"}, [], "check its spelling, namespace and template arguments"),
        ({"backend": "gpu"}, [], "there is no liboploader_gpu.so"),
        ({"op": {"types": {"I": ["i32"]}}}, ["n: int"], "unknown dtype 'int'; expected one of I, f32"),
    ],
)
def test_a_newcomers_mistakes_are_named(keys, args, message):
    with pytest.raises(oploader.Error, match=message):
        make_op("void f() {} template <class T> void t() {}", args, [], **keys)()
