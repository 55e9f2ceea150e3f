"""The cost of one call on tiny tensors."""

import os
import subprocess
import sys
from timeit import Timer

import numpy
import peer
import torch
from measure import ROOT, SCALE_ADD, duration, header, row, side_by_side

import oploader

BUILT = os.path.join(os.environ.get("OPLOADER_TEST_BUILD", ROOT / "_build/main"), "bench")


def timer(statement, **names):
    # Bound in the set-up, the names are locals.
    return Timer(statement, setup=f"{', '.join(names)}, = given", globals={"given": list(names.values())})


def cpu(random):
    sys.path.insert(0, BUILT)
    import floor

    ours, theirs = oploader.load(SCALE_ADD).scale_add, peer.load(SCALE_ADD)
    header("call", "oploader", "tvm-ffi", "ratio", "floor")
    for name, make, fetch in (("NumPy", numpy.ones, floor.numpy), ("torch", torch.ones, floor.torch)):
        with torch.inference_mode():
            x, y, out = (make((2, 8)) for _ in range(3))
            times = side_by_side({f: timer("f(x, y, 2.0, out)", f=f, x=x, y=y, out=out) for f in (ours, theirs, fetch)})
            row(
                name,
                duration(times[ours]),
                duration(times[theirs]),
                f"{times[ours] / times[theirs]:.2f}",
                duration(times[fetch]),
            )
            # More geometries than a thread remembers, so that each call is planned afresh.
            views = [make((2, 8 + extra))[:, :8] for extra in random.sample(range(8000), 4000)]
            times = side_by_side(
                {f: timer("for x in views: f(x, y, 2.0, out)", f=f, views=views, y=y, out=out) for f in (ours, theirs)}
            )
            row(
                f"{name}, each with new strides",
                *(duration(times[f] / len(views)) for f in (ours, theirs)),
                f"{times[ours] / times[theirs]:.2f}",
                "",
            )
            statements = {
                "by keyword": "f(x, y, a=2.0, out=out)",
                "allocating": "f(x, y, 2.0)",
                "`supports`": "f.supports(x, y)",
            }
            for how, seconds in side_by_side(
                {k: timer(s, f=ours, x=x, y=y, out=out) for k, s in statements.items()}
            ).items():
                row(f"{name}, {how}", duration(seconds), "", "", "")
    print()
    subprocess.run([f"{BUILT}/c_call"], stderr=subprocess.DEVNULL, check=True)


BARE_LAUNCHES = """
#include <cuda.h>
#include "scale_add.cu"
int launches(float* out, const float* x, const float* y, int count, CUstream stream) {
  CUfunction kernel;
  if (cudaGetFuncBySymbol(&kernel, (void*)scale_add<float, 64>) != cudaSuccess) return 1;
  long n = 8;
  double a = 2;
  void* params[] = {&out, &x, &n, &y, &a, &n};
  int result = 0;
  while (count-- > 0) result |= cuLaunchKernel(kernel, 2, 1, 1, 64, 1, 1, 0, stream, params, nullptr);
  return result;
}
"""


def gpu(random):
    if not torch.cuda.is_available():
        return print("skipped: no GPU")
    from triton_peer import scale_add

    impl = {"backend": "cuda", "kind": "host", "code": BARE_LAUNCHES, "entry": "launches", "flags": ["-lcuda"]}
    op = {"args": ["x: f32[r, n]", "y: f32[r, n]", "count: i32"], "outputs": ["out: f32[r, n]"]}
    op["impls"] = [{**impl, "params": ["out", "x", "y", "count", "stream"]}]
    bare = oploader.load({"schema": 1, "name": "bare", "include_dirs": [SCALE_ADD], "ops": {"launches": op}}).launches
    ours = oploader.load(SCALE_ADD).scale_add
    count = 500  # Fewer than fill the driver's queue, so that only the host's time counts.
    with torch.inference_mode():
        x, y, out = (torch.ones(2, 8, device="cuda") for _ in range(3))
        names = {"x": x, "y": y, "out": out, "calls": range(count)}
        contenders = {
            "`cuLaunchKernel` from C": timer(f"f(x, y, {count}, out)", f=bare, **names),
            "oploader": timer("for _ in calls: f(x, y, 2.0, out)", f=ours, **names),
            "oploader, allocating": timer("for _ in calls: f(x, y, 2.0)", f=ours, **names),
            "torch.add": timer("for _ in calls: f(y, x, alpha=2.0, out=out)", f=torch.add, **names),
            "Triton": timer("for _ in calls: f[(2,)](out, x, 8, y, 2.0, 8, 64)", f=scale_add, **names),
        }
        times = side_by_side(contenders, rounds=41, seconds=0, before=torch.cuda.synchronize)
    header("launch", "host time", "ratio to oploader")
    for name, seconds in times.items():
        row(name, duration(seconds / count), f"{seconds / times['oploader']:.2f}")
