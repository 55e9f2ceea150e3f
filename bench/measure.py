"""Timing and tables."""

import os
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCALE_ADD = ROOT / "examples/scale_add"
THROUGH_PYTHON = sys.executable, "-m", "oploader"
HEADLINES = {}


def side_by_side(contenders, rounds=15, seconds=0.02, before=lambda: None):
    """The median seconds of each contender, a timeit.Timer or a function. They take turns, so noise hits all alike."""
    timers = {name: c if isinstance(c, timeit.Timer) else timeit.Timer(c) for name, c in contenders.items()}
    numbers = {name: max(1, int(seconds / (timer.timeit(3), timer.timeit(3) / 3)[1])) for name, timer in timers.items()}
    samples = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            before()
            samples[name].append(timer.timeit(numbers[name]) / numbers[name])
    return {name: statistics.median(values) for name, values in samples.items()}


def elapsed(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def command_time(*words, **variables):
    """The median of five runs, as text."""

    def run():
        subprocess.run(words, env={**os.environ, **variables}, check=True, capture_output=True)

    return duration(statistics.median(elapsed(run) for _ in range(5)))


def duration(seconds):
    scale, unit = next(
        (s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")) if seconds >= s or u == "ns"
    )
    return f"{seconds / scale:.3g} {unit}"


def header(*columns):
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def compare(title, ours, theirs, show=duration, headline=None):
    """A row, and with `headline` also a bar of the chart."""
    if headline:
        HEADLINES[headline] = ours / theirs
    row(title, show(ours), show(theirs), f"{ours / theirs:.2g}" if ours < theirs / 10 else f"{ours / theirs:.2f}")


def megabytes(count):
    return f"{count / 2**20:.1f} MiB"


def medians(*functions, rounds):
    """Of what each function returns. They take turns."""
    return map(statistics.median, zip(*([function() for function in functions] for _ in range(rounds)), strict=True))
