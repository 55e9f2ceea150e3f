"""Bundles of ten and of ten thousand artifacts."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import THROUGH_PYTHON, command_time, duration, header, row

import oploader

TIMED = "import oploader, time\nstart = time.perf_counter()\nops = oploader.load({!r})\n{}\nprint(time.perf_counter() - start)"
COUNT = 10000


def op_set(folder, count):
    impl = {"backend": "cpu", "code": "template <int> void f() {}", "entry": "f<K>", "params": []}
    op = {"args": ["k: i32"], "impls": [{**impl, "constants": {"K": "k"}, "prebuild": {"K": f"1..{count}"}}]}
    folder.mkdir()
    (folder / "manifest.json").write_text(json.dumps({"schema": 1, "name": "many", "ops": {"op": op}}))
    oploader.warm(folder, bundle=folder / "bundle")
    return str(folder)


def in_new_process(folder, statement, **variables):
    return float(
        subprocess.check_output(
            [sys.executable, "-c", TIMED.format(folder, statement)], env={**os.environ, **variables}
        )
    )


def run(random):
    with tempfile.TemporaryDirectory() as scratch:
        small, large = op_set(Path(scratch, "small"), 10), op_set(Path(scratch, "large"), COUNT)
        samples = [
            [in_new_process(folder, f"ops.op({random.randint(1, 10)})") for folder in (small, large)] for _ in range(31)
        ]
        few, many = map(statistics.median, zip(*samples, strict=True))
        header(f"with {COUNT} artifacts in a bundle", "time")
        row("load and first call", f"{duration(many)}, {many / few:.2f} times that with ten")
        row("`oploader warm --check`", command_time(*THROUGH_PYTHON, "warm", large, "--check"))
        row("`oploader inspect`", command_time(*THROUGH_PYTHON, "inspect", large))
        row(
            "`oploader warm --bundle`, with nothing to do",
            command_time(*THROUGH_PYTHON, "warm", large, "--bundle", f"{large}/bundle"),
        )
        in_new_process(large, "for k in range(1, 201): ops.op(k)", OPLOADER_RECORD=f"{scratch}/record")
        row(
            "`preload` of 200 variants",
            duration(statistics.median(in_new_process(large, f"ops.preload('{scratch}/record')") for _ in range(9))),
        )
