"""What a call accepts, and what it says otherwise."""

import array
import inspect
import pydoc
import threading

import ml_dtypes
import numpy as np
import pytest
from helpers import SCALE_ADD, make_op, manifest, one_impl

import oploader
from oploader import ArgumentError, CompileError, DeviceError, NotAvailableError


@pytest.fixture(scope="module")
def scale_add():
    return oploader.load(SCALE_ADD).scale_add


def numbers(*shape, dtype=np.float32):
    return np.arange(np.prod(shape), dtype=dtype).reshape(shape)


def report_op(args, expressions, op=None, **impl):
    """An op that returns the values of the expressions."""
    code = f"void f(long* out{''.join(f', long v{i}' for i in range(len(expressions)))}) {{"
    code += "".join(f"out[{i}] = v{i};" for i in range(len(expressions))) + "}"
    return make_op(code, args, ["out", *expressions], [f"out: i64[{len(expressions)}]"], op, **impl)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(7,), (3, 5), (2, 3, 5), (1, 1, 1), (0, 5), (3, 0), (3000, 100)])
def test_scale_add(scale_add, dtype, shape):
    x, y = numbers(*shape, dtype=dtype), np.ones(shape, dtype)
    out = scale_add(x, y, 2)
    assert (out.dtype, out.shape) == (dtype, shape)
    np.testing.assert_array_equal(out, 2 * x + 1)


def test_ways_to_pass_arguments(scale_add):
    x, y, out = numbers(3), np.ones(3, np.float32), np.zeros(3, np.float32)
    assert scale_add(x, y).tolist() == [1, 2, 3]
    assert scale_add(x, y, np.float32(2), out) is out
    assert out.tolist() == [1, 3, 5]
    assert scale_add(a=np.int64(3), y=y, x=x, out=None, stream=None, backend="cpu").tolist() == [1, 4, 7]
    assert scale_add(**{"".join(["x"]): array.array("f", x), "y": y}).tolist() == [1, 2, 3]
    assert scale_add(x, y, out=x) is x
    assert x.tolist() == [1, 2, 3]


@pytest.mark.parametrize("cut", [np.s_[:, 1:4], np.s_[::-1, :3], np.s_[::2, :3], np.s_[1:2, :3]])
def test_views_whose_stride_is_taken(scale_add, cut):
    x = numbers(4, 6)[cut]
    np.testing.assert_array_equal(scale_add(x, np.zeros_like(x, order="C")), x)


def test_a_broadcast_input(scale_add):
    x = np.broadcast_to(numbers(3), (4, 3))
    np.testing.assert_array_equal(scale_add(x, np.zeros((4, 3), np.float32)), x)


def read_only(tensor):
    tensor.flags.writeable = False
    return tensor


