"""Records, warming and bundles."""

import json
import os
import pty
import shutil
import signal
import subprocess

import pytest
from helpers import (
    CALL_SCALE_ADD,
    PACKAGE,
    artifacts,
    contents,
    finish,
    manifest,
    need_compiler,
    one_impl,
    wait_until,
    wrapper,
)

import oploader

CODE = '#include "include/floor.h"\ntemplate <class T, int TILE> void f(T* x) { *x = TILE + FLOOR; static_assert(TILE != BROKEN); }'


def write_op(sandbox, tile="next_pow2(n)", broken=0, types=("f32", "f64"), **impl):
    keys = {"entry": "f<T, TILE>", "constants": {"TILE": tile}, "defines": {"BROKEN": broken}, **impl}
    sandbox.write(
        "ops/manifest.json", manifest(one_impl(CODE, ["mut x: T[n]"], ["x"], op={"types": {"T": list(types)}}, **keys))
    )
    sandbox.write("ops/include/floor.h", "#define FLOOR 0")


def calls(*sizes):
    return f"import array, oploader\nops = oploader.load('ops')\nfor n in {sizes}: ops.op(array.array('f', [0]) * n)\n"


def variants(report, outcome="built"):
    return sorted(job["variant"] for job in report[outcome])


def test_many_processes_write_one_record(sandbox):
    write_op(sandbox)
    for process in [sandbox.start_python(calls(1 + i % 4, 7), OPLOADER_RECORD="logs/record") for i in range(16)]:
        finish(process)
    lines = [json.loads(line) for line in (sandbox / "logs/record").read_text().splitlines()]
    assert sorted(line["values"]["TILE"] for line in lines) == ["1", "2", "4", "8"]
    assert {(line["format"], line["opset"], line["op"], line["entry"]) for line in lines} == {
        (1, "test", "op", "f<T, TILE>")
    }


def test_a_record_outlives_edits_and_joins_with_cat(sandbox):
    write_op(sandbox)
    sandbox.copy_scale_add("other")
    sandbox.python(calls(1, 5), OPLOADER_RECORD="a")
    sandbox.python(calls(5, 9) + CALL_SCALE_ADD.replace('"ops"', '"other"'), OPLOADER_RECORD="b")
    (sandbox / "all").write_bytes(
        b"".join(b"\xef\xbb\xbf" + (sandbox / name).read_bytes().replace(b"\n", b"\r\n") for name in "ab")
    )
    write_op(sandbox, tile="n > 4 ? 8 : 1")
    sandbox.write("ops/include/floor.h", "#define FLOOR 1")
    report = sandbox.report("warm", "ops", "--from", "all")
    assert variants(report) == ["f<f32, 1>", "f<f32, 8>"]
    assert report["obsolete"] == ["all:4: f<T, TILE>: TILE cannot be '16'"]
    stats = sandbox.stats("import oploader; oploader.load('ops').preload('all'); oploader.freeze()\n" + calls(1, 5))
    assert (stats["cache_hits"], stats["compiles"]) == (2, 0)
    assert "no longer applies: all:4" in stats["stderr"]


def test_a_frozen_run_records_what_it_lacked(sandbox):
    write_op(sandbox)
    sandbox.error(calls(3), OPLOADER_RECORD="record", OPLOADER_JIT="off")
    assert "1 of 1 variants could not be preloaded" in sandbox.error(
        "import oploader; oploader.load('ops').preload('record')", OPLOADER_JIT="off"
    )
    assert variants(
        sandbox.report("warm", "ops", "--from", "record", "--target", "cpu:x86-64", OPLOADER_JIT="off")
    ) == ["f<f32, 4>"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format":1', '"format":2', "it is in format 2"),
        ('"format":1', '"format":1.5', "1.5 is not an integer"),
        ('"format":1', '"format":4294967297', "4294967297 is not an integer in the expected range"),
        ('"4"', '"4>(); evil<1"', "not an integer or a dtype"),
        ("}}", "}", "not valid JSON"),
        ('"op":"op",', "", "not a line of a record"),
    ],
)
def test_a_bad_record_builds_nothing(sandbox, old, new, message):
    write_op(sandbox)
    sandbox.python(calls(1, 3), OPLOADER_RECORD="record")
    first, second = (sandbox / "record").read_text().splitlines()
    sandbox.write("record", f"{first}\n{second.replace(old, new)}\n")
    error = sandbox.cli("warm", "ops", "--from", "record", "--bundle", "out", status=2).stderr
    assert "record:2: " in error
    assert message in error
    assert not (sandbox / "out").exists()


