"""From `import` to the end of the first call, in new processes that have imported torch."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import (
    ROOT,
    SCALE_ADD,
    THROUGH_PYTHON,
    command_time,
    compare,
    duration,
    elapsed,
    header,
    medians,
    megabytes,
    row,
)

import oploader

# Several ranks are forks of one process, so that they start at one moment.
PROGRAM = """
import os, resource, sys, time, torch, peer
# tvm-ffi imports these if they are installed, which is not its own cost.
import ml_dtypes, cuda.bindings.driver
x, y, out = (torch.ones(2, 8) for _ in range(3))
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
def start():
    before, began = resident(), time.perf_counter()
    {statement}
    os.write(1, f"{{time.perf_counter() - began}} {{resident() - before}}\\n".encode())
if {ranks} == 1:
    start()
else:
    gate, opener = os.pipe()
    for _ in range({ranks}):
        if os.fork() == 0:
            os.close(opener), os.read(gate, 1), start(), os._exit(0)
    began = time.perf_counter()
    os.close(opener)
    assert all(os.wait()[1] == 0 for _ in range({ranks}))
    print(time.perf_counter() - began, 0)
"""
# Each keeps its ops, as a server does. Otherwise the time would include freeing them.
BUILT_IN = "import oploader; ops = oploader.load('llm'); ops.rms_norm(x, y[0], 1e-6, out)"
TVM_FFI = "ops = peer.tvm_ffi(); ops.call(x, y, 2.0, out)"
LOAD_INLINE = "ops = peer.load_inline(); ops.call(x, y, 2.0, out)"


def ours(folder=SCALE_ADD):
    return f"import oploader; ops = oploader.load({str(folder)!r}); ops.scale_add(x, y, 2.0, out)"


def measure_start(statement, cache, ranks=1):
    """Seconds, and the growth of resident memory."""
    caches = dict.fromkeys(("OPLOADER_CACHE_DIR", "TVM_FFI_CACHE_DIR", "TORCH_EXTENSIONS_DIR"), str(cache))
    command = [sys.executable, "-c", PROGRAM.format(statement=statement, ranks=ranks)]
    printed = subprocess.check_output(
        command, env={**os.environ, **caches}, cwd=ROOT / "bench", stderr=subprocess.DEVNULL
    )
    return tuple(map(float, printed.splitlines()[-1].split()))


def start(statement, cache=None, ranks=1):
    """Without a cache, on an empty one."""
    with contextlib.nullcontext(cache) if cache else tempfile.TemporaryDirectory() as folder:
        return measure_start(statement, folder, ranks)[0]


def bare_compile():
    source = f'#include "{SCALE_ADD}/scale_add.cpp"\nauto* entry = scale_add<float>;'
    with tempfile.TemporaryDirectory() as folder:
        command = ["c++", "-O3", "-march=native", "-shared", "-fPIC", "-xc++", "-", "-o", f"{folder}/bare.so"]
        return elapsed(lambda: subprocess.run(command, input=source.encode(), check=True))


def run(random):
    with tempfile.TemporaryDirectory() as cache:
        statements = ours(), TVM_FFI, LOAD_INLINE, BUILT_IN
        first = [start(statement, cache) for statement in statements]
        warm, tvm_ffi, load_inline, built_in = medians(*(lambda s=s: start(s, cache) for s in statements), rounds=15)
        memory = [measure_start(statement, cache)[1] for statement in (ours(), TVM_FFI)]
    cold, tvm_ffi_cold, built_in_cold, bare = medians(
        *(lambda s=s: start(s) for s in (ours(), TVM_FFI, BUILT_IN)), bare_compile, rounds=5
    )
    header("start", "oploader", "peer", "ratio")
    compare("warm cache, against tvm-ffi", warm, tvm_ffi, headline="A start with a warm cache, tvm-ffi")
    compare("warm cache, against `load_inline`", warm, load_inline)
    compare("empty cache, against tvm-ffi", cold, tvm_ffi_cold, headline="A start that compiles, tvm-ffi")
    compare("empty cache, against `load_inline`", cold, first[2])
    compare("empty cache, against the bare compiler", cold, bare)
    compare("resident memory added, against tvm-ffi", *memory, megabytes, "Resident memory added, tvm-ffi")
    row("`llm.rms_norm`, warm cache; empty cache", f"{duration(built_in)}; {duration(built_in_cold)}", "", "")


def crowd(random):
    header("until the last of 32 ranks has its result", "oploader", "tvm-ffi", "ratio")
    times = medians(*(lambda s=s: start(s, ranks=32) for s in (ours(), TVM_FFI)), rounds=3)
    compare("one empty cache", *times, headline="32 ranks that start on one empty cache, tvm-ffi")
    with tempfile.TemporaryDirectory() as cache:
        compare("one warm cache", *medians(*(lambda s=s: start(s, cache, 32) for s in (ours(), TVM_FFI)), rounds=5))


def many_ops(folder, count):
    manifest = json.loads((SCALE_ADD / "manifest.json").read_text())
    manifest["ops"].update({f"op{i}": manifest["ops"]["scale_add"] for i in range(count - 1)})
    shutil.copytree(SCALE_ADD, folder).joinpath("manifest.json").write_text(json.dumps(manifest, indent=2))
    return folder


def many_headers(folder, count, random, **versioned):
    """The source reaches them all, each from an earlier one."""
    shutil.copytree(SCALE_ADD, folder).joinpath("include").mkdir()
    texts = [
        f"#pragma once\n{'// a line of about the usual length, as in a real header' * 2}\n" * 50 for _ in range(count)
    ]
    for i in range(1, count):
        texts[random.randrange(i)] += f'#include "h{i}.h"\n'
    for i, text in enumerate(texts):
        (folder / f"include/h{i}.h").write_text(f"{text}constexpr int h{i} = {i};\n")
    (folder / "scale_add.cpp").write_text('#include "h0.h"\n' + (SCALE_ADD / "scale_add.cpp").read_text())
    manifest = json.loads((SCALE_ADD / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps({**manifest, "include_dirs": [{"path": "include", **versioned}]}))
    return folder


def system_headers(folder):
    """Includes of the standard library that bring in about 300 headers. Returns the folder, and how many they are."""
    names = [
        "algorithm",
        "array",
        "chrono",
        "cmath",
        "functional",
        "iostream",
        "map",
        "memory",
        "mutex",
        "random",
        "vector",
    ]
    source = shutil.copytree(SCALE_ADD, folder) / "scale_add.cpp"
    source.write_text("".join(f"#include <{name}>\n" for name in names) + source.read_text())
    rule = subprocess.check_output(["c++", "-std=c++17", "-M", source], text=True)
    return folder, len({word for word in rule.split() if word.startswith("/usr")})


def hits(random):
    """Only `load` and the first call, in a bare Python, so that a fraction of a millisecond shows."""
    program = """
