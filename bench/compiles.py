"""Cold compiles, which need no device."""

import shutil
import statistics
import subprocess
import tempfile
import time

from measure import SCALE_ADD, compare, duration, elapsed, header, medians, row

import oploader


def cold(source, target, jobs):
    """The seconds between one variant's end and the next one's, and each one's name."""
    ends = []
    with tempfile.TemporaryDirectory() as bundle:
        start = time.perf_counter()
        oploader.warm(
            source, target, bundle=bundle, jobs=jobs, progress=lambda *told: ends.append((time.perf_counter(), told[2]))
        )
    return [(end - before, name) for (end, name), before in zip(ends, [start, *(end for end, _ in ends)], strict=False)]


def mean(times):
    return statistics.mean(seconds for seconds, _ in times)


def nvcc():
    with tempfile.NamedTemporaryFile("w", suffix=".cu") as source:
        source.write(f'#include "{SCALE_ADD}/scale_add.cu"\nauto* entry = scale_add<float, 64>;\n')
        source.flush()
        return elapsed(
            lambda: subprocess.run(["nvcc", "-cubin", "-arch=sm_90a", source.name, "-o", "/dev/null"], check=True)
        )


def run(random):
    if shutil.which("nvcc"):
        header("compile", "oploader", "peer", "ratio")
        times = medians(lambda: mean(cold(SCALE_ADD, "cuda:sm_90a", 1)), nvcc, rounds=5)
        compare("`scale_add` with NVRTC, against `nvcc -cubin`", *times, headline="A GPU compile, nvcc")
        print()
    header("`warm llm` for", "variants", "mean", "slowest", "speed-up of `-j 2`")
    for target in (oploader.devices()[0]["target"], "cuda:sm_90a", "rocm:gfx942"):
        try:
            one, two = cold("llm", target, 1), cold("llm", target, 2)
            seconds, name = max(one)
            slowest = f"{duration(seconds)}, `{name.partition(' ')[2].partition(' for ')[0]}`"
            row(f"`{target}`", len(one), duration(mean(one)), slowest, f"{mean(one) / mean(two):.2f}")
        except oploader.NotAvailableError:
            row(f"`{target}`", "skipped: no compiler", "", "", "")
