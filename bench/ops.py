"""The built-in ops against a copy of as many bytes, and against torch."""

import functools
import os
import statistics

import cases
import torch
from cases import CHOOSING, FIRST_FOUR, LLAMA, QWEN, SMOL, STREAMING, Maker, drawn_model
from measure import duration, header, row, side_by_side

import oploader

OPS = oploader.load("llm")
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def chosen(builders):
    """BENCH_OPS narrows a run to some ops."""
    return [
        builder for builder in builders if builder.__name__ in os.environ.get("BENCH_OPS", builder.__name__).split(",")
    ]


def large_case(builder, make, model, moved):
    return builder(make, model, max(1, 16 * moved // builder(make, model, 16).moved))


def ours(builder, case, allocating=False):
    op = OPS[builder.__name__]
    results = None if allocating else op(*case.arguments)
    outputs = () if results is None else results if isinstance(results, tuple) else (results,)
    parameters = list(op.__signature__.parameters)[:-2]
    return functools.partial(
        op, *case.arguments, **dict(zip(parameters[len(parameters) - len(outputs) :], outputs, strict=True))
    )


def eager(case):
    return functools.partial(case.peer, *case.arguments)


def compiled(case):
    torch._dynamo.reset()
    torch._dynamo.config.suppress_errors = True  # What Inductor cannot compile runs eagerly.
    return functools.partial(torch.compile(case.peer, dynamic=False), *case.arguments)


def copy_of(case, make):
    source, destination = (make(case.moved // 8, dtype=torch.float32) for _ in range(2))
    return functools.partial(destination.copy_, source)


def shapes_and_names(random, *shapes):
    shapes = [(model or drawn_model(random), name) for model, name in shapes]
    return shapes, [f"{model.name} {name}" for model, name in shapes]


@torch.inference_mode()
def cpu_bandwidth(random):
    shapes, names = shapes_and_names(
        random, (LLAMA, "f32"), (LLAMA, "f16"), (LLAMA, "bf16"), (QWEN, "bf16"), (SMOL, "f32"), (None, "bf16")
    )
    header("share of `copy_`'s bandwidth, moving 512 MiB", *names, "`copy_`, GB/s")
    for builder in chosen(STREAMING):
        cells, rates = [], []
        for model, name in shapes:
            make = Maker(DTYPES[name], "cpu")
            case = large_case(builder, make, model, 512 << 20)
            own, copy = side_by_side({"ours": ours(builder, case), "copy": copy_of(case, make)}, rounds=7).values()
            cells.append(f"{copy / own:.0%}")
            rates.append(case.moved / copy / 1e9)
        row(f"`{builder.__name__}`", *cells, f"{min(rates):.0f} to {max(rates):.0f}")


@torch.inference_mode()
def cpu(random):
    shapes, names = shapes_and_names(random, (LLAMA, "bf16"), (None, "f32"), (QWEN, "bf16"))
    counts = (1, 8, 512)
    header(
        "time, and times as fast as the better of eager and torch.compile",
        *(f"{count} of {name}" for count, name in zip(counts, names, strict=True)),
    )
    for builder in chosen(STREAMING + CHOOSING):
        cells = []
        for tokens, (model, name) in zip(counts, shapes, strict=True):
            per_sequence = builder in (cases.paged_attention, cases.apply_penalties, cases.sample)
            case = builder(Maker(DTYPES[name], "cpu"), model, min(tokens, 32) if per_sequence else tokens)
            own, *peers = side_by_side(
                {"ours": ours(builder, case, True), "eager": eager(case), "compiled": compiled(case)}, rounds=9
            ).values()
            cells.append(f"{duration(own)}, {min(peers) / own:.1f}")
        row(f"`{builder.__name__}`", *cells)


@torch.inference_mode()
def cpu_attention(random):
    header("`paged_attention`, one sequence of 65,536", "time", "share of read bandwidth", "times as fast as SDPA")
    for (model, name), title in zip(
        *shapes_and_names(random, (LLAMA, "bf16"), (LLAMA, "f32"), (QWEN, "f16"), (None, "bf16")), strict=True
    ):
        make = Maker(DTYPES[name], "cpu")
        case = cases.paged_attention(make, model, 1, 65536)
        contenders = {
            "ours": ours(cases.paged_attention, case),
            "read": make(case.moved // 4, dtype=torch.float32).sum,
            "sdpa": eager(case),
        }
        own, read, sdpa = side_by_side(contenders, rounds=9).values()
        row(title, duration(own), f"{read / own:.0%}", f"{sdpa / own:.1f}")


def on_device(contenders, calls=10, rounds=7):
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
    shapes, names = shapes_and_names(
        random, (LLAMA, "bf16"), (LLAMA, "f32"), (QWEN, "f16"), (SMOL, "bf16"), (None, "bf16")
    )
    header("share of a copy's bandwidth, moving 1 GiB (and times as fast as torch.compile)", *names)
    for builder in chosen(STREAMING):
        cells = []
        for model, name in shapes:
            make = Maker(DTYPES[name], "cuda")
            case = large_case(builder, make, model, 1 << 30)
            contenders = {"ours": ours(builder, case), "copy": copy_of(case, make)}
            own, copy, *peer = on_device(
                contenders | ({"compiled": compiled(case)} if builder in FIRST_FOUR else {})
            ).values()
            cells.append(f"{copy / own:.0%}" + "".join(f" ({seconds / own:.2f})" for seconds in peer))
        row(f"`{builder.__name__}`", *cells)
    print()
    header(f"{QWEN.name} bf16", "tokens", "time", "times as fast as eager")
    long_context = functools.wraps(cases.paged_attention)(functools.partial(cases.paged_attention, length=32768))
    for builder in chosen((*CHOOSING, long_context)):
        for tokens in (1, 64) if builder in (cases.sample, long_context) else (16, 8192):
            case = builder(Maker(torch.bfloat16, "cuda"), QWEN, tokens)
            own, peer = on_device({"ours": ours(builder, case), "eager": eager(case)}).values()
            row(f"`{builder.__name__}`", tokens, duration(own), f"{peer / own:.1f}")