import array, sys, time, oploader
x = array.array("f", [1, 2])
began = time.perf_counter()
oploader.load(sys.argv[1]).scale_add(x, x, 2.0, x)
print(time.perf_counter() - began)
"""
    with tempfile.TemporaryDirectory() as name:
        folder, count = system_headers(Path(name) / "ops")

        def hit(**variables):
            return float(
                subprocess.check_output([sys.executable, "-c", program, folder], env={**os.environ, **variables})
            )

        # With the JIT off the same entry is loaded, and neither the compiler nor its files are looked at.
        checked, unchecked = medians(hit, lambda: hit(OPLOADER_JIT="off"), rounds=101)
    header("a hit", "checked", "frozen", "added")
    row(f"with {count} system headers", *map(duration, (checked, unchecked, checked - unchecked)))


def fill_cache(cache, count, random):
    """With links to one artifact, under other keys."""
    start(ours(), cache)
    (entry,) = cache.rglob("*.opl")
    for _ in range(count - 1):
        lineage, key = random.randbytes(6).hex(), random.randbytes(16).hex()
        (cache / "v2" / lineage[:2]).mkdir(exist_ok=True)
        os.link(entry, cache / "v2" / lineage[:2] / ".".join([lineage, key, entry.name.split(".", 2)[2]]))
    return cache


def large_inputs(random):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cache = scratch / "cache"
        cases = {
            "a manifest of 500 ops": (ours(many_ops(scratch / "ops", 500)), cache),
            "1,000 headers": (ours(many_headers(scratch / "headers", 1000, random)), cache),
            "1,000 headers with a `version`": (
                ours(many_headers(scratch / "versioned", 1000, random, version="1")),
                cache,
            ),
            "a cache of 50,000 entries": (ours(), fill_cache(scratch / "full", 50_000, random)),
        }
        *times, peer = medians(*(lambda c=c: start(*c) for c in (*cases.values(), (TVM_FFI, cache))), rounds=5)
        header("a warm start with", "oploader", "tvm-ffi, with none of it", "ratio")
        for title, seconds in zip(cases, times, strict=True):
            compare(title, seconds, peer)
        print()
        header("command", "time")
        row("`inspect` of 500 ops", command("inspect", scratch / "ops", cache=cache))
        row("`inspect` with 50,000 entries", command("inspect", cache=scratch / "full"))
        row("`cache prune` of them, with nothing to remove", command("cache", "prune", cache=scratch / "full"))


def command(*words, cache, program=(Path(oploader.__file__).parent / "bin/oploader",)):
    return command_time(*program, *words, OPLOADER_CACHE_DIR=str(cache))


def commands(random):
    header("command, with a warm cache", "the program", "through Python's entry point")
    with tempfile.TemporaryDirectory() as cache:
        command("warm", "llm", cache=cache)
        for words in (
            ["--version"],
            ["inspect"],
            ["inspect", "llm"],
            ["warm", "llm"],
            ["verify", "llm"],
            ["cache", "verify"],
        ):
            row(
                f"`{' '.join(words)}`",
                command(*words, cache=cache),
                command(*words, cache=cache, program=THROUGH_PYTHON),
            )