X = numbers(2, 3)
BAD_CALLS = {
    r"y is \[2, 4\] \(y: T\[\*rows, n\]\), but n is 3 since x is \[2, 3\]": {"y": numbers(2, 4)},
    "leading dimensions must be the same": {"x": numbers(2, 3, 3), "y": numbers(3, 2, 3)},
    "y is f64, but x is f32": {"y": X.astype(np.float64)},
    "x is i32, but must be one of f32, f64": {"x": X.astype(np.int32)},
    "x has the unsupported dtype complex64": {"x": X.astype(np.complex64)},
    "x is .*, but must have at least 1 dimension": {"x": np.zeros((), np.float32)},
    "x has 17 dimensions; the limit is 16": {"x": np.zeros((1,) * 17, np.float32)},
    "x must be a tensor, not list": {"x": [1.0]},
    "y must be a tensor, not None": {"y": None},
    "a must be a number, not the text 'two'": {"a": "two"},
    "a cannot be a ndarray": {"a": X},
    "a does not fit": {"a": 2**70},
    "it has no argument 'alpha'; it takes x, y, a, out": {"alpha": 1},
    "x is .* strides .* 'n' must be dense .*; pass a contiguous copy": {"x": numbers(3, 2).T},
    "y is .* 'rows' must be dense": {"y": numbers(2, 6)[:, :3]},
    "must collapse to one stride": {"x": numbers(2, 3, 3)[:, :2], "y": numbers(2, 2, 3), "out": None},
    "x is not in this machine's byte order": {"x": X.astype(">f4")},
    "x is not aligned": {"x": np.frombuffer(bytearray(25), np.float32, 6, 1).reshape(2, 3)},
    "x has strides that are not whole elements": {"x": np.zeros((2, 3), "f4,u1")["f0"]},
    "out is read-only": {"out": read_only(numbers(2, 3))},
    "out is .* overlaps itself": {"out": np.lib.stride_tricks.as_strided(numbers(3), (2, 3), (0, 4))},
    "the cuda backend cannot take tensors of DLPack device type 1": {"backend": "cuda"},
    "stream must be a stream": {"stream": "fast"},
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_a_bad_call_says_why_and_writes_nothing(scale_add, message):
    out = np.full((2, 3), 9, np.float32)
    scale_add(X, X, 1.0, out.copy())
    arguments = {"x": X, "y": X, "a": 1.0, "out": out, **BAD_CALLS[message]}
    with pytest.raises(ArgumentError, match=f"^scale_add: .*{message}") as error:
        scale_add(**arguments)
    assert (out == 9).all()
    support = scale_add.supports(**arguments)
    assert not support
    assert support.reason == str(error.value)


def test_too_few_and_too_many_arguments(scale_add):
    with pytest.raises(ArgumentError, match="y is missing"):
        scale_add(X)
    with pytest.raises(ArgumentError, match="at most 4 arguments, not 5"):
        scale_add(X, X, 1, None, 5)
    with pytest.raises(ArgumentError, match="x is given twice"):
        scale_add(X, X, x=X)


def test_overlap_is_checked_at_every_call_of_one_geometry(scale_add):
    buffer = numbers(20)
    scale_add(buffer[:8], buffer[:8], 0, buffer[8:16])
    scale_add(buffer[:8], buffer[:8], 0, buffer[:8])
    with pytest.raises(ArgumentError, match="out overlaps x, and the op writes it; pass x itself or"):
        scale_add(buffer[:8], buffer[:8], 0, buffer[4:12])


def test_each_call_gets_its_own_plan_in_any_order():
    """Orders that repeat and then do not, over more geometries than a thread remembers."""
    op = report_op(["x: f32[m, n]", "k: i32"], ["m", "n", "x.stride(0)", "k"])
    random, whole, out = np.random.default_rng(5), numbers(40, 40), np.empty(4, np.int64)
    for _ in range(800):
        cycle = random.integers(2, 20, (random.integers(1, 9), 3)).tolist()
        for m, n, k in cycle * 3 + random.permutation(cycle).tolist():
            assert op(whole[:m, :n], k, out if k % 2 else None).tolist() == [m, n, 40, k]


def test_a_dimension_compares_with_types_and_choices():
    args = ["x: T[rows, n]", "by: {rows, columns} = rows"]
    outputs = ["out: u8[by == columns ? n : rows, f64 != T ? 4 : 8]"]
    op = make_op("void f(unsigned char*) {}", args, ["out"], outputs, {"types": {"T": ["f32", "f64"]}})
    assert op(numbers(2, 3)).shape == (2, 4)
    assert op(numbers(2, 3, dtype=np.float64), "columns").shape == (3, 8)


def test_sizes_strides_and_expressions():
    args = ["x: f32[*rows, 2*d + 1]", "y: f32[d, m]", "k: i32 = 3", "mode: {none, tanh} = tanh", "on: bool = true"]
    expressions = ["rows", "d", "both", "x.stride(0)", "y.stride(1)", "mode == tanh", "on ? -k : ~k", "device.warp"]
    op = report_op(args, expressions, {"let": {"both": "half * 2", "half": "ceil_div(d * m * k, 2)"}})
    x, y = numbers(2, 3, 9)[..., :7], numbers(3, 5)
    assert op(x, y).tolist() == [6, 3, 46, 9, 1, 1, -3, 1]
    assert op(x, y, 1, "none", False).tolist() == [6, 3, 16, 9, 1, 0, -2, 1]
    with pytest.raises(ArgumentError, match="mode must be one of 'none', 'tanh', not the text 'relu'"):
        op(x, y, mode="relu")
    with pytest.raises(ArgumentError, match="k must be an integer that fits i32, not the integer 2147483648"):
        op(x, y, 2**31)
    with pytest.raises(ArgumentError, match=r"k must be an integer that fits i32, not the float 1\.5"):
        op(x, y, 1.5)
    with pytest.raises(ArgumentError, match=r"x is \[8\].* but d is 3 since y is \[3, 5\]"):
        op(numbers(8), y)


def test_arithmetic_is_checked():
    op = report_op(["a: i64", "b: i64"], ["a * a", "a / b"])
    assert op(-7, 2).tolist() == [49, -3]
    with pytest.raises(ArgumentError, match=r"'a \* a' overflows"):
        op(2**32, 1)
    with pytest.raises(ArgumentError, match="'a / b' divides by zero"):
        op(1, 0)


def test_requirements_come_before_the_sizes_that_need_them():
    op = make_op(
        "void f() {}",
        ["x: f32[n]", "group: i32"],
        [],
        ["out: f32[n / group]"],
        {"require": ["group > 0", "n % group == 0"]},
    )
    assert op(numbers(6), 3).shape == (2,)
    with pytest.raises(ArgumentError, match="it requires group > 0, but group is 0"):
        op(numbers(6), 0)
    with pytest.raises(ArgumentError, match=r"it requires n % group == 0, but group is 4; n is 6 since x is \[6\]"):
        op(numbers(6), 4)


def test_optional_tensors():
    code = "void f(long* out, const float* bias, long stride, long m, bool has) { *out = has ? bias[stride] + m : !bias + stride + m; }"
    op = make_op(code, ["bias: f32[m]?"], ["out", "bias", "bias.stride(0)", "m", "has(bias)"], ["out: i64[]"])
    assert (op(), op(None), op(numbers(10)[::2])) == (1, 1, 7)
    with pytest.raises(ArgumentError, match="bias is missing"):
        make_op("void f() {}", ["bias: f32[m]?", "k: i32"], [])(k=1)


def test_a_size_or_type_that_only_the_output_has():
    op = make_op(
        "template <class T> void f(T* out, long n) { out[n - 1] = n; }",
        [],
        ["out", "n"],
        ["out: T[n]"],
        {"types": {"T": ["i8", "f64"]}},
        entry="f<T>",
    )
    assert op(np.zeros(3)).tolist() == [0, 0, 3]
    with pytest.raises(ArgumentError, match="pass out, since nothing else determines its dtype"):
        op()


@pytest.mark.parametrize(
    "dtype",
    [
        np.float16,
        ml_dtypes.bfloat16,
        ml_dtypes.float8_e4m3fn,
        ml_dtypes.float8_e4m3fnuz,
        ml_dtypes.float8_e5m2,
        ml_dtypes.float8_e5m2fnuz,
    ],
)
def test_small_floats_convert_as_numpys_do(dtype):
    code = "template <class A, class B> void f(B* out, const A* x, long n) { for (long i = 0; i < n; ++i) out[i] = float(x[i]); }"
    types = ["f32", np.dtype(dtype).name]
    op = make_op(
        code,
        ["x: A[n]", "to: type B = f32"],
        ["out", "x", "n"],
        ["out: B[n]"],
        {"types": {"A": types, "B": types}},
        entry="f<A, B>",
    )
    size = np.dtype(dtype).itemsize
    every = np.arange(256**size).astype(f"u{size}").view(dtype)
    with np.errstate(invalid="ignore"):
        wide = every.astype(np.float32)
    np.testing.assert_array_equal(op(every), wide)
    finite = np.unique(wide[np.isfinite(wide)]).astype(np.float64)
    middles = ((finite[1:] + finite[:-1]) / 2).astype(np.float32)
    probes = np.concatenate(
        [finite, middles, np.nextafter(middles, np.inf), np.nextafter(middles, -np.inf), [np.nan]]
    ).astype(np.float32)
    np.testing.assert_array_equal(op(probes, dtype).astype(np.float32), probes.astype(dtype).astype(np.float32))
    beyond = op(np.float32([np.inf, -3.4e38]), np.dtype(dtype)).astype(np.float32).tolist()
    assert beyond == ([finite[-1], finite[0]] if size == 1 else [np.inf, -np.inf])
    assert op(probes, out=np.empty(len(probes), dtype)).dtype == dtype


def test_the_first_impl_that_fits_is_used():
    def impl(number, params=(), **keys):
        code = f"void f(long* out, const float*{', long' * len(params)}) {{ *out = {number}; }}"
        return {"backend": "cpu", "code": code, "entry": "f", "params": ["out", "x", *params], **keys}

    impls = [
        impl(0, backend="cuda", grid="1"),
        impl(1, targets=["armv8-a" if oploader.devices()[0]["target"] != "cpu:armv8-a" else "x86-64"]),
        impl(2, when="aligned(x, 16) && n % 4 == 0"),
        impl(3, when="n < 100"),
        impl(4, ["x.stride(0)"], when="n < 200"),
    ]
    op = oploader.load(manifest({"args": ["x: f32[n]"], "outputs": ["out: i64[]"], "impls": impls})).op
    x = numbers(400)
    assert [op(view) for view in (x[:8], x[1:9], x[:7], x[:16:2], x[:101], x[:8])] == [2, 3, 3, 4, 4, 2]
    story = op.explain(x[1:9])
    for line in (
        "impl 1 (f) not used: it is for cuda",
        "impl 2 (f) not used: it is limited to cpu:",
        "impl 3 (f) not used: it needs aligned(x, 16)",
        "impl 4 (f) chosen",
        "impl 5 (f) not used: comes later",
    ):
        assert line in story
    with pytest.raises(ArgumentError, match=r"no impl fits(.|\n)*impl 5 \(f\) not used: it needs n < 200"):
        op(x[:301])


def test_same_strides():
    op = make_op(
        "void f(long* out, const float*, const float*, long s) { *out = s; }",
        ["k: f32[t, a]", "v: f32[t, b]"],
        ["out", "k", "v", "same(k.stride(0), v.stride(0))"],
        ["out: i64[]"],
    )
    kv = numbers(4, 10)
    assert op(kv[:, :3], kv[:, 3:]) == 10
    assert op.supports(kv[:1, :3], kv[:1, 3:])
    with pytest.raises(ArgumentError, match=r"k.stride\(0\) is 10 and v.stride\(0\) is 7, but they must be equal"):
        op(kv[:, :3], kv[:, 3:].copy())


def test_steps_scratch_and_zeroing():
    code = """
        void count(int* counts, const int* ids, long n) { while (n--) ++counts[ids[n]]; }
        template <int K> void add(long* total, const int* counts, long bins) { while (bins--) *total += K * bins * counts[bins]; }
    """
    steps = [
        {"entry": "count", "params": ["counts", "ids", "n"]},
        {"entry": "add<K>", "constants": {"K": "1"}, "params": ["total", "counts", "bins"]},
        {"entry": "add<K>", "constants": {"K": "100"}, "params": ["total", "counts", "bins"], "when": "bins > 4"},
    ]
    impl = {"backend": "cpu", "code": code, "scratch": ["counts: i32[bins] = 0"], "steps": steps}
    keys = {"args": ["ids: i32[n]", "bins: i32"], "outputs": ["total: i64[] = 0"], "ranges": {"ids": ["0", "bins - 1"]}}
    op = oploader.load(manifest({**keys, "impls": [impl]})).op
    ids, total = np.int32([1, 3, 3]), np.full((), 5)
    assert (op(ids, 4, total), op(ids, 5), op(ids[:0], 4)) == (7, 707, 0)
    with pytest.raises(ArgumentError, match=r"ids\[1\] is 3, outside the range 0 to 2"):
        op(ids, 3, total)
    assert total == 7


def test_a_workspace_from_the_allocator():
    code = "int f(float* x, long n, void* (*allocate)(unsigned long), void* none) { auto* w = (float*)allocate(4 * n); for (long i = 0; i < n; ++i) w[i] = x[i]; for (long i = 0; i < n; ++i) x[i] = w[n - 1 - i]; return none != 0; }"
    x = numbers(5)
    make_op(code, ["mut x: f32[n]"], ["x", "n", "allocator", None], kind="host")(x)
    assert x.tolist() == [4, 3, 2, 1, 0]


@pytest.mark.parametrize("n", [4, 1 << 20])
def test_failures_of_a_host_function(n):
    code = '#include <stdexcept>\nint f(const float*, int code, long n, long, long end) { if (end < n) return 0; if (code == 9) throw std::runtime_error("oops"); return code; }'
    op, x = make_op(code, ["x: f32[n]", "code: i32"], ["x", "code", "n", "begin", "end"], split="n"), numbers(n)
    for code, kind, message in (
        (3, DeviceError, "f failed with code 3"),
        (-1, ArgumentError, "x holds a value that f refuses"),
        (9, DeviceError, "threw an exception: oops"),
    ):
        with pytest.raises(kind, match=message):
            op(x, code)
    assert op(x, 0) is None


@pytest.mark.parametrize(
    ("signature", "params", "message"),
    [
        ("const float*", ["x", "n"], r"takes 1 parameters \(const f32\*\), but params lists 2"),
        ("const double*", ["x"], r"parameter 1 of f is const f64\* .* x holds f32; change one of them, or write cast"),
        ("float*", ["x"], "x is not declared mut"),
        ("long", ["x"], "a tensor needs a pointer"),
        ("int", ["a"], "needs float or double"),
        ("const float*", ["n"], "needs an integer"),
        ("int", ["n: i64"], "the param states i64"),
    ],
)
def test_the_signature_is_checked(signature, params, message):
    with pytest.raises(CompileError, match=message):
        make_op(f"void f({signature}) {{}}", ["x: f32[n]", "a: f32 = 1"], params)(numbers(3))


def test_what_the_signature_may_be():
    code = "enum E : short {}; struct S; void f(double* out, int* __restrict cast, const void*, E e, float n, double a, unsigned char u, S*) noexcept { *out = e + n + a + u; }"
    op = make_op(
        code, ["x: f32[n]", "a: f32", "u: i64"], ["out", "cast(x)", "x", "-n", "n", "a", "u", "null"], ["out: f64[]"]
    )
    assert op(numbers(3), 0.1, 255) == 255 + float(np.float32(0.1))
    for u in (256, -1):
        with pytest.raises(ArgumentError, match=f"'u' is {u}, which does not fit the u8"):
            op(numbers(3), 0, u)
    with pytest.raises(ArgumentError, match=r"a is 1e\+300, which does not fit an f32"):
        op(numbers(3), 1e300, 0)


def test_the_signature_of_loaded_code_is_checked_again():
    code = "void f(float* x) { *x = 4; }"
    make_op(code, ["mut x: f32[n]"], ["x"])(numbers(1))
    with pytest.raises(CompileError, match="x is not declared mut"):
        make_op(code, ["x: f32[n]"], ["x"])(numbers(1))


def test_constants_defines_and_spellings():
    code = "enum class M { A = 10, B = 20 }; template <class T, M m> void f(long* out, const T* x) { *out = *x + int(m) + SIZE + sizeof(TYPE) + sizeof(TEXT); }"
    keys = {
        "constants": {"MODE": "mode", "N": "-next_pow2(n)"},
        "defines": {"SIZE": "0-N", "TYPE": "T", "TEXT": '"T N"'},
    }
    keys["spell"] = {"T": {"f16": "unsigned short"}, "MODE": {"a": "M::A", "1": "M::B"}}
    op = make_op(
        code,
        ["x: T[n]", "mode: {a, b}"],
        ["out", "x"],
        ["out: i64[]"],
        {"types": {"T": ["f16"]}},
        entry="f<T, MODE>",
        **keys,
    )
    assert op(np.ones(3, np.float16), "a") == 0x3C00 + 10 + 4 + 2 + 4
    assert op(np.zeros(5, np.float16), "b") == 20 + 8 + 2 + 4


def test_supports_builds_nothing_and_prepare_launches_nothing():
    op, x = make_op("void f(float* x) { *x = 1234; }", ["mut x: f32[n]"], ["x"]), numbers(1)
    before = oploader.stats()["compiles"]
    assert op.supports(x).reason is None
    assert "compilable" in op.explain(x)
    assert oploader.stats()["compiles"] == before
    op.prepare(x)
    assert (oploader.stats()["compiles"], x[0]) == (before + 1, 0)
    assert "loaded (compiled" in op.explain(x)


def test_an_op_without_an_impl_for_the_device():
    op = make_op("__global__ void f() {}", ["x: f32[n]"], [], backend="cuda", grid="1")
    with pytest.raises(NotAvailableError, match=r"no impl fits this call on cpu:(.|\n)*it is for cuda"):
        op(numbers(1))


def test_help_shows_the_signature(scale_add):
    assert str(inspect.signature(scale_add)) == "(x, y, a=1.0, out=None, *, stream=None, backend=None)"
    text = pydoc.render_doc(scale_add, renderer=pydoc.plaintext)
    for part in ("scale_add(x, y, a=1.0, out=None", "Computes a * x + y.", "x: T[*rows, n]"):
        assert part in text


def test_a_misspelt_op():
    ops = oploader.load("llm")
    with pytest.raises(NotAvailableError, match="no op 'rms_nrom'; did you mean 'rms_norm'"):
        _ = ops.rms_nrom
    assert not hasattr(ops, "rms_nrom")
    assert "rms_norm" in dir(ops)


def test_an_op_outlives_its_set_and_plans_do_not_outlive_their_op():
    for number in range(150):
        op = oploader.load(
            manifest(one_impl("void f(long* out, long v) { *out = v; }", [], ["out", str(number)], ["out: i64[]"]))
        ).op
        assert op() == number


def test_many_threads_share_one_compile():
    code = "void f(float* x, long begin, long end) { while (begin < end) x[begin++] += 7; }"
    op, before = make_op(code, ["mut x: f32[n]"], ["x", "begin", "end"], split="n"), oploader.stats()["compiles"]
    arrays = [np.zeros(1 << (10 + 2 * (i % 6)), np.float32) for i in range(12)]
    threads = [threading.Thread(target=lambda x=x: [op(x) for _ in range(20)]) for x in arrays]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert all((x == 140).all() for x in arrays)
    assert oploader.stats()["compiles"] == before + 1
