"""Ways in which shipping could lose something, or pass a check that it should not."""

import json
import os
import shutil
import sys
import zipfile

import pytest
from helpers import (
    CALL_SCALE_ADD,
    PACKAGE,
    VALUE,
    artifacts,
    contents,
    finish,
    manifest,
    one_impl,
    wait_until,
    wrapper,
    write_op,
)

import oploader

COMMAND = PACKAGE / "bin/oploader"


def make_parts(sandbox, count):
    for i in range(count):
        write_op(sandbox, f"#define VALUE {i}", {"name": f"set{i}"}, folder=f"set{i}")
        sandbox.cli("warm", f"./set{i}", "--bundle", f"part{i}", "--commit", f"c{i}")


@pytest.mark.parametrize("writer", ["merge", "warm"])
def test_many_writers_of_one_bundle_lose_nothing(sandbox, strace, writer):
    make_parts(sandbox, 5)
    # Each is held up just before its bundle.json appears.
    slowly = [*strace[:2], "-o", "/dev/null", "--inject=rename:delay_enter=100000", COMMAND]
    commands = [
        ["bundle", "merge", "out", f"part{i}"]
        if writer == "merge"
        else ["warm", f"./set{i}", "--bundle", "out", "--commit", f"c{i}"]
        for i in range(5)
    ]
    for process in [sandbox.start([*slowly, *command]) for command in commands]:
        finish(process)
    index = json.loads((sandbox / "out/bundle.json").read_text())
    assert [len(index[name]) for name in ("sources", "commits", "artifacts")] == [5, 5, 5]
    assert len(contents(sandbox / "out")) == 6


@pytest.mark.parametrize("failing", range(1, 6))
def test_a_merge_that_fails_takes_nothing_from_another(sandbox, strace, failing):
    make_parts(sandbox, 3)
    sandbox.cli("bundle", "merge", "out", "part0")
    full_disk = f"--inject=rename:error=ENOSPC:delay_enter=500000:when={failing}"
    unlucky = sandbox.start([*strace, "--trace=rename", full_disk, COMMAND, "bundle", "merge", "out", "part1", "part2"])
    wait_until(lambda: (sandbox / "trace").exists() and (sandbox / "trace").read_text().count("rename(") >= failing)
    sandbox.cli("bundle", "merge", "out", "part1")
    assert "No space left" in finish(unlucky, 4).stderr
    sandbox.cli("warm", "./set1", "--bundle", "out", "--check")
    sandbox.cli("bundle", "verify", "out")


EMPTY = [
    "warm ops --bundle ''",
    "warm ops --bundle= --check",
    "warm ops --bundle out --check --from ''",
    "warm ops --target ''",
    "warm ops --shard ''",
    "warm ops --bundle out --commit ''",
    "warm ''",
    "inspect ''",
    "verify ops --op ''",
    "bundle fetch out.tgz new --sha256 ''",
    "bundle verify out --opset ''",
    "bundle merge new out ''",
    "cache prune --max-size ''",
    "warm ops --from empty --bundle out --check",
]


def test_an_empty_value_is_an_error(sandbox):
    sandbox.copy_scale_add()
    sandbox.cli("warm", "ops", "--bundle", "out")
    sandbox.run(["tar", "czf", "out.tgz", "out"])
    sandbox.write("empty", "\n# nothing\n")
    for line in EMPTY:
        assert "is empty" in sandbox.run(["sh", "-c", f"{COMMAND} {line}"], status=2).stderr, line
    for options in ({"bundle": ""}, {"records": ""}, {"targets": [""]}):
        with pytest.raises(oploader.ArgumentError, match="is empty"):
            oploader.warm(sandbox / "ops", check=True, **options)


def test_a_record_that_is_misspelt_or_all_obsolete_proves_nothing(sandbox):
    sandbox.copy_scale_add()
    sandbox.python(CALL_SCALE_ADD, OPLOADER_RECORD="record")
    line = (sandbox / "record").read_text()
    for name in ("dmeo", "Demo"):
        sandbox.write("record", line + line.replace('"demo"', f'"{name}"').replace("f32", "f64"))
        error = sandbox.cli("warm", "ops", "--from", "record", "--check", status=2).stderr
        assert f"record:2 is for the op set '{name}'" in error
    sandbox.write("record", line.replace('"op":"scale_add"', '"op":"scale_ad"'))
    assert "no longer applies" in sandbox.cli("warm", "ops", "--from", "record", "--check", status=1).stdout


def as_links_to_blobs(source, destination):
    """As a model hub's cache holds a snapshot."""
    blobs = destination.parent / f"{destination.name}-blobs"
    blobs.mkdir(parents=True)

    def link(original, path):
        os.symlink(shutil.copy(original, blobs / str(len(os.listdir(blobs)))), path)

    shutil.copytree(source, destination, copy_function=link, ignore=shutil.ignore_patterns("__pycache__"))


def test_an_op_set_and_a_bundle_made_of_links(sandbox):
    sandbox.copy_scale_add("built")
    sandbox.cli("warm", "./built", "--bundle", "built/bundle")
    as_links_to_blobs(sandbox / "built", sandbox / "ops")
    for section in [path for path in (sandbox / "ops/bundle").iterdir() if path.is_dir()]:
        section.symlink_to(section.rename(sandbox / f"moved-{section.name}"))
    assert sandbox.origin(OPLOADER_JIT="off") == "bundle"
    sandbox.cli("bundle", "verify", "ops/bundle", "--opset", "ops")
    sandbox.cli("bundle", "merge", "copy", "ops/bundle")
    assert contents(sandbox / "copy") == contents(sandbox / "built/bundle")


