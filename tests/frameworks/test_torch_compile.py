"""Ops as torch's own: registered, compiled, exported and profiled."""

import random

import pytest
import torch
from helpers import SCALE_ADD, manifest, one_impl
from torch._dynamo.testing import CompileCounterWithBackend

import oploader
import oploader.torch


@pytest.fixture(scope="module")
def ops():
    ops = oploader.load("llm")
    assert oploader.torch.register(ops) is torch.ops.llm
    return ops


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch._dynamo.reset()


def ids(most, *shape):
    return torch.randint(most, shape, dtype=torch.int32)


def calls(rows=5):
    r, ones = torch.randn, torch.ones(rows)
    caches = r(8, 16, 2, 64), r(8, 16, 2, 64)
    return {
        "rms_norm": (r(rows, 3, 64), r(64)),
        "fused_add_rms_norm": (r(rows, 64), r(rows, 64), r(64), 1e-5),
        "silu_and_mul": (r(rows, 128),),
        "gelu_and_mul": (r(rows, 128), "tanh"),
        "rotary_embedding": (torch.arange(rows), r(rows, 4, 64), None, r(100, 64), False),
        "reshape_and_cache": (r(rows, 2, 64), r(rows, 2, 64), *caches, torch.arange(rows)),
        "copy_blocks": (*caches, torch.tensor([[0, 1], [2, 3]])),
        "paged_attention": (r(rows, 4, 64), *caches, ids(8, rows, 3), ids(40, rows) + 1, 0.1),
        "merge_attn_states": (r(rows, 4, 64), r(rows, 4), r(rows, 4, 64), r(rows, 4)),
        "quantize_per_token": (r(rows, 256),),
        "quantize_per_group": (r(rows, 256), 64, torch.int8),
        "topk_softmax": (r(rows, 16), 2),
        "moe_align_block_size": (ids(8, rows, 2), 8, 4),
        "moe_sum": (r(rows, 2, 64),),
        "apply_penalties": (r(rows, 99), ids(2, rows, 99), ones * 2, ones, ones),
        "sample": (r(rows, 99), ones, ids(9, rows), ones * 0.9, torch.rand(rows)),
    }


@pytest.mark.parametrize("name", calls())
def test_opcheck(ops, name):
    assert set(calls()) == set(ops)
    arguments = calls()[name]
    torch.library.opcheck(getattr(torch.ops.llm, name).default, arguments)


def test_schemas_follow_the_manifest(ops):
    llm = torch.ops.llm
    assert [
        bool(argument.alias_info and argument.alias_info.is_write)
        for argument in llm.fused_add_rms_norm.default._schema.arguments
    ] == [True, True, False, False]
    assert [argument.default_value for argument in llm.gelu_and_mul.default._schema.arguments] == [None, "none"]
    x, weight, out = torch.randn(2, 8), torch.randn(8), torch.empty(2, 8)
    torch.library.opcheck(llm.rms_norm.out, (x, weight), {"out": out})
    llm.rms_norm(x, weight, out=out)
    assert torch.equal(out, ops.rms_norm(x, weight)) and torch.equal(out, llm.rms_norm(x, weight=weight, eps=1e-6))
    assert llm.quantize_per_token(x, torch.float8_e4m3fn)[0].dtype == torch.float8_e4m3fn
    with pytest.raises(oploader.ArgumentError, match=r"weight is \[7\]"):
        llm.rms_norm(x, weight[:7])


class Layer(torch.nn.Module):
    """Has views of one tensor, writes in place, several outputs, and sizes that are computed."""

    def __init__(self, ops):
        super().__init__()
        torch.manual_seed(0)
        self.ops, self.weight, self.qkv = ops, torch.nn.Parameter(torch.randn(64)), torch.nn.Linear(64, 192)
        self.register_buffer("cos_sin", torch.randn(100, 32))

    def forward(self, x, positions):
        ops, residual = self.ops, x * 2
        x = ops.rms_norm(x, self.weight, eps=1e-5)
        ops.fused_add_rms_norm(x, residual, self.weight)
        qkv = self.qkv(x)
        q, k, _ = qkv.view(-1, 6, 32).split(2, 1)
        ops.rotary_embedding(positions, q, k, self.cos_sin)
        weights, experts = ops.topk_softmax(residual, 3)
        out = torch.empty_like(x)
        ops.rms_norm(x, self.weight, out=out)
        return ops.silu_and_mul(qkv) + 1, weights, ops.moe_align_block_size(experts, 64, 4)[0] + 1, out


def inputs(rows, device="cpu"):
    return torch.randn(rows, 64, device=device), torch.arange(rows, device=device)


def spellings(ops):
    return {"registered": torch.ops.llm, "plain": ops, "unregistered": oploader.load("llm")}


@pytest.mark.parametrize("spelling", ["registered", "plain", "unregistered"])
@torch.no_grad()
def test_inductor_compiles_one_graph_for_every_batch_size(ops, spelling):
    counter = CompileCounterWithBackend("inductor")
    compiled = torch.compile(Layer(spellings(ops)[spelling]), backend=counter, fullgraph=True, dynamic=True)
    for rows in (5, 9, 70):
        given = inputs(rows)
        torch.testing.assert_close(compiled(*given), Layer(ops)(*given))
    assert counter.frame_count == 1


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("spelling", ["registered", "plain"])
@torch.no_grad()
def test_export(ops, spelling, strict, tmp_path):
    rows = {0: torch.export.Dim("rows", max=100)}
    program = torch.export.export(
        Layer(spellings(ops)[spelling]), inputs(5), dynamic_shapes=(rows, rows), strict=strict
    )
    torch.export.save(program, tmp_path / "layer.pt2")
    given = inputs(11)
    torch.testing.assert_close(torch.export.load(tmp_path / "layer.pt2").module()(*given), Layer(ops)(*given))


