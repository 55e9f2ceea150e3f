"""The built-in ops against a copy of as many bytes, and against torch."""

import statistics
from dataclasses import dataclass

import torch
from measure import duration, header, row, side_by_side

import oploader

OPS = oploader.load("llm")
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


@dataclass
class Case:
    ours: object
    ours_allocating: object
    peer: object
    arguments: tuple
    moved: int  # elements read and written


def torch_rms_norm(x, weight):
    return torch.nn.functional.rms_norm(x, weight.shape, weight, 1e-6)


def torch_fused_add_rms_norm(x, residual, weight):
    total = residual + x
    x.copy_(torch_rms_norm(total, weight))
    residual.copy_(total)


def torch_silu_and_mul(x):
    gate, up = x.chunk(2, -1)
    return torch.nn.functional.silu(gate) * up


def torch_rotary_embedding(positions, query, key, table):
    cos, sin = table[positions].unsqueeze(1).chunk(2, -1)
    for tensor in (query, key):
        a, b = tensor.chunk(2, -1)
        tensor.copy_(torch.cat((a * cos - b * sin, b * cos + a * sin), -1))


def rms_norm(make, rows, n):
    x, weight, out, op = make(rows, n), make(n), make(rows, n), OPS.rms_norm
    return Case(lambda: op(x, weight, 1e-6, out), lambda: op(x, weight), torch_rms_norm, (x, weight), 2 * rows * n)


def fused_add_rms_norm(make, rows, n):
    # A zero weight keeps the residual from growing as the call is repeated.
    x, residual, weight, op = make(rows, n), make(rows, n), make(n) * 0, OPS.fused_add_rms_norm
    return Case(lambda: op(x, residual, weight), None, torch_fused_add_rms_norm, (x, residual, weight), 4 * rows * n)


def silu_and_mul(make, rows, n):
    x, out, op = make(rows, 2 * n), make(rows, n), OPS.silu_and_mul
    return Case(lambda: op(x, out), lambda: op(x), torch_silu_and_mul, (x,), 3 * rows * n)


def rotary_embedding(make, rows, n):
    heads, op = max(n // 128, 1), OPS.rotary_embedding
    query, key, angles = make(rows, heads, 128), make(rows, max(heads // 4, 1), 128), make(4096, 64)
    positions, table = torch.arange(rows, device=query.device) % 4096, torch.cat((angles.cos(), angles.sin()), -1)
    moved = 2 * (query.numel() + key.numel())
    return Case(
        lambda: op(positions, query, key, table), None, torch_rotary_embedding, (positions, query, key, table), moved
    )


CASES = (rms_norm, fused_add_rms_norm, silu_and_mul, rotary_embedding)


def maker(dtype, device):
    return lambda *shape: torch.empty(shape, dtype=dtype, device=device).uniform_(-2, 2)


def compiled(case):
    torch._dynamo.reset()
    function = torch.compile(case.peer, dynamic=False)
    return lambda: function(*case.arguments)


def copy_of(case, make):
    source, destination = make(case.moved // 2), make(case.moved // 2)
    return lambda: destination.copy_(source)


@torch.inference_mode()
def cpu(random):
    widths = (4096, random.randrange(600, 9000))
    header("share of `copy_`'s bandwidth, 256 MiB", *(f"{name}, n={n}" for n in widths for name in DTYPES))
    for make_case in CASES:
        cells = []
        for n, dtype in ((n, dtype) for n in widths for dtype in DTYPES.values()):
            case = make_case(maker(dtype, "cpu"), (256 << 20) // (n * dtype.itemsize), n)
            times = side_by_side({"ours": case.ours, "copy": copy_of(case, maker(dtype, "cpu"))}, rounds=9)
            cells.append(f"{times['copy'] / times['ours']:.0%}")
        row(f"`{make_case.__name__}`", *cells)
    print()
    header(
        "few rows, allocating the output", "shape", "oploader", "eager", "torch.compile", "times as fast as the better"
    )
    for make_case in CASES:
        for name, rows, n in (
            ("f32", 1, 4096),
            ("f32", 8, 4096),
            ("bf16", 1, 4096),
            ("bf16", 8, 4096),
            ("f16", random.randint(1, 8), widths[1]),
        ):
            case = make_case(maker(DTYPES[name], "cpu"), rows, n)
            contenders = {"ours": case.ours_allocating or case.ours, "eager": lambda c=case: c.peer(*c.arguments)}
            ours, *peers = side_by_side({**contenders, "compiled": compiled(case)}).values()
            row(
                f"`{make_case.__name__}`",
                f"{name} {rows}x{n}",
                *map(duration, (ours, *peers)),
                f"{min(peers) / ours:.1f}",
            )


def on_device(contenders, calls=10, rounds=9):
    """The median seconds that the GPU spends on each, in turns."""
    samples = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, function in contenders.items():
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            function()
            start.record()
            for _ in range(calls):
                function()
            end.record()
            end.synchronize()
            samples[name].append(start.elapsed_time(end) / calls / 1e3)
    return {name: statistics.median(values) for name, values in samples.items()}


@torch.inference_mode()
def gpu(random):
    if not torch.cuda.is_available():
        return print("skipped: no GPU")
    header("512 MiB", "shape", "time", "share of a copy's bandwidth", "times as fast as torch.compile")
    shapes = (
        ("bf16", 4096),
        ("f32", 4096),
        ("f16", 8 * random.randrange(100, 2000)),
        ("bf16", 128),
        ("bf16", random.randrange(801, 9000, 2)),
    )
    for make_case in CASES:
        for name, n in shapes:
            make = maker(DTYPES[name], "cuda")
            case = make_case(make, (512 << 20) // (n * DTYPES[name].itemsize), n)
            ours, copy, peer = on_device(
                {"ours": case.ours, "copy": copy_of(case, make), "compiled": compiled(case)}
            ).values()
            row(f"`{make_case.__name__}`", f"{name} n={n}", duration(ours), f"{copy / ours:.0%}", f"{peer / ours:.2f}")
