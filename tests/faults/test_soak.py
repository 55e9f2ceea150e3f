"""Many processes on one small cache, while others make trouble. SOAK_STARTS sets the length."""

import collections
import contextlib
import itertools
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from helpers import artifacts, manifest, one_impl

import oploader


def test_no_wrong_result_no_hang_and_nothing_left_behind(sandbox, caller, record_property):
    sandbox.environment["OPLOADER_CACHE_MAX_SIZE"] = "120K"
    edits, running, counts, finished = [1, 1], set(), collections.Counter(), threading.Event()

    def call(seed):
        k, oldest = int(random.Random(seed).expovariate(0.5)), edits[0]
        running.add(process := caller.start(k=k))
        stdout, stderr = process.communicate(timeout=120)
        running.discard(process)
        if process.returncode != -9:
            assert (process.returncode, stderr) == (0, "")
            assert int(stdout) // 10**6 == k
            assert oldest <= int(stdout) % 10**6 <= edits[1]
        return "killed" if process.returncode else "answered"

    def edit(rng):
        edits[1] += 1
        caller.edit(edits[1])
        edits[0] += 1

    def kill(rng):
        for process in rng.sample(processes := list(running), min(len(processes), 3)):
            process.kill()

    def corrupt(rng):
        with contextlib.suppress(OSError, IndexError), rng.choice(artifacts(sandbox.cache)).open("r+b") as file:
            file.seek(rng.randrange(9000))
            file.truncate() if rng.random() < 0.5 else file.write(b"\xa5")

    def prune(rng):
        sandbox.cli("cache", *rng.choice([["clear"], ["list"], ["prune", "--max-size=50K"], ["prune"]]))

    def make_trouble():
        rng = random.Random(0)
        for trouble in itertools.cycle([kill, corrupt, kill, edit, kill, corrupt, prune]):
            if finished.wait(0.05):
                return
            trouble(rng)
            counts[trouble.__name__] += 1

    with ThreadPoolExecutor(33) as pool:
        troubles = pool.submit(make_trouble)
        try:
            outcomes = collections.Counter(pool.map(call, range(int(os.environ.get("SOAK_STARTS", 1000)))))
        finally:
            finished.set()
        troubles.result()
    assert min(outcomes["answered"], outcomes["killed"], counts["edit"], counts["corrupt"], counts["prune"]) > 0
    record_property("counts", {**outcomes, **counts})

    # What killed builders left goes with the next compile, and from the cache once it is a minute old.
    caller.edit(1)
    caller.check()
    for path in sandbox.cache.rglob("*.opl.*"):
        os.utime(path, (0, 0))
    sandbox.cli("cache", "prune")
    files = [path for path in sandbox.cache.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".opl", ".memo"}
    assert sum(path.stat().st_size for path in files) <= 120 << 10
    assert not list(sandbox.temporary.iterdir())


def test_memory_and_descriptors_stay_flat_over_ten_million_calls(sandbox, caller):
    _, early, late = (
        list(map(int, line.split())) for line in sandbox.run([caller.program, "ops", 7, 10**7]).stdout.splitlines()
    )
    assert late[0] <= early[0] + 32
    assert late[1] == early[1]


def test_every_build_input_and_nothing_else_is_in_the_key(sandbox):
    rng = random.Random(3)
    files = {
        "k.cpp": '#include "a.h"\n#include <b.h>\ntemplate <class, int> void f() {} ',
        "a.h": "// a ",
        "inc/b.h": '#include "deep/c.h"\n',
        "inc/deep/c.h": "// c ",
    }
    impl = {
        "source": "k.cpp",
        "entry": "f<T, K>",
        "constants": {"K": "1"},
        "defines": {"A": "1", "B": "2"},
        "flags": ["-O1", "-DC"],
    }

    def is_cached(changed_files=(), dtype="f32", op=(), folders=("inc", "more"), **changes):
        for name in ("more/b.h", "inc/a.h", "b.h"):
            (sandbox / "ops" / name).unlink(missing_ok=True)
        for name, text in {**files, "more/unused.h": str(rng.random()), **dict(changed_files)}.items():
            sandbox.write(f"ops/{name}", text)
        keys = {"types": {"T": [dtype]}, **dict(op)}
        sandbox.write(
            "ops/manifest.json",
            manifest(one_impl(None, ["x: T[n]"], [], op=keys, **{**impl, **changes}), include_dirs=folders),
        )
        return oploader.inspect(sandbox / "ops")["opset"]["ops"][0]["targets"][0]["status"] == "cached"

    assert not is_cached()
    oploader.warm(sandbox / "ops")
    for _ in range(100):
        name, text = rng.choice(list(files.items()))
        at = rng.randrange(len(text))
        assert not is_cached({name: text[:at] + rng.choice(["", "~", text[at] * 2]) + text[at + 1 :]})
    for changes in (
        {"dtype": "f64"},
        {"entry": "f<T, K + 0>"},
        {"constants": {"K": "2"}},
        {"spell": {"T": {"f32": "int"}}},
        {"defines": {"A": "12", "B": ""}},
        {"defines": {"A": "1"}, "flags": ["B=2", "-O1", "-DC"]},
        {"flags": ["-DC", "-O1"]},
        {"flags": ["-O1 -DC"]},
        {"kind": "host"},
        {"folders": ("more", "inc"), "changed_files": {"more/b.h": ""}},
    ):
        assert not is_cached(**changes), changes
    for changes in (
        {},
        {"op": {"doc": "New."}},
        {"when": "n > 0"},
        {"constants": {"K": "2 - 1"}},
        {"changed_files": {"more/b.h": "", "inc/a.h": "", "b.h": ""}},
    ):
        assert is_cached(**changes), changes