def test_prebuild_over_sizes_and_device_facts(sandbox):
    write_op(
        sandbox,
        "min(next_pow2(ceil_div(n, device.units)), 8)",
        types=["f32"],
        prebuild={"n": "1..8192", "device.units": [2, 64]},
        when="n > 2 * device.units",
    )
    assert variants(sandbox.report("warm", "ops")) == ["f<f32, 4>", "f<f32, 8>"]


def test_check_names_what_is_missing_and_what_is_not_covered(sandbox):
    write_op(sandbox)
    assert (
        "not covered: op: f<T, TILE>: the constant TILE (next_pow2(n)) is not covered"
        in sandbox.cli("warm", "ops", "--check", status=1).stdout
    )
    write_op(sandbox, "n > 9 ? 2 : 1", prebuild={"TILE": [1]})
    assert "can also be 2, which prebuild does not list" in sandbox.cli("warm", "ops").stdout
    write_op(sandbox, "n > 9 ? 2 : 1", prebuild={"TILE": [1, 2]})
    assert variants(sandbox.report("warm", "ops", "--check", status=1), "missing") == ["f<f32, 2>", "f<f64, 2>"]
    assert len(artifacts(sandbox.cache)) == 2
    sandbox.cli("warm", "ops")
    sandbox.cli("warm", "ops", "--check")
    sandbox.cli("warm", "ops", "--check", "--bundle", "elsewhere", status=1)


def test_a_check_is_met_by_code_that_the_device_runs(sandbox):
    need_compiler("cuda:sm_80")
    sandbox.copy_scale_add()
    sandbox.cli("warm", "ops", "--bundle", "out", "--target", "cuda:sm_80", "--target", "CUDA:SM_90A")
    for target, status in (("sm_86", 0), ("sm_90", 0), ("sm_75", 1), ("sm_120", 1)):
        sandbox.cli("warm", "ops", "--bundle", "out", "--check", "--target", f"cuda:{target}", status=status)


def test_warm_goes_on_past_failures_and_lists_them(sandbox):
    write_op(sandbox, prebuild={"TILE": [1, 2, 4]}, broken=2)
    result = sandbox.cli("warm", "ops", status=3)
    assert result.stdout.count("failed op: f<") == 2
    assert "4 built, 2 failed" in result.stdout
    assert [line.split()[0] for line in result.stderr.splitlines()] == [f"[{i}/6]" for i in range(1, 7)]
    with pytest.raises(oploader.CompileError, match="static assertion failed") as error:
        oploader.warm(sandbox / "ops")
    assert variants(error.value.report, "failed") == ["f<f32, 2>", "f<f64, 2>"]


def test_a_terminal_gets_a_progress_bar(sandbox):
    write_op(sandbox, prebuild={"TILE": [1, 2]})
    ours, theirs = pty.openpty()
    subprocess.run(
        [PACKAGE / "bin/oploader", "warm", "ops"],
        cwd=sandbox.folder,
        env=sandbox.environment,
        stderr=theirs,
        check=True,
    )
    assert b"\r[############------------] 2/4 built f<" in os.read(ours, 4096)


