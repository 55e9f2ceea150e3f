"""Compiled code gives what eager code does, where Inductor has ways of going wrong with any custom op."""

import pytest
import torch
from helpers import manifest, one_impl

import oploader

ADD = one_impl(
    "void f(float* x, long step, long rows, long n) { for (long r = 0; r < rows; ++r) for (long i = 0; i < n; ++i) x[r * step + i] += 1000; }",
    ["mut x: f32[*rows, n]"],
    ["x", "x.stride(0)", "rows", "n"],
)
add = oploader.load(manifest(ADD, "views")).op


def written(base, view):
    add(view)
    return base


def written_copy(x, view):
    copy = x.clone()
    add(view(copy))
    return copy


# Each gets a tensor of [3, n, 4].
PROGRAMS = {
    "a row": lambda x: add(x[1]),
    "a slice": lambda x: add(x[1:]),
    "a column": lambda x: add(x[:, -1]),
    "all": lambda x: add(x),
    "two rows": lambda x: (add(x[2]), add(x[0, 1:])),
    "a copy": lambda x: written_copy(x, lambda copy: copy),
    "a row of a copy": lambda x: written_copy(x, lambda copy: copy[1]),
    "a copy of a row": lambda x: written_copy(x[1], lambda copy: copy),
    "part of a copy of a slice": lambda x: written_copy(x[1:], lambda copy: copy[1, 1:]),
    "a copy of a column": lambda x: written_copy(x[:, 1], lambda copy: copy[1]),
    "a row plus nothing": lambda x: (lambda y: written(y, y[1]))(x[1] * 1 + 0),
    "a column times one": lambda x: (lambda y: written(y, y))(x[:, 1] * 1.0),
    "a row that is read before": lambda x: (x[1] * 2, add(x[1]), x[1] * 2),
    "a row of a result": lambda x: (lambda y: written(y, y[2]))(x * 2),
}


@pytest.mark.parametrize("offset", [0, 8], ids=["whole", "at-an-offset"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_view_that_is_passed_is_the_one_that_is_written(name, offset):
    torch._dynamo.reset()
    compiled = torch.compile(PROGRAMS[name], fullgraph=True)
    for n in (2, 5):
        results = []
        for function in (PROGRAMS[name], compiled):
            memory = torch.arange(offset + 12.0 * n)
            results.append((function(memory[offset:].view(3, n, 4)), memory))
        torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_a_strided_view_as_the_output(backend):
    torch._dynamo.reset()
    ops, weight, qkv = oploader.load("llm"), torch.randn(8), torch.randn(3, 64)

    def layer(qkv):
        q = qkv[:, :32].view(-1, 4, 8)
        ops.rms_norm(q, weight, out=q)
        return qkv

    assert torch.equal(torch.compile(layer, backend=backend, fullgraph=True)(qkv.clone()), layer(qkv.clone()))


def test_a_size_comes_from_the_dimension_in_which_it_stands_alone():
    torch._dynamo.reset()
    code = "void f(float* out, const float* scale, long n) { for (long i = 0; i < n; ++i) out[i] = scale[i]; }"
    op = oploader.load(
        manifest(
            one_impl(code, ["packed: u8[ceil_div(n, 2)]", "scale: f32[n]"], ["out", "scale", "n"], ["out: f32[n]"]),
            "packed",
        )
    ).op
    compiled = torch.compile(
        lambda packed, scale: op(packed, scale).shape[0], backend="aot_eager", dynamic=True, fullgraph=True
    )
    assert [compiled(torch.ones((n + 1) // 2, dtype=torch.uint8), torch.ones(n)) for n in (6, 7)] == [6, 7]


@pytest.mark.parametrize("call", ["ops.op", "oploader.torch.register(ops).op"])
def test_an_edited_manifest_applies_although_the_disk_cache_is_warm(sandbox, call):
    program = f"""
        import torch, oploader.torch
        ops = oploader.load("ops")
        op = {call}
        print(torch.compile(lambda x: op(x))(torch.ones(2)).tolist())
    """
    for default, size in ((2, "n"), (3, "n + 1")):
        code = "void f(float* out, long n, float a) { while (n--) out[n] = a; }"
        sandbox.write(
            "ops/manifest.json",
            manifest(one_impl(code, ["x: f32[n]", f"a: f32 = {default}"], ["out", size, "a"], [f"out: f32[{size}]"])),
        )
        assert (
            sandbox.python(program, TORCHINDUCTOR_CACHE_DIR=sandbox / "inductor").stdout
            == f"{[float(default)] * default}\n"
        )
