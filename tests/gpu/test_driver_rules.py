"""What the vendors' drivers demand of a caller, against stand-ins that demand it too."""

import pytest
from helpers import DOUBLES, manifest, need_compiler, one_impl


def test_a_context_that_is_current_is_kept(cuda):
    cuda.run("""
        ops.scale_add.prepare(x, x)
        driver().double_use_own_context(0)
        ops.scale_add(x, x)
        ops.scale_add(x, x, stream=256 + 130)
        driver().double_use(0)
        ops.scale_add(x, x, stream=256 + 130)
        ops.scale_add(x, x)
        driver().double_use_own_context(1)
        ops.scale_add(x, x)
        assert driver().double_current() == 1
    """)
    assert [event["primary"] for event in cuda.events("launch")] == list("00011")


def test_an_engine_with_its_own_context_gets_no_primary_one(cuda):
    cuda.run("driver().double_use_own_context(0); ops.scale_add(x, x)")
    assert len(cuda.events("launch")) == 1 and not cuda.events("retain")


def test_an_upload_has_ended_when_it_returns(cuda):
    cuda.run("""
        library, memory = ctypes.CDLL(os.path.dirname(oploader.__file__) + "/lib/liboploader.so"), ctypes.c_void_p()
        device = ctypes.c_int64(2)
        assert library.opl_allocate(device, 4, None, ctypes.byref(memory)) == library.opl_upload(device, memory, b"sent", 4, None) == 0
        assert ctypes.string_at(memory, 4) == b"sent"
    """)


def test_hips_grid_limit_along_y(rocm):
    op = one_impl(
        "__global__ void f(float*) {}", ["mut x: f32[r, n]", "y: i32"], ["x"], backend="rocm", grid=["1", "y"]
    )
    rocm.sandbox.write("ops/manifest.json", manifest(op))
    assert rocm.run("ops.op(x, 65536); attempt(ops.op, x, 65537)").startswith(
        "ArgumentError op: the grid is 1 x 65537 x 1"
    )


# A host function as hipcc would build it, down to the runtime that it asks for and the error that it reports.
HOST_LIBRARY = """
extern "C" int hipGetLastError();
extern "C" const char* opl_launch_error() { return hipGetLastError() ? "an error" : nullptr; }
extern "C" int f(float*) { return 0; }
"""


def use_host_library(rocm, runtime, before=""):
    rocm.sandbox.run(
        [
            "c++",
            "-shared",
            "-fPIC",
            rocm.sandbox.write("host.cpp", HOST_LIBRARY),
            DOUBLES / runtime,
            "-o",
            "ops/host.so",
        ]
    )
    op = one_impl(None, ["mut x: f32[r, n]"], ["x"], backend="rocm", kind="host", binaries={"gfx942": "host.so"})
    rocm.sandbox.write("ops/manifest.json", manifest(op))
    return rocm.run(f"{before}\nattempt(ops.op, x)", LD_LIBRARY_PATH=f"{DOUBLES / 'hip'}:{DOUBLES / 'hip5'}")


def test_a_host_function_for_another_major_hip_is_refused(rocm):
    assert "built for HIP 5, but this process runs HIP 6" in use_host_library(rocm, "hip5/libamdhip64.so.5")


def test_an_earlier_error_of_the_frameworks_is_not_the_host_functions(rocm):
    assert use_host_library(rocm, "hip/libamdhip64.so.6", "assert driver().hipSetDevice(99)") == ""


@pytest.mark.parametrize(
    ("visible", "order", "targets"),
    [
        (None, None, "sm_80 sm_86 sm_89"),
        ("", None, ""),
        ("2,0", "PCI_BUS_ID", "sm_80 sm_89"),
        ("1,7,0", "PCI_BUS_ID", "sm_86"),
        ("GPU-10c", None, "sm_86"),
        ("1", None, "sm_80 sm_86 sm_89"),  # Only the driver knows which is the second fastest.
    ],
)
def test_warm_leaves_out_the_gpus_that_are_hidden(cuda, visible, order, targets):
    path = f"{DOUBLES / 'cuda'}:{DOUBLES / 'nvml'}"
    variables = cuda.variables(
        LD_LIBRARY_PATH=path, DOUBLE_DEVICES="80 86 89", CUDA_VISIBLE_DEVICES=visible, CUDA_DEVICE_ORDER=order
    )
    found = cuda.sandbox.report("warm", "ops", "--check", status=1, **variables)["targets"]
    assert sorted(target[5:] for target in found if target.startswith("cuda:")) == targets.split()


@pytest.mark.parametrize("target", ["cuda:sm_80", "cuda:compute_80", "rocm:gfx942"])
def test_warm_refuses_a_block_beyond_the_launch_bounds(sandbox, target):
    need_compiler(target)
    code = "__global__ void __launch_bounds__(128) f(float*) {}"
    for block, failures in ((["64", "2"], 0), ("n", 0), (["64", "4"], 1)):
        sandbox.write(
            "ops/manifest.json",
            manifest(one_impl(code, ["mut x: f32[n]"], ["x"], backend=target[:4], grid="1", block=block)),
        )
        failed = sandbox.report("warm", "ops", "--target", target, status=3 * failures)["failed"]
        assert ["more than the 128 threads" in variant["reason"] for variant in failed] == [True] * failures


@pytest.mark.parametrize(("target", "kibibytes"), [("sm_88", 99), ("sm_107", 227), ("sm_110", 227)])
def test_the_shared_memory_of_new_targets_is_known_without_a_device(sandbox, target, kibibytes):
    op = one_impl(
        "template <int> __global__ void f(float*) {}",
        ["mut x: f32[n]"],
        ["x"],
        backend="cuda",
        grid="1",
        entry="f<K>",
        constants={"K": "device.shared / 1024"},
    )
    sandbox.write("ops/manifest.json", manifest(op))
    report = sandbox.report("warm", "ops", "--target", f"cuda:{target}", "--check", "--bundle", "none", status=1)
    assert [variant["variant"] for variant in report["missing"]] == [f"f<{kibibytes}>"]


@pytest.mark.parametrize(
    ("generic", "member", "other"),
    [("gfx11-7-generic", "gfx1171", "gfx1100"), ("gfx12-5-generic", "gfx1250", "gfx1200")],
)
def test_the_newer_generic_targets(sandbox, generic, member, other):
    op = one_impl("__global__ void f(float*) {}", ["mut x: f32[n]"], ["x"], backend="rocm", grid="1", targets=[generic])
    sandbox.write("ops/manifest.json", manifest(op))
    report = sandbox.report(
        "warm", "ops", f"--target=rocm:{member}", f"--target=rocm:{other}", "--check", "--bundle", "none", status=1
    )
    assert [op["target"] for op in report["unimplemented"]] == [f"rocm:{other}"]
