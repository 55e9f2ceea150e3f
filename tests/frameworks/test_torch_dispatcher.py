"""Registered ops inside torch's dispatcher, and the tracers and modes that watch it."""

import contextlib
import sys
import warnings

import pytest
import torch
from helpers import make_op, manifest, one_impl
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import oploader
import oploader.torch

has_stable_interface = pytest.mark.skipif(torch.__version__ < "2.10", reason="needs torch 2.10")
EVERY_KIND = one_impl(
    "void f(double* out, long i, bool b, double r, int c, bool has, long q) { out[0] = i; out[1] = b; out[2] = r; out[3] = c; out[4] = has; out[5] = q; }",
    ["x: f32[n]", "i: i64", "b: bool = true", "r: f64 = 0.1", "c: {no, yes} = no", "bias: f32[n]?", "q: type Q = i8"],
    ["out", "i", "b", "r", "c", "has(bias)", "sizeof(Q)"],
    ["out: f64[6]", "other: Q[n] = 0"],
    {"types": {"Q": ["i8", "bf16"]}},
)


@pytest.fixture(scope="module")
def every_kind():
    return oploader.torch.register(oploader.load(manifest(EVERY_KIND)), "every_kind").op


@pytest.fixture(scope="module")
def ops():
    return oploader.load("llm")


def test_each_kind_of_argument_arrives(every_kind):
    x = torch.ones(2)
    out, other = every_kind(x, -(2**40))
    assert (out.tolist(), other.dtype) == ([-(2**40), 1, 0.1, 0, 0, 1], torch.int8)
    out, other = every_kind(x, 1, False, 2.5, "yes", x, torch.bfloat16)
    assert (out.tolist(), other.dtype) == ([1, 0, 2.5, 1, 1, 2], torch.bfloat16)
    assert every_kind.out(x, 7, out=out, other=other) is None and out[0] == 7
    assert every_kind.into(x, 8, True, 0.0, "no", None, None, out, other) is None and out[0] == 8


def test_nothing_is_leaked(every_kind):
    x = torch.ones(2)
    before = x._use_count(), sys.getrefcount(x)
    out, _ = every_kind(x, 1, bias=x)
    with contextlib.suppress(oploader.ArgumentError):
        every_kind(x, 1, c="maybe", bias=x)
    assert (x._use_count(), sys.getrefcount(x)) == before and out._use_count() == torch.ones(1)._use_count()


@has_stable_interface
def test_a_registered_call_runs_no_python_of_ours(every_kind):
    x, files = torch.ones(2), set()
    every_kind(x, 1, q=torch.bfloat16)
    sys.setprofile(lambda frame, event, _: files.add(frame.f_code.co_filename))
    try:
        every_kind(x, 1, c="yes", bias=x, q=torch.bfloat16)
    finally:
        sys.setprofile(None)
    assert files == {__file__, torch._ops.__file__}


def test_errors_keep_their_classes(every_kind):
    with pytest.raises(oploader.ArgumentError, match=r"^op: x is f64"):
        every_kind(torch.ones(2).double(), 1)
    with pytest.raises(oploader.ArgumentError, match="q must be a dtype"):
        every_kind(torch.ones(2), 1, q=torch.complex64)
    for number, (code, error) in enumerate(
        [("int f(float*) { return 3; }", oploader.DeviceError), ("syntax", oploader.CompileError)]
    ):
        failing = oploader.torch.register(
            oploader.load(manifest(one_impl(code, ["mut x: f32[n]"], ["x"]))), f"failing_{number}"
        )
        with pytest.raises(error):
            failing.op(torch.ones(1))


def jit_trace(function):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("needs a torch that has jit.trace")

    def trace(x):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.jit.trace(function, x)

    return trace


@pytest.mark.parametrize(
    "tracer", [jit_trace, make_fx, lambda f: make_fx(f, pre_dispatch=True)], ids=["jit", "fx", "fx-pre"]
)
def test_tracers_that_use_real_tensors_record_the_op(ops, tracer):
    weight = torch.arange(8.0)

    def layer(x):
        y, residual = ops.rms_norm(x, weight), x * 2
        ops.fused_add_rms_norm(y, residual, weight)
        ops.rms_norm(y, weight, out=y)
        return y + residual

    traced, x = tracer(layer)(torch.ones(2, 8)), torch.randn(2, 8)
    assert torch.equal(traced(x), layer(x))


def test_a_tangent_is_refused(ops):
    x, weight = torch.randn(2, 8), torch.ones(8)
    with forward_ad.dual_level():
        for op in (ops.rms_norm, oploader.torch.register(ops).rms_norm):
            assert op(x, weight).shape == (2, 8)
            with pytest.raises(oploader.ArgumentError, match="x has a tangent"):
                op(forward_ad.make_dual(x, x), weight)


def test_tensors_are_read_directly_whatever_the_first_one_looks_like(sandbox):
    sandbox.copy_scale_add()
    sandbox.python("""
        import pytest, torch, oploader
        keys = torch._C._dispatch_keys(torch.ones(1)).raw_repr()
        op, lookalike = oploader.load("ops").scale_add, torch.ones(1).expand(keys, 1)
        with torch.device("meta"):
            op.supports(lookalike, lookalike)
        assert oploader._core.reads_torch_directly()
        x = torch.ones(1, 1)
        assert op(x, x).item() == 2
        with pytest.raises(oploader.ArgumentError, match="lazily negated"):
            op(torch._neg_view(x), x)
    """)


def test_many_dimensions_and_lazy_clones(ops):
    weight = torch.ones(8)
    for rank in range(1, 9):
        x = torch.randn(*[2] * (rank - 1), 8)
        clone = torch._lazy_clone(x)
        ops.rms_norm(clone, weight, out=clone)
        torch.testing.assert_close(clone, torch.nn.functional.rms_norm(x, [8], eps=1e-6))
        assert not torch.equal(clone, x)


def test_a_plain_torch_stream():
    op = make_op(
        "void f(long* out, void* stream) { *out = (long)stream; }", ["x: f32[n]"], ["out", "stream"], ["out: i64[1]"]
    )
    assert op(torch.ones(1), stream=torch.Stream(device="cpu")).item() == 0