def test_warm_resumes_after_an_interrupt_and_then_starts_no_compiler(sandbox):
    write_op(sandbox, prebuild={"TILE": [1, 2, 4]})
    script = f'echo >> {sandbox / "runs"}; [ "$(wc -l < {sandbox / "runs"})" = 5 ] && exec sleep 1000; exec c++ "$@"'
    command = ["warm", "ops", "--bundle", "out", "-j", "1"]
    compiler = {"OPLOADER_CXX": wrapper(sandbox, script)}
    process = sandbox.start([PACKAGE / "bin/oploader", *command], **compiler)
    wait_until(lambda: (sandbox / "runs").exists() and len((sandbox / "runs").read_text()) == 5)
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    assert not list(sandbox.temporary.iterdir())
    report = sandbox.report(*command, **compiler)
    assert (len(report["present"]), len(report["built"])) == (2, 4)
    (sandbox / "runs").unlink()
    assert len(sandbox.report(*command, **compiler)["present"]) == 6
    assert not (sandbox / "runs").exists()


def test_targets_without_a_compiler_or_an_impl(sandbox):
    write_op(sandbox, prebuild={"TILE": [1]})
    assert "no C++ compiler" in sandbox.cli("warm", "ops", "--target", "cpu:x86-64", status=1, PATH="").stdout
    assert "2 skipped" in sandbox.cli("warm", "ops", "--target", "cpu:x86-64", "--skip-unavailable", PATH="").stdout
    assert "no impl: op for cuda:sm_80" in sandbox.cli("warm", "ops", "--target", "cuda:sm_80", "--check").stdout


@pytest.mark.parametrize(
    "words",
    [
        ["warm"],
        ["warm", "ops", "--shard", "2/2"],
        ["warm", "ops", "--shard", "x"],
        ["warm", "ops", "-j", "0"],
        ["wram"],
        ["warm", "nope"],
    ],
)
def test_usage_errors(sandbox, words):
    write_op(sandbox)
    assert sandbox.cli(*words, status=2).stderr


def test_merged_shards_equal_one_build_anywhere(sandbox):
    need_compiler("cuda:sm_80")
    need_compiler("rocm:gfx942")
    sandbox.copy_scale_add()
    shutil.copytree(sandbox / "ops", sandbox / "far/away")
    targets = ["--target=cpu:x86-64", "--target=cuda:sm_80", "--target=rocm:gfx942", "--commit=abc123"]
    sandbox.cli("warm", "ops", "--target=cpu:x86-64")
    sandbox.cli("warm", "ops", "--bundle", "whole", *targets)
    counts = [
        len(
            sandbox.report(
                "warm", "far/away", "--bundle", f"part{i}", "--shard", f"{i}/3", *targets, OPLOADER_CACHE_DIR="none"
            )["built"]
        )
        for i in range(3)
    ]
    assert counts == [4, 3, 3]
    sandbox.cli("bundle", "merge", "merged", "part2", "part0")
    sandbox.cli("bundle", "merge", "merged", "part1", "part0")
    assert contents(sandbox / "merged") == contents(sandbox / "whole")
    listing = sandbox.cli("bundle", "list", "merged").stdout
    for part in ("abc123", "NVRTC 1", "hipRTC 6", "demo, source digest", "scale_add<f64, 256>", "10 artifacts: 10 ok"):
        assert part in listing


def test_bundles_stack_in_order_and_need_no_index(sandbox):
    sandbox.copy_scale_add()
    for name in ("first", "second", "ops/bundle"):
        sandbox.cli("warm", "ops", "--bundle", name)
        (sandbox / name / "bundle.json").write_text("never read")
    for name in ("first", "second", "ops/bundle"):
        stats = sandbox.stats(OPLOADER_BUNDLE_PATH="absent:first:second")
        assert stats["loaded"][0]["path"].startswith(str(sandbox / name))
        assert ("passing over" in stats["stderr"]) == (name != "first")
        for path in artifacts(sandbox / name):
            path.write_bytes(path.read_bytes()[:-1])


