"""The call, `supports`, `prepare` and `explain` choose alike, and a kernel is told all that it needs."""

import numpy as np
import pytest
from helpers import make_op, manifest, one_impl

import oploader
from oploader import ArgumentError, CompileError, ManifestError

SUM_ROWS = """void f(float* out, const float* x, long rows, long n, long told) {
  for (long r = 0; r < rows; ++r) { out[r] = 0; for (long i = 0; i < n; ++i) out[r] += x[r * (STRIDE) + i]; } }"""


def sum_rows(param, stride, **op):
    code = SUM_ROWS.replace("STRIDE", stride)
    return make_op(code, ["x: f32[rows, n]"], ["out", "x", "rows", "n", param], ["out: f32[rows]"], op)


def rows_apart(stride):
    return np.arange(3.0 * stride, dtype="f4").reshape(3, stride)[:, :4]


@pytest.mark.parametrize(
    "param", ["x.stride(0) % 4 == 0", "x.stride(0) > n", "x.stride(0) * 0", "x.stride(0) & 3", "flag"]
)
def test_a_param_that_only_tells_something_about_a_stride_does_not_take_it(param):
    op = sum_rows(param, "n", let={"flag": "x.stride(0) != n ? 1 : 0"})
    assert op(rows_apart(4)).tolist() == [6, 22, 38]
    assert not op.supports(rows_apart(8))
    with pytest.raises(ArgumentError, match="its dimension 'rows' must be dense"):
        op(rows_apart(8))


@pytest.mark.parametrize(
    ("param", "stride", "refused"),
    [
        ("bytes", "told / 4", []),
        ("x.stride(0) - n", "told + n", []),
        ("n > 0 ? x.stride(0) : 0", "told", []),
        ("x.stride(0) / 4", "told * 4", [6]),
        ("x.stride(0) >> 2", "told * 4", [6]),
        ("min(x.stride(0), 7)", "told", [8]),
    ],
)
def test_a_stride_is_taken_if_the_kernel_can_work_it_out(param, stride, refused):
    op = sum_rows(param, stride, let={"bytes": "x.stride(0) * 4"})
    for x in map(rows_apart, (4, 6, 8)):
        assert bool(op.supports(x)) == (x.strides[0] // 4 not in refused)
        assert not op.supports(x) or op(x).tolist() == x.sum(1).tolist()


def float_of(param, ctype="double"):
    return make_op(
        f"void f(double* out, {ctype} v) {{ *out = v; }}",
        ["x: f32[n]", "k: i32 = 3"],
        ["out", param],
        ["out: f64[1]"],
        {"let": {"half": "n / 2"}},
    )


def test_a_fraction_for_a_float_parameter():
    x = np.ones(5, "f4")
    with pytest.raises(CompileError, match=r"passed '1 / n', but that divides integers.* 1\.0 / n"):
        float_of("1 / n")(x)
    assert float_of("1.0 / n")(x)[0] == 0.2 and float_of("1.0 / n", "float")(x)[0] == np.float32(0.2)
    assert float_of("half")(x)[0] == 2
    assert [float_of("k > 3 ? -2.5e-1 * k : n + 0.5")(x, k)[0] for k in (3, 4)] == [5.5, -1]
    with pytest.raises(CompileError, match="needs float or double"):
        float_of("0.5", "long")(x)
    with pytest.raises(ManifestError, match="can only be used with"):
        float_of("n % 2.0")


def test_an_integer_that_reaches_only_params_is_checked_and_passed_at_every_call():
    code = "void f(long* out, short a, long b) { out[0] = a; out[1] = b; }"
    op = make_op(
        code,
        ["x: f32[n]", "at: i32", "unused: u8 = 0"],
        ["out", "at", "end"],
        ["out: i64[2]"],
        {"let": {"end": "at * 2 + n"}},
    )
    x = np.ones(3, "f4")
    assert [op(x, at).tolist() for at in range(-3, 9)] == [[at, at * 2 + 3] for at in range(-3, 9)]
    for arguments, problem in [
        ((40000,), "does not fit the i16"),
        ((2**31,), "at must be an integer that fits i32"),
        ((1, 256), "unused must be"),
    ]:
        for _ in range(4):
            assert op.supports(x, 1, 0) and problem in op.supports(x, *arguments).reason
            for ask in (op, op.prepare):
                with pytest.raises(ArgumentError, match=problem):
                    ask(x, *arguments)


def test_a_size_follows_from_a_dimension_once_an_absent_tensor_has_settled_the_rest():
    op = make_op(
        "void f(long* out, long n) { *out = n; }", ["x: f32[n + m]", "tail: f32[m]?"], ["out", "n"], ["out: i64[1]"]
    )
    x = np.ones(7, "f4")
    assert (op(x)[0], op(x, x[:2])[0]) == (7, 5)


def test_a_kernel_that_refuses_a_value_says_what_may_have_been_written():
    op = make_op(
        "int f(int* counts, const float*) { return -1; }", ["x: f32[n]"], ["counts", "x"], ["counts: i32[n] = 0"]
    )
    counts = np.ones(2, "i4")
    with pytest.raises(ArgumentError, match=r"x holds a value that f refuses .*; counts may have been written"):
        op(np.ones(2, "f4"), counts)
    assert counts.tolist() == [0, 0]


ALIGNED = one_impl(
    "template <int A, int B> void f(long* a, long* b) { *a = A; *b = B; }",
    ["x: f32[n]"],
    ["a", "b"],
    ["a: i64[n]", "b: i64[n]"],
    entry="f<A, B>",
    constants={"A": "aligned(a, 64)", "B": "aligned(b, 32)"},
)


def test_what_prepare_promises_holds_wherever_the_outputs_come_to_lie(sandbox):
    sandbox.write("ops/manifest.json", manifest(ALIGNED))
    sandbox.python("""
        import numpy as np, oploader
        op = oploader.load("ops").op
        op.prepare(np.ones(1, "f4"))
        oploader.freeze()
        results = [op(np.ones(1 + i % 13, "f4")) for i in range(300)]
        assert all((a[0], b[0]) == (a.ctypes.data % 64 == 0, b.ctypes.data % 32 == 0) for a, b in results)
        assert len({(a[0], b[0]) for a, b in results}) == 4
    """)


def test_supports_counts_only_on_the_alignment_that_the_framework_gives():
    import torch

    op = oploader.load(
        manifest(one_impl("void f(long* a) { *a = 1; }", ["x: f32[n]"], ["a"], ["a: i64[n]"], when="aligned(a, 64)"))
    ).op
    for _ in range(3):
        assert op.supports(torch.ones(1)) and op(torch.ones(1)) == 1
        assert "it needs aligned(a, 64)" in op.supports(np.ones(1, "f4")).reason
    assert "the call would fail" in op.explain(np.ones(1, "f4"))


def test_a_masked_array_is_refused():
    op, x = sum_rows("n", "n"), np.ma.masked_equal(rows_apart(4), 5)
    with pytest.raises(ArgumentError, match="x is a masked array"):
        op(x)
    assert op(x.filled(0)).tolist() == [6, 17, 38]
