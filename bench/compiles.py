"""Cold GPU compiles, which need no GPU."""

import shutil
import statistics
import subprocess
import tempfile

from measure import SCALE_ADD, duration, elapsed, header, row

import oploader


def cold(source, target, jobs):
    """Seconds for each variant."""
    with tempfile.TemporaryDirectory() as bundle:
        report = {}
        return elapsed(lambda: report.update(oploader.warm(source, target, bundle=bundle, jobs=jobs))) / len(
            report["built"]
        )


def nvcc():
    with tempfile.NamedTemporaryFile("w", suffix=".cu") as source:
        source.write(f'#include "{SCALE_ADD}/scale_add.cu"\nauto* entry = scale_add<float, 64>;\n')
        source.flush()
        return elapsed(
            lambda: subprocess.run(["nvcc", "-cubin", "-arch=sm_90a", source.name, "-o", "/dev/null"], check=True)
        )


def medians(*functions, rounds):
    return map(statistics.median, zip(*([function() for function in functions] for _ in range(rounds)), strict=True))


def run(random):
    header("compile, for each variant", "time", "against", "ratio")
    if shutil.which("nvcc"):
        ours, theirs = medians(lambda: cold(SCALE_ADD, "cuda:sm_90a", 1), nvcc, rounds=5)
        row("`scale_add` with NVRTC, against `nvcc -cubin`", duration(ours), duration(theirs), f"{ours / theirs:.2f}")
    for target in ("cuda:sm_90a", "rocm:gfx942"):
        try:
            two, one = medians(*(lambda t=target, j=jobs: cold("llm", t, j) for jobs in (2, 1)), rounds=3)
            row(
                f"`warm llm --target {target}`, `-j 2` against `-j 1`",
                duration(two),
                duration(one),
                f"{one / two:.2f} times as fast",
            )
        except oploader.NotAvailableError:
            row(target, "skipped: no compiler", "", "")
