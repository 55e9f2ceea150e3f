"""From `import` to the end of the first call, in a new process that has imported torch."""

import os
import statistics
import subprocess
import sys
import tempfile

from measure import ROOT, SCALE_ADD, duration, elapsed, header, row

PROGRAM = """
import time, torch, peer
# tvm-ffi imports these if they are installed, which is not its own cost.
import ml_dtypes, cuda.bindings.driver
x, y, out = (torch.ones(2, 8) for _ in range(3))
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""
OURS = f"import oploader; oploader.load({str(SCALE_ADD)!r}).scale_add(x, y, 2.0, out)"
BUILT_IN = "import oploader; oploader.load('llm').rms_norm(x, y[0], 1e-6, out)"
THEIRS = "peer.tvm_ffi().call(x, y, 2.0, out)"
LOAD_INLINE = "peer.load_inline().call(x, y, 2.0, out)"


def start(statement, cache):
    environment = {**os.environ, "OPLOADER_CACHE_DIR": cache, "TVM_FFI_CACHE_DIR": cache}
    command = [sys.executable, "-c", PROGRAM.format(statement)]
    return float(subprocess.check_output(command, env=environment, cwd=ROOT / "bench"))


def bare_compile(folder):
    source = f'#include "{SCALE_ADD}/scale_add.cpp"\nauto* entry = scale_add<float>;'
    command = ["c++", "-O3", "-march=native", "-shared", "-fPIC", "-xc++", "-", "-o", f"{folder}/bare.so"]
    return elapsed(lambda: subprocess.run(command, input=source.encode(), check=True))


def run(random):
    samples = []
    for _ in range(7):
        with tempfile.TemporaryDirectory() as cache:
            # Each twice: on an empty cache, then on the one that this left.
            samples.append([start(s, cache) for s in (OURS, THEIRS, BUILT_IN) * 2] + [bare_compile(cache)])
    cold, peer_cold, built_in_cold, warm, peer_warm, built_in_warm, bare = map(
        statistics.median, zip(*samples, strict=True)
    )
    header("start", "oploader", "peer", "ratio")
    row("warm cache, against tvm-ffi", duration(warm), duration(peer_warm), f"{warm / peer_warm:.3f}")
    row("empty cache, against tvm-ffi", duration(cold), duration(peer_cold), f"{cold / peer_cold:.3f}")
    row("empty cache, against the bare compiler", duration(cold), duration(bare), f"{cold / bare:.2f}")
    row("`llm.rms_norm`, warm cache", duration(built_in_warm), "", "")
    row("`llm.rms_norm`, empty cache", duration(built_in_cold), "", "")
