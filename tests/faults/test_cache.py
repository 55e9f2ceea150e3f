"""The cache under many processes, damage and hostile hosts."""

import os
import random
import signal

import pytest
from helpers import (
    CALL_SCALE_ADD,
    artifacts,
    contents,
    finish,
    let_stamps_settle,
    manifest,
    one_impl,
    value,
    wait_until,
    wrapper,
    write_op,
)


@pytest.fixture
def warm(sandbox):
    """The one entry of a cache that a call has filled."""
    sandbox.copy_scale_add()
    sandbox.origin()
    (entry,) = artifacts(sandbox.cache)
    return entry


def test_many_processes_share_one_compile(sandbox):
    sandbox.copy_scale_add()
    processes = [sandbox.start_python(CALL_SCALE_ADD + "print(oploader.stats()['compiles'])") for _ in range(64)]
    assert sum(int(finish(process).stdout) for process in processes) == 1
    assert [path.suffix for path in (sandbox.cache / "v2").rglob("*") if path.is_file()] == [".opl"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_stopped_builder_is_not_waited_for(sandbox, number):
    sandbox.copy_scale_add()
    compiler = wrapper(sandbox, f'mkdir {sandbox / "started"} 2>/dev/null && exec sleep 1000; exec c++ "$@"')
    builder = sandbox.start_python(CALL_SCALE_ADD, OPLOADER_CXX=compiler)
    wait_until((sandbox / "started").exists)
    builder.send_signal(number)
    assert sandbox.origin(OPLOADER_CXX=compiler) == "compiled"
    builder.kill()
    finish(builder, -signal.SIGKILL)


def test_damage_is_noticed_and_mended(sandbox, warm):
    whole, rng = warm.read_bytes(), random.Random(1)
    flips = [(position, whole[position] ^ 1 << rng.randrange(8)) for position in (3, 18, 30, 200, len(whole) - 1)]
    for damaged in [b"", whole[:10], whole[:-1], whole + b"\0"] + [
        whole[:at] + bytes([to]) + whole[at + 1 :] for at, to in flips
    ]:
        warm.write_bytes(damaged)
        assert sandbox.report("cache", "verify", status=1)["artifacts"][0]["status"] == "damaged"
        assert sandbox.origin() == "compiled"
        assert warm.read_bytes() == whole


def test_running_code_outlives_its_file(sandbox, warm):
    sandbox.python(CALL_SCALE_ADD + f"open({str(warm)!r}, 'w').close()" + CALL_SCALE_ADD)


def test_entries_that_cannot_be_trusted(sandbox, warm):
    def as_link():
        warm.rename(sandbox / "elsewhere")
        warm.symlink_to(sandbox / "elsewhere")

    def as_another_key():
        sandbox.cli("warm", "ops")
        next(path for path in artifacts(sandbox.cache) if path != warm).rename(warm)

    def as_fifo():
        warm.unlink()
        os.mkfifo(warm)

    spoilers = {
        "writable by other users": lambda: warm.chmod(0o666),
        "a link": as_link,
        "renamed": as_another_key,
        "not a regular file": as_fifo,
    }
    if os.geteuid() == 0:
        spoilers["owned by another user"] = lambda: os.chown(warm, 12345, 12345)
    for reason, spoil in spoilers.items():
        spoil()
        assert reason in sandbox.error(OPLOADER_JIT="off")
        assert sandbox.origin() == "compiled"


@pytest.mark.parametrize(
    "variables",
    [
        {"OPLOADER_CACHE_DIR": "/proc/nowhere"},
        {"OPLOADER_CACHE_DIR": None, "HOME": None, "XDG_CACHE_HOME": None, "TMPDIR": "/proc/nowhere"},
    ],
)
def test_without_a_usable_cache_ops_run_with_one_warning(sandbox, variables):
    sandbox.copy_scale_add()
    stats = sandbox.stats(CALL_SCALE_ADD + CALL_SCALE_ADD.replace('"f"', '"d"'), **variables)
    assert stats["compiles"] == 2
    assert stats["stderr"].count("\n") == 1
    assert "cannot be cached" in stats["stderr"]


def test_the_best_warmed_target_is_used(sandbox, warm):
    device = sandbox.report("inspect")["targets"][0]
    if device in ("cpu:x86-64", "cpu:armv8-a"):
        pytest.skip("needs a CPU with a lesser level")
    warm.unlink()
    sandbox.cli("warm", "ops", "--target", "cpu:x86-64")
    assert sandbox.stats()["loaded"][0]["target"] == "cpu:x86-64"
    sandbox.cli("warm", "ops")
    assert sandbox.stats()["loaded"][0]["target"] == device


def call_variants(numbers):
    return f"import oploader\nop = oploader.load('ops').op\nfor k in {list(numbers)}: op(k)"


@pytest.fixture
def variants(sandbox):
    sandbox.write(
        "ops/manifest.json",
        manifest(one_impl("template <int> void f() {}", ["k: i32"], [], entry="f<K>", constants={"K": "k"})),
    )
    return lambda: sorted(entry["variant"] for entry in sandbox.report("cache", "list")["artifacts"])


def test_the_least_recently_used_entries_go(sandbox, variants):
    sandbox.stats(call_variants([1, 2, 3]))
    sandbox.stats(call_variants([1]))
    limit = int(3.5 * artifacts(sandbox.cache)[0].stat().st_size / 0.9)
    sandbox.stats(call_variants([4]), OPLOADER_CACHE_MAX_SIZE=limit)
    assert variants() == ["f<1>", "f<3>", "f<4>"]
    assert sandbox.report("cache", "prune", "--max-size", limit // 2)["entries"] == 2
    assert variants() == ["f<4>"]


def test_clear_touches_only_our_entries(sandbox, variants):
    sandbox.stats(call_variants([1]))
    (entry,) = artifacts(sandbox.cache)
    theirs = [
        sandbox.write(path, "mine")
        for path in ("cache/notes.txt", entry.with_name("model.opl"), entry.with_suffix(".bak"), f"other/{entry.name}")
    ]
    (entry.parent.parent / ("00" if entry.parent.name != "00" else "01")).symlink_to(sandbox / "other")
    abandoned = [sandbox.write(f"{entry}{suffix}", "") for suffix in (".lock", ".123.tmp")]
    for path in abandoned + theirs:
        os.utime(path, (0, 0))
    sandbox.cli("cache", "clear")
    assert variants() == []
    assert [path.exists() for path in theirs + abandoned] == [True] * 4 + [False] * 2


@pytest.mark.parametrize("name", ["v1", "v2", "memos"])
def test_a_bundle_in_the_caches_folder_is_left_alone(sandbox, name):
    sandbox.copy_scale_add()
    sandbox.cli("warm", "ops", "--bundle", sandbox.cache / name, "--target", "cpu:x86-64", OPLOADER_CACHE_DIR="other")
    before = contents(sandbox.cache / name)
    assert sandbox.origin(OPLOADER_CACHE_MAX_SIZE=1) == "compiled"
    sandbox.cli("cache", "clear")
    assert contents(sandbox.cache / name) == before


def test_a_damaged_memo_counts_for_nothing(sandbox):
    header = sandbox.write("system/v.h", "#define VALUE 1")
    write_op(sandbox, "#include <v.h>")
    compiler = {"OPLOADER_CXX": f"c++ -isystem {header.parent}"}
    let_stamps_settle()
    assert [value(sandbox, **compiler), value(sandbox, **compiler)] == [1, 1]
    (memo,) = (sandbox.cache / "memos").iterdir()
    header.write_text("#define VALUE 2")
    memo.write_bytes(memo.read_bytes()[:52])  # With no stamps left, all of them would hold.
    assert value(sandbox, **compiler) == 2
    sandbox.cli("cache", "clear")
    assert not contents(sandbox.cache)
