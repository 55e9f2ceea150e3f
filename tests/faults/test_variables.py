"""Two entries of one source each get a copy of its variables, which must never pass for one."""

import numpy as np
import pytest
from helpers import need_compiler, one_impl

import oploader


def op_set(declarations, writes, reads, template="", backend="cpu", **top):
    kernel, entry = template + "__global__ " * (backend == "cuda"), "<int>" * bool(template)
    code = f"{declarations}\n{kernel}void set(int v) {{ {writes}; }}\n{kernel}void get(int* out) {{ *out = {reads}; }}"
    keys = {"backend": backend, **({"grid": "1"} if backend == "cuda" else {})}
    ops = {
        "set": one_impl(code, ["v: i32"], ["v"], entry=f"set{entry}", **keys),
        "get": one_impl(code, ["mut out: i32[1]"], ["out"], entry=f"get{entry}", **keys),
    }
    return oploader.load({"schema": 1, "name": "test", "ops": ops, **top})


SHARED = [
    ("int g = 1;", "g = v", "g"),
    ("static int h, g;", "g += v", "g"),
    ("namespace { volatile int g{1}; }", "++g", "g"),
    ("namespace a::b { inline thread_local int g; }", "a::b::g = v", "a::b::g"),
    ('extern "C" { int g[4]; }', "g[v % 4] = v", "g[1]"),
    ("struct { int n; } g;", "g.n = v", "g.n"),
    ("struct S { static inline int g = 1; };", "S::g = v", "S::g"),
    ("int& state() { static int g = 1; return g; }", "state() = v", "state()"),
    ("int next() { static int g; return ++g; }", "next()", "next()"),
    ("#include <vector>\nstd::vector<int> g(1);", "g.push_back(v)", "g.size()"),
    ("#include <atomic>\nstd::atomic<int> g;", "g.store(v)", "g.load()"),
    ("int g;\nvoid put(int& to, int v) { to = v; }", "put(g, v)", "g"),
    ("int g;", "int* p = &g; *p = v", "g"),
    ("int g;", "auto& r = g; r = v", "g"),
    ("const int one = 1, *g = &one;", "g = nullptr", "g != nullptr"),
    ("int (*g)(int);", "g = [](int x) { return x; }", "g != nullptr"),
    ("int g;\n#define PUT(x) g = x", "PUT(v)", "g"),
    ("template <class T> T g;", "g<int> = v", "g<int>"),
]


@pytest.mark.parametrize(("declarations", "writes", "reads"), SHARED)
def test_a_variable_that_one_op_writes_and_another_reads_is_named(declarations, writes, reads):
    ops = op_set(declarations, writes, reads)
    ops.set(5)
    with pytest.raises(oploader.CompileError, match=r"both use the variable '(\w+::)?g'"):
        ops.get(np.zeros(1, np.int32))


def test_in_either_order_and_where_the_optimiser_drops_the_variable():
    ops = op_set("static int g = 1;", "g = v", "g", template="template <class T> ")
    ops.get(np.zeros(1, np.int32))
    with pytest.raises(oploader.CompileError, match="both use the variable 'g'"):
        ops.set(5)


def test_warm_tells_of_a_devices_variable():
    need_compiler("cuda:sm_80")
    with pytest.raises(oploader.CompileError, match="both use the variable 'g'"):
        oploader.warm(op_set("__device__ int g;", "atomicAdd(&g, v)", "g", backend="cuda"), "cuda:sm_80")


NOT_SHARED = [
    ("const int g[] = {7}; constexpr int h = 0; int first(const int* p) { return *p; }", "first(g)", "first(g) + h"),
    ("int g[] = {7};", "(void)g[0]", "g[0]"),
    ("int g; int h = 7;", "g = v", "h"),
    ("int g = 7;", "int g = v; ++g", "g"),
    ("int g = 7; struct S { int g; };", "S s; s.g = v", "g"),
    ("int g = 7; // g = 8\nint twice(int n) { return 2 * n; }", 'twice(g); (void)"g = 9"', "g"),
    ("int seven() { static const int g = 7; return g; }", "seven()", "seven()"),
    ("int a() { static int g; return ++g; }\nint b() { static int g = 6; return ++g; }", "a()", "b()"),
]


@pytest.mark.parametrize(("declarations", "writes", "reads"), NOT_SHARED)
def test_what_no_two_ops_could_disagree_on_is_allowed(declarations, writes, reads):
    ops, out = op_set(declarations, writes, reads), np.zeros(1, np.int32)
    ops.set(5)
    ops.get(out)
    assert out[0] == 7


def test_a_variable_can_be_declared_private():
    table = "int seven() { static int table; if (!table) table = 7; return table; }"
    ops, out = op_set(table, "seven()", "seven()", private_variables=["table"]), np.zeros(1, np.int32)
    ops.set(5)
    ops.get(out)
    assert out[0] == 7