def test_oploader_itself_made_of_links(sandbox):
    as_links_to_blobs(PACKAGE, sandbox / "site/oploader")
    program = "import array, oploader; x = array.array('f', [3, 4]); oploader.load('llm').rms_norm(x, x, out=x[:])"
    assert (
        sandbox.origin(program + "; assert 'site/oploader' in oploader.__file__", PYTHONPATH=sandbox / "site")
        == "compiled"
    )
    for words in (["new", "made"], ["verify", "./made"]):
        sandbox.run([sys.executable, "-m", "oploader", *words], PYTHONPATH=sandbox / "site")


def test_a_path_that_is_not_utf_8_is_used_or_refused(sandbox):
    sandbox.copy_scale_add()
    name = os.fsdecode(b"caf\xe9")
    before = set(os.listdir(sandbox.folder))
    for words in (["warm", "ops", "--bundle", name], ["warm", "ops", "--from", name], ["bundle", "merge", name, "ops"]):
        assert "is not UTF-8" in sandbox.cli(*words, status=2).stderr
    with pytest.raises(oploader.ArgumentError, match="is not UTF-8"):
        oploader.warm(sandbox / "ops", bundle=sandbox / name)
    assert set(os.listdir(sandbox.folder)) == before
    (sandbox / "ops").rename(sandbox / name)
    for origin in ("compiled", "cache"):
        assert sandbox.origin(CALL_SCALE_ADD.replace('"ops"', repr(name)), OPLOADER_CACHE_DIR=f"{name}/c") == origin
    assert len(artifacts(sandbox / name)) == 1


def test_a_path_with_a_colon(sandbox):
    sandbox.copy_scale_add()
    sandbox.cli("warm", "ops", "--bundle", "builds/12:30")
    assert sandbox.origin(OPLOADER_BUNDLE_PATH="absent:builds/12:30:other") == "bundle"
    for given in (["builds/12:30"], sandbox / "builds/12:30"):
        with pytest.raises(oploader.ArgumentError, match="a colon separates its folders"):
            oploader.configure(bundle_path=given)


def test_a_path_that_starts_with_a_tilde(sandbox):
    sandbox.copy_scale_add("home/ops")
    home = {"HOME": sandbox / "home", "OPLOADER_CACHE_DIR": "~/cache"}
    call = CALL_SCALE_ADD.replace('"ops"', '"~/ops"')
    assert sandbox.origin(call, OPLOADER_RECORD="~/record", **home) == "compiled"
    sandbox.cli("warm", "~/ops", "--from=~/record", "--bundle=~/out", **home)
    assert sandbox.origin("import oploader; oploader.configure(bundle_path='~/out')" + call, **home) == "bundle"
    assert "which only a shell expands" in sandbox.cli("warm", "~/ops", "--bundle=~root/x", status=2, **home).stderr
    assert sorted(os.listdir(sandbox.folder)) == ["home", "tmp"]
    assert sorted(os.listdir(sandbox / "home")) == ["cache", "ops", "out", "record"]


TILED = one_impl(
    "template <class T, int K> void f(T* out) { *out = K; }",
    ["mut out: T[n]"],
    ["out"],
    op={"types": {"T": ["i64", "i32"]}},
    entry="f<T, K>",
    constants={"K": "n - 8"},
    prebuild={"K": [0]},
)


def follow_advice(sandbox, program):
    advice = sandbox.error(program, OPLOADER_JIT="off").splitlines()[-1]
    words, _, command = advice.partition(": ")
    if "saved as" in words:
        sandbox.write(words.partition("saved as ")[2], manifest(TILED))
    sandbox.run(["sh", "-c", command], PATH=f"{COMMAND.parent}:{os.environ['PATH']}")
    return sandbox.python(program, OPLOADER_JIT="off").stdout


@pytest.mark.parametrize("source", ["./it's here", manifest(TILED)], ids=["file", "dict"])
def test_the_advice_for_a_constant_outside_prebuild_works(sandbox, source):
    sandbox.write("it's here/manifest.json", manifest(TILED))
    assert follow_advice(sandbox, VALUE.replace("'ops'", repr(source))) == "-7\n"


def test_the_advice_for_a_bundles_code_that_does_not_load_works(sandbox):
    write_op(sandbox, "long gone();\n#define VALUE 5\n#ifdef ELSEWHERE\nlong kept = gone();\n#endif")
    sandbox.run(["c++", "-shared", "-fPIC", sandbox.write("gone.cpp", "long gone() { return 0; }"), "-o", "libgone.so"])
    elsewhere = wrapper(
        sandbox, f'[ "$1" = opl-main.o ] && exec c++ "$@" -L{sandbox.folder} -lgone; exec c++ -DELSEWHERE "$@"'
    )
    sandbox.cli("warm", "ops", "--bundle", "ops/bundle", OPLOADER_CXX=elsewhere, OPLOADER_CACHE_DIR="theirs")
    assert follow_advice(sandbox, VALUE) == "5\n"


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("op", "a variant is written as in"),
        ("op.2:K=1", "has no impl 2"),
        ("op.1:T=i64", "no value for K"),
        ("op.1:T=i64,K=1>()", "K cannot be"),
    ],
)
def test_a_variant_that_is_mistyped(sandbox, variant, message):
    sandbox.write("ops/manifest.json", manifest(TILED))
    assert message in sandbox.cli("warm", "ops", "--variant", variant, status=2).stderr


def test_an_op_set_in_a_zip_file(sandbox):
    with zipfile.ZipFile(sandbox / "package.whl", "w") as archive:
        archive.writestr("ops/manifest.json", json.dumps(manifest(TILED)))
    for source in (zipfile.Path(sandbox / "package.whl", "ops/"), sandbox / "package.whl/ops", sandbox / "package.whl"):
        with pytest.raises(oploader.ManifestError, match=r"package\.whl is a zip file"):
            oploader.load(source)
