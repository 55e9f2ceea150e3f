"""Runs one op on NumPy arrays in three new processes: compiled, from the cache, and from a bundle."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np


def first_call(title):
    x, weight = np.random.default_rng(0).normal(size=(8, 4096)).astype(np.float32), np.ones(4096, np.float32)
    start = time.perf_counter()
    import oploader

    rms_norm = oploader.load("llm").rms_norm
    y = rms_norm(x, weight)
    first = time.perf_counter()
    for _ in range(1000):
        rms_norm(x, weight, out=y)
    each = (time.perf_counter() - first) / 1000
    np.testing.assert_allclose(y, x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6), rtol=1e-5)
    (kernel,) = oploader.stats()["loaded"]
    print(
        f"{title:30}{kernel['variant']} for {kernel['target']}: {kernel['origin']:9}"
        f"import to first result {(first - start) * 1e3:5.1f} ms, then {each * 1e6:.1f} µs a call"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:

        def run(*command, **variables):
            environment = {**os.environ, "OPLOADER_CACHE_DIR": f"{folder}/cache", **variables}
            subprocess.run([sys.executable, *command], env=environment, check=True)

        run(__file__, "empty cache")
        run(__file__, "again")
        print("\n$ oploader warm llm --bundle DIR", flush=True)
        run("-m", "oploader", "warm", "llm", "--bundle", f"{folder}/bundle", "--skip-unavailable")
        print(flush=True)
        frozen = {"OPLOADER_JIT": "off", "PATH": "", "OPLOADER_CACHE_DIR": f"{folder}/empty"}
        run(__file__, "bundle, JIT off, no compiler", OPLOADER_BUNDLE_PATH=f"{folder}/bundle", **frozen)


if __name__ == "__main__":
    first_call(sys.argv[1]) if sys.argv[1:] else main()
