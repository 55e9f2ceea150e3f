"""`verify` and `new`."""

import numpy as np
import pytest
from helpers import manifest, need_compiler, one_impl

import oploader

RIGHT = "for (long i = 0; i < n; ++i) out[i] = x[ids[i]] * 2;"


def op_set(*bodies, **keys):
    def impl(body):
        return one_impl(
            f"void f(float* out, float* x, const int* ids, float* s, long n) {{ {body} }}",
            [],
            ["out", "cast(x)", "ids", "s", "n"],
            scratch=["s: f32[n]"],
        )["impls"][0]

    op = {
        "args": ["x: f32[m]", "ids: i32[n]"],
        "outputs": ["out: f32[n]"],
        "ranges": {"ids": ["0", "m - 1"]},
        "example": {"n": 5, "m": 6},
    }
    return manifest({**op, "impls": [impl(body) for body in bodies], **keys})


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (RIGHT + "out[3] += 0.01;", r"out\[3\] is .*, but should be"),
        (RIGHT + "out[2] = 0.0 / 0.0;", r"out\[2\] is -?nan"),
        ("--n;" + RIGHT, r"out\[4\] was never written"),
        (RIGHT + "out[n] = 0;", "it wrote past the end of out"),
        (RIGHT + "out[-1] = 0;", "it wrote before the start of out"),
        (RIGHT + "x[0] = 0;", "it wrote to x, which is not mut"),
        (RIGHT + "s[n] = 0;", "it wrote past the end of its scratch"),
        ("nonsense;", "cannot compile"),
    ],
)
def test_every_impl_is_compared_with_the_first(body, message):
    with pytest.raises(oploader.Error, match=f"op impl 2 on cpu:.*{message}") as error:
        oploader.verify(op_set(RIGHT, body))
    assert [result["status"] for result in error.value.report["results"]] == ["passed", "failed"]


def test_a_python_reference():
    seen = []

    def reference(x, ids):
        seen.append(ids)
        return 2 * x[ids]

    example = {"n": 6, "m": 6, "ids": {"distinct": True}, "x": {"min": 5, "max": 6}}
    (result,) = oploader.verify(op_set(RIGHT, example=example), {"op": reference})["results"]
    assert (result["detail"], sorted(seen[0])) == ("agrees with the reference", [0, 1, 2, 3, 4, 5])
    with pytest.raises(oploader.Error, match="but should be"):
        oploader.verify(op_set(RIGHT), {"op": lambda x, ids: x[ids] * 2.1})
    oploader.verify(
        op_set(RIGHT, example={"tolerance": 0.1, "ids": [0, 1]}), {"op": lambda x, ids: x[[0, 1] * 4] * 2.1}
    )
    with pytest.raises(ZeroDivisionError):
        oploader.verify(op_set(RIGHT), {"op": lambda x, ids: 1 / 0})


def test_a_reference_changes_mut_arguments():
    def fused_add_rms_norm(x, residual, weight, eps):
        residual += x
        x[:] = residual / np.sqrt((residual**2).mean(-1, keepdims=True) + eps) * weight

    report = oploader.verify("llm", {"fused_add_rms_norm": fused_add_rms_norm}, only="fused_add_rms_norm")
    assert report["results"][0]["detail"] == "agrees with the reference"


def test_the_built_in_ops_verify(sandbox):
    assert {result["status"] for result in sandbox.report("verify", "llm")["results"]} == {"passed"}


def test_a_new_op_set_verifies_at_once(sandbox):
    sandbox.cli("new", "my ops")
    assert "passed  leaky_relu" in sandbox.cli("verify", "my ops").stdout
    assert "exists already" in sandbox.cli("new", "my ops", status=2).stderr
    for target in ("cuda:sm_80", "rocm:gfx942"):
        need_compiler(target)
        assert len(sandbox.report("warm", "my ops", "--target", target)["built"]) == 3