def test_verify_and_inspect_tell_stale_from_damaged(sandbox):
    write_op(sandbox, prebuild={"TILE": [1, 2]})
    sandbox.cli("warm", "ops", "--bundle", "ops/bundle")
    sandbox.cli("bundle", "verify", "ops/bundle", "--opset", "ops")
    assert "precompiled" in sandbox.cli("inspect", "ops").stdout
    sandbox.write("ops/include/floor.h", "#define FLOOR 2")
    assert sandbox.cli("inspect", "ops").stdout.splitlines()[1].endswith("will be rebuilt; changed: include/floor.h")
    first, second, *_ = artifacts(sandbox / "ops/bundle")
    first.unlink()
    second.write_bytes(second.read_bytes().replace(b"artifact 2", b"artifact 3"))
    found = sandbox.report("bundle", "verify", "ops/bundle", "--opset", "ops", status=1)["artifacts"]
    assert sorted(a["status"] for a in found) == ["damaged", "missing", "stale", "stale"]
    assert {a["reason"][:30] for a in found} >= {"changed: include/floor.h", "in format 3, which needs a new"}


SPOILERS = {
    "has no bundle.json": lambda folder: (folder / "bundle.json").unlink(),
    "1.5 is not an integer": lambda folder: (folder / "bundle.json").write_text('{"format": 1.5}'),
    "needs a newer oploader": lambda folder: (folder / "bundle.json").write_text('{"format": 2}'),
    "missing artifact": lambda folder: artifacts(folder)[-1].unlink(),
    "checksum does not match": lambda folder: artifacts(folder)[-1].write_bytes(
        artifacts(folder)[-1].read_bytes()[:-1]
    ),
    "unreadable": lambda folder: (path := artifacts(folder)[-1]).symlink_to(f"{path.rename(folder / 'moved')}.not"),
}


@pytest.mark.parametrize("message", SPOILERS)
def test_merging_a_bad_bundle_leaves_the_output_as_it_was(sandbox, message):
    sandbox.copy_scale_add()
    sandbox.cli("warm", "ops", "--bundle", "part")
    sandbox.cli("warm", "ops", "--bundle", "out", "--target", "cpu:x86-64")
    before = contents(sandbox / "out")
    SPOILERS[message](sandbox / "part")
    for output in ("out", "new"):
        assert message in sandbox.cli("bundle", "merge", output, "part", status=4).stderr
    assert contents(sandbox / "out") == before
    assert not (sandbox / "new").exists()


def test_inspect_fits_on_a_screen_and_leads_with_what_is_wrong(sandbox):
    lines = sandbox.cli(
        "inspect", "llm", "--target", "cpu:x86-64", "--target", "cuda:sm_90", OPLOADER_JIT="off"
    ).stdout.splitlines()
    assert lines[0].endswith("problems:")
    assert "JIT     off (OPLOADER_JIT=off)" in "\n".join(lines[:6])
    assert len(lines) <= 45
    assert lines[-1].split() == ["topk_softmax", "unavailable", "unavailable"]


def test_the_shape_of_inspects_json(sandbox):
    sandbox.copy_scale_add()
    sandbox.origin()
    report = sandbox.report("inspect", "ops")
    assert sorted(report) == [
        "cache",
        "format",
        "jit",
        "opset",
        "plugin_folders",
        "plugins",
        "problems",
        "targets",
        "version",
    ]
    assert sorted(report["plugins"][0]) == [
        "devices",
        "evidence",
        "name",
        "no_devices",
        "passed_over",
        "path",
        "toolchains",
    ]
    assert report["cache"]["entries"] == 1
    cell = report["opset"]["ops"][0]["targets"][0]
    assert sorted(cell) == ["changed", "reason", "status", "target", "uncovered", "variants"]
    assert (cell["status"], cell["variants"]) == (
        "compilable",
        {"precompiled": 0, "cached": 1, "compilable": 1, "unavailable": 0},
    )