def test_a_set_that_was_never_registered_compiles(sandbox):
    sandbox.copy_scale_add()
    sandbox.python("""
        import torch, oploader
        ops, x = oploader.load("ops"), torch.ones(2, 3)
        step = torch.compile(lambda x: ops.scale_add(x, x, a=2.0) + ops["scale_add"](x, x), fullgraph=True, backend="aot_eager")
        assert step(x).tolist() == [[5] * 3] * 2
    """)


def test_what_compiled_code_cannot_do_is_said(ops):
    x, weight = torch.ones(2, 8), torch.ones(8, requires_grad=True)
    with pytest.raises(Exception, match="weight requires grad, and ops have no gradients"):
        torch.compile(lambda: ops.rms_norm(x, weight), fullgraph=True, backend="eager")()
    with torch.no_grad():
        assert torch.compile(lambda: ops.rms_norm(x, weight, 0.0, stream=0), backend="eager")().tolist() == x.tolist()


def test_names_that_are_taken(ops):
    assert oploader.torch.register(oploader.load("llm")) is torch.ops.llm
    other = oploader.load(SCALE_ADD)
    for name, message in (("llm", "already another op set"), ("a.b", "not a name")):
        with pytest.raises(oploader.ArgumentError, match=message):
            oploader.torch.register(other, name)
    with pytest.raises(oploader.ArgumentError, match="is taken"):
        oploader.torch.register(oploader.load({**manifest({}, "aten"), "ops": {"add": one_impl("", [], [])}}))
    assert oploader.torch.register(other, "other").scale_add(torch.ones(1), torch.ones(1)).item() == 2


def test_a_torch_that_is_too_old(monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.3.1"))
    with pytest.raises(oploader.NotAvailableError, match=r"torch 2\.3\.1 is too old.*upgrade to 2\.5"):
        oploader.torch.register(oploader.load(SCALE_ADD))


def random_expression(chance, depth):
    if depth == 0:
        return chance.choice(
            ["a", "b", "k", "twice", "flag", "has(y)", "m", "sizeof(T)", "narrow", "switched", "3", "-7"]
        )
    a, b, c = (random_expression(chance, depth - 1) for _ in range(3))
    forms = [
        f"({a} {operator} {b})"
        for operator in ["+", "-", "*", "<", "<=", ">", ">=", "==", "!=", "&", "^", "|", "&&", "||"]
    ]
    forms += [f"({a} {operator} ({b} | 1))" for operator in "/%"] + [f"({a} {operator} 2)" for operator in ("<<", ">>")]
    forms += [f"min({a}, {b})", f"max({a}, {b})", f"ceil_div({a}, {b} | 1)", f"next_pow2({a})", f"({a} ? {b} : {c})"]
    return chance.choice([*forms, f"(-{a})".replace("--", "- -"), f"(!{a})", f"(~{a})"])


def test_fake_shapes_equal_real_ones_for_random_expressions():
    chance = random.Random(0)
    args = ["x: T[*a, 2*b + 1]", "k: i64", "y: T[m]?", "flag: bool = true", "mode: {off, on} = on"]
    sizes = [f"out{i}: T[*a, 50 + {random_expression(chance, 2)} % 50]" for i in range(58)]
    keys = {"types": {"T": ["f32", "f16"]}, "let": {"twice": "2*b - k", "narrow": "T == f16", "switched": "mode == on"}}
    registered = oploader.torch.register(
        oploader.load(manifest(one_impl("void f() {}", args, [], sizes, keys), "sizes"))
    ).op
    for _ in range(30):
        x = torch.ones(
            2, chance.randrange(4), 2 * chance.randrange(9) + 1, dtype=chance.choice([torch.float32, torch.float16])
        )
        rest = (
            chance.randrange(-9, 9),
            chance.choice([None, x.new_ones(3)]),
            chance.random() < 0.5,
            chance.choice(["off", "on"]),
        )
        fake = registered(x.to("meta"), *(value.to("meta") if torch.is_tensor(value) else value for value in rest))
        assert [(t.shape, t.dtype) for t in fake] == [(t.shape, t.dtype) for t in registered(x, *rest)]


def test_ops_show_by_name_in_the_profiler(ops):
    x = torch.ones(2, 8)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        ops.silu_and_mul(x)
        with pytest.raises(oploader.ArgumentError):
            ops.rms_norm(x, x)
        torch.ops.llm.gelu_and_mul(x)
    assert {"llm.silu_and_mul", "llm.rms_norm", "llm::gelu_and_mul"} <= {event.name for event in profile.events()}


@pytest.mark.gpu
@torch.no_grad()
def test_inside_cuda_graphs(ops):
    layer, given = Layer(torch.ops.llm).cuda(), inputs(5, "cuda")
    layer(*given)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = layer(*given)
    compiled = torch.compile(layer, mode="reduce-overhead", fullgraph=True)
    for _ in range(4):
        given[0].normal_()
        graph.replay()
        torch.testing.assert_close(captured, layer(*given))
        torch.testing.assert_close(compiled(*given), captured, rtol=1e-4, atol=1e-4)
