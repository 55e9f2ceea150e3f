"""The cost of one call on tiny tensors."""

import importlib.util
import os
import subprocess
import threading
from timeit import Timer

import numpy
import peer
import torch
from measure import ROOT, SCALE_ADD, compare, duration, elapsed, header, row, side_by_side

import oploader
import oploader.torch

BUILT = os.path.join(os.environ.get("OPLOADER_TEST_BUILD", ROOT / "_build/main"), "bench")
TEN = {
    "args": ["mut a: f32[r, n]", *(f"{name}: f32[r, n]" for name in "bcdef"), "i: i64", "j: i64", "p: f64", "q: f64"],
    "impls": [
        {
            "backend": "cpu",
            "code": "void f(float*, " + "const float*, " * 5 + "long, long, double, double) {}",
            "entry": "f",
            "params": list("abcdefijpq"),
        }
    ],
}


def timer(statement, **names):
    # Bound in the set-up, the names are locals.
    return Timer(statement, setup=f"{', '.join(names)}, = given", globals={"given": list(names.values())})


def against(title, ours, theirs, count=1, headline=None, **names):
    """Times two statements, in which `f` is our op and `g` the peer's."""
    own, other = side_by_side({"ours": timer(ours, **names), "theirs": timer(theirs, **names)}).values()
    compare(title, own / count, other / count, headline=headline)


def frameworks():
    yield "NumPy", lambda *shape: numpy.ones(shape, "f4"), numpy.empty_like
    yield "torch", torch.ones, torch.empty_like
    if importlib.util.find_spec("paddle"):
        import paddle

        yield "Paddle", lambda *shape: paddle.ones(shape), paddle.empty_like


@torch.inference_mode()
def cpu(random):
    theirs = peer.tvm_ffi(more=True)
    ops = {"f": oploader.load(SCALE_ADD).scale_add, "g": theirs.call, "g10": theirs.ten}
    ops["f10"] = oploader.load({"schema": 1, "name": "ten", "ops": {"ten": TEN}}).ten
    passed = "g(x, y, 2.0, out)"
    header("call", "oploader", "tvm-ffi", "ratio")
    for name, make, empty_like in frameworks():
        rows, n = random.randint(1, 4), random.randint(4, 16)
        names = {**ops, "x": make(rows, n), "y": make(rows, n), "out": make(rows, n), "empty_like": empty_like}
        against(name, "f(x, y, 2.0, out)", passed, headline=f"A call on {name} tensors, tvm-ffi", **names)
        against(f"{name}, allocating", "f(x, y, 2.0)", "g(x, y, 2.0, empty_like(x))", **names)
        if name == "Paddle":
            continue
        against(f"{name}, by keyword", "f(x, y, a=2.0, out=out)", passed, **names)
        against(f"{name}, a view", "f(x, y, 2.0, out)", passed, **{**names, "x": make(rows, 3 * n)[:, n : 2 * n]})
        ten = "(out, x, y, x, y, x, 1, 2, 3.0, 4.0)"
        against(f"{name}, ten arguments", f"f10{ten}", f"g10{ten}", **names)
        against(f"{name}, `supports`", "f.supports(x, y, 2.0, out)", passed, **names)
        # The second is more geometries than a thread remembers, so that each call is planned afresh.
        for count, how in ((64, "64 strides in turn"), (4000, "never the same strides")):
            views = [make(2, n + extra)[:, :n] for extra in random.sample(range(8000), count)]
            names.update(views=views, y=make(2, n), out=make(2, n))
            headline = "A torch call with a new shape, tvm-ffi" if name == "torch" and count > 64 else None
            loops = "for x in views: f(x, y, 2.0, out)", f"for x in views: {passed}"
            against(f"{name}, {how}", *loops, count, headline, **names)
    if importlib.util.find_spec("jax"):
        import jax.numpy as jnp

        # Both get a NumPy output where they cannot make JAX's.
        names = {
            **ops,
            "x": jnp.ones((2, 8)),
            "out": memoryview(numpy.ones((2, 8), "f4")),
            "array": numpy.ones((2, 8), "f4"),
        }
        against("JAX", "f(x, x, 2.0, out)", "g(x, x, 2.0, array)", **names)
        names.update(empty=numpy.empty, adopt=jnp.from_dlpack)
        against("JAX, allocating", "f(x, x, 2.0)", "a = empty((2, 8), 'f4'); g(x, x, 2.0, a); adopt(a)", **names)
    x, y = torch.ones(2, 8), torch.ones(2, 8)
    own, other = (min(from_threads(op, x, y) for _ in range(5)) for op in (ops["f"], ops["g"]))
    compare("torch, from eight threads", own, other)


def from_threads(op, x, y, threads=8, calls=50_000):
    def work():
        with torch.inference_mode():
            out = torch.empty_like(x)
            for _ in range(calls):
                op(x, y, 2.0, out)

    team = [threading.Thread(target=work) for _ in range(threads)]
    return elapsed(lambda: [thread.start() for thread in team] + [thread.join() for thread in team]) / threads / calls


@torch.no_grad()
def in_torch(random):
    ops = oploader.load(SCALE_ADD)
    plain, registered = ops.scale_add, oploader.torch.register(ops).scale_add

    @torch.library.custom_op("bench::allocating", mutates_args=())
    def allocating(x: torch.Tensor, y: torch.Tensor, a: float) -> torch.Tensor:
        return plain(x, y, a)

    @torch.library.custom_op("bench::writing", mutates_args=["out"])
    def writing(x: torch.Tensor, y: torch.Tensor, a: float, out: torch.Tensor) -> None:
        plain(x, y, a, out)

    names = dict(zip(("x", "y", "out"), torch.ones(3, 2, random.randint(4, 16)).unbind(), strict=True), torch=torch)
    passed, by_keyword = "(x, y, 2.0, out)", "(x, y, 2.0, out=out)"
    header("call on torch tensors", "oploader", "peer", "ratio")
    against(
        "plain, against `load_inline`",
        f"f{passed}",
        f"g{passed}",
        f=plain,
        g=peer.load_inline().call,
        headline="A call on torch tensors, load_inline",
        **names,
    )
    against(
        "plain, against a C++ op in `torch.ops`",
        f"f{passed}",
        f"g{passed}",
        f=plain,
        g=torch.ops.peer.call.default,
        **names,
    )
    against("plain, against `torch.add`", f"f{passed}", "torch.add(y, x, alpha=2.0, out=out)", f=plain, **names)
    against(
        "registered, against `custom_op`",
        "f(x, y, 2.0)",
        "g(x, y, 2.0)",
        f=registered.default,
        g=allocating,
        headline="A registered torch op, custom_op",
        **names,
    )
    against(
        "registered `.into`, against a C++ op in `torch.ops`",
        f"f{passed}",
        f"g{passed}",
        f=registered.into,
        g=torch.ops.peer.call.default,
        **names,
    )
    against(
        "registered `.out`, against `custom_op`", f"f{by_keyword}", f"g{passed}", f=registered.out, g=writing, **names
    )

    # Two teams of threads that spin would slow each other down.
    x, weight, matrix = torch.randn(64, 1024), torch.ones(1024), torch.randn(1024, 1024) / 32
    norm = oploader.load("llm").rms_norm
    functions = {
        "ours": lambda: norm(x, weight),
        "product": lambda: x @ matrix,
        "both": lambda: norm(x @ matrix, weight),
    }
    own, product, both = side_by_side(functions).values()
    compare("`rms_norm` after each matrix product, against the two alone", both, own + product)


def from_c(random):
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
        if importlib.util.find_spec("cupy"):
            import cupy

            source = (SCALE_ADD / "scale_add.cu").read_text()
            kernel = cupy.RawModule(code=source, name_expressions=["scale_add<float, 64>"]).get_function(
                "scale_add<float, 64>"
            )
            arrays = dict(zip(("x", "y", "out"), map(cupy.from_dlpack, (x, y, out)), strict=True), calls=range(count))
            contenders["oploader, on CuPy arrays"] = timer("for _ in calls: f(x, y, 2.0, out)", f=ours, **arrays)
            contenders["CuPy's `RawKernel`"] = timer(
                "for _ in calls: f((2,), (64,), (out, x, 8, y, 2.0, 8))", f=kernel, **arrays
            )
        times = side_by_side(contenders, rounds=41, seconds=0, before=torch.cuda.synchronize)
    header("launch", "host time", "ratio to oploader")
    for name, seconds in times.items():
        row(name, duration(seconds / count), f"{seconds / times['oploader']:.2f}")
