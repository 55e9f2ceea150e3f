"""Loading and launching against stand-in drivers, with code from the real compilers. No kernel runs here."""

import json
import shutil
import struct
from pathlib import Path

import pytest
from helpers import (
    CALL_SCALE_ADD,
    DOUBLES,
    artifacts,
    code_of,
    manifest,
    need_compiler,
    one_impl,
)


def test_a_launch_has_the_geometry_arguments_and_current_stream(machine):
    printed = machine.run(
        """
        y = framework.Tensor(np.ones((3, 700), "f4")[:, 5:605], x.kind)
        z = tensor(3, 600)
        for stream in (257, 258):
            framework.streams[0] = stream
            out = ops.scale_add(y, z, 2.5)
        ops.scale_add(x, x, stream=259)
        ops.scale_add(tensor(0, 8), tensor(0, 8))
        print(out.address, y.address, 700, z.address, sep=",", end="")
        """,
        uses="scale_add",
    )
    launches = machine.events("launch")
    assert [(e["stream"], e["grid"], e["block"]) for e in launches] == [
        ("257", "3x1x1", "256x1x1"),
        ("258", "3x1x1", "256x1x1"),
        ("259", "3x1x1", "64x1x1"),
    ]
    assert launches[1]["params"] == f"{printed},{struct.unpack('Q', struct.pack('d', 2.5))[0]},600"
    assert not machine.events("synchronize")


def test_each_device_gets_its_own_code_and_the_current_one_is_restored(machine):
    printed = machine.run("""
        on_second = tensor(3, 8, device=1)
        ops.scale_add(x, x)
        driver().double_use(0)
        ops.scale_add(on_second, on_second, stream=513)
        print(driver().double_current())
        thread = threading.Thread(target=lambda: (ops.scale_add(on_second, on_second), print(driver().double_current())))
        thread.start(), thread.join()
        attempt(ops.scale_add, x, on_second)
        attempt(ops.scale_add, on_second, on_second, stream=257)
        print(driver().double_current(), sorted(kernel["target"] for kernel in oploader.stats()["loaded"]))
    """).splitlines()
    assert printed[:2] == ["0", "-1" if machine.cuda else "0"]
    assert "y is on device 1 of DLPack type" in printed[2]
    assert "DeviceError scale_add: the launch failed" in printed[3]
    assert printed[4] == ("0 ['cuda:sm_86', 'cuda:sm_90a']" if machine.cuda else "0 ['rocm:gfx1100', 'rocm:gfx942']")
    assert [e["device"] for e in machine.events("launch")] == ["0", "1", "1"]


def test_only_a_device_in_use_gets_a_context(cuda):
    cuda.run("oploader.devices(); y = tensor(8, device=1); ops.scale_add(y, y)")
    assert cuda.events("retain") == [{"retain": "1"}]


def test_device_facts(machine):
    devices = [
        d
        for d in json.loads(machine.run("import json; print(json.dumps(oploader.devices()))"))
        if d["backend"] == machine.vendor
    ]
    facts = [(d["target"], d["units"], d["warp"], d["shared"] >> 10) for d in devices]
    expected = [("cuda:sm_90a", 100, 32, 227), ("cuda:sm_86", 101, 32, 99)]
    assert facts == (
        expected if machine.cuda else [("rocm:gfx942:sramecc+:xnack-", 100, 64, 64), ("rocm:gfx1100", 101, 32, 64)]
    )


def test_a_runtime_from_before_rocm_6(rocm):
    assert rocm.loaded(LD_LIBRARY_PATH=DOUBLES / "hip5") == ("compiled", "gfx942")


def test_the_loaded_runtime_is_preferred(rocm):
    assert rocm.loaded("driver(); ops.scale_add(x, x)", LD_LIBRARY_PATH=DOUBLES / "hip5")[0] == "compiled"
    assert len(rocm.events("init")) == 1
    assert "hip5" not in rocm.run(
        "driver(); ops.scale_add(x, x); print(open('/proc/self/maps').read())", LD_LIBRARY_PATH=DOUBLES / "hip5"
    )


def test_a_first_call_during_capture(machine):
    assert (
        machine.run("driver().double_capture(1); ops.scale_add(x, x); print(driver().double_capture_mode())") == "0\n"
    )
    assert machine.events("launch")
    assert not machine.events("capture-invalidated-by")


def test_import_load_and_warm_start_no_driver(machine):
    for node, (simds, version) in enumerate([(0, 0), (304, 90402), (120, 110001)]):
        machine.sandbox.write(f"nodes/{node}/properties", f"simd_count {simds}\ngfx_target_version {version}\n")
    variables = (
        {"LD_LIBRARY_PATH": f"{machine.library.parent}:{DOUBLES / 'nvml'}"}
        if machine.cuda
        else {"OPLOADER_KFD_TOPOLOGY": "nodes", "HSA_OVERRIDE_GFX_VERSION_2": "11.0.0"}
    )
    printed = machine.run("print([t for t in oploader.warm(ops)['targets'] if not t.startswith('cpu')])", **variables)
    assert printed == ("['cuda:sm_86', 'cuda:sm_90a']\n" if machine.cuda else "['rocm:gfx1100', 'rocm:gfx942']\n")
    assert not machine.events("init")
    assert machine.loaded()[0] == "cache"


def test_a_forked_child_gets_a_device_error_and_keeps_the_cpu(machine):
    printed = machine.run(f"""
        ops.scale_add(x, x)
        if os.fork() == 0:
            attempt(ops.scale_add, x, x)
            exec({CALL_SCALE_ADD!r})
            print("the CPU works", flush=True)
            os._exit(0)
        os.wait()
    """)
    assert "DeviceError scale_add: this process was forked" in printed
    assert "the CPU works" in printed


def test_shared_memory_zeroing_and_limits(machine):
    most = ((227 if machine.cuda else 64) << 10) - 16
    printed = machine.run(f"""
        print(tests.reverse(tensor({most // 4}), stream=257)[1].array)
        attempt(tests.reverse, tensor({most // 4 + 1}))
        attempt(tests.reverse, tensor(8), 1025)
        attempt(tests.reverse, tensor(8), 0)
        rows = framework.Tensor(np.lib.stride_tricks.as_strided(np.ones(1, "f4"), (2**31, 1), (4, 4)), x.kind)
        attempt(ops.scale_add, rows, rows, 1, rows)
    """).splitlines()
    assert printed[0] == "[0]"
    assert f"asks for {most + 4} bytes of shared memory, but this device leaves it {most}" in printed[1]
    assert "the block is 1025 x 1 x 1 threads, but this kernel can have 1 to 1024" in printed[2]
    assert "the block is 0 x 1 x 1" in printed[3]
    assert "the grid is 2147483648 x 1 x 1 blocks" in printed[4]
    assert [e["shared"] for e in machine.events("launch")] == [str(most)]
    assert machine.events("fill")[0] == {"fill": "4", "stream": "257"}


def test_clusters_and_dependent_launch(machine):
    op = one_impl(
        "__global__ void f(const float*) {}",
        ["x: f32[*r, n]", "size: i32"],
        ["x"],
        backend=machine.vendor,
        grid="4",
        launch={"cluster": "size", "pdl": "true"},
    )
    machine.sandbox.write("ops/manifest.json", manifest(op))
    printed = machine.run(
        "y = tensor(8, device=1)\nfor t, size in ((x, 2), (x, 3), (y, 1), (y, 2)): attempt(ops.op, t, size)"
    )
    assert printed.count("has no thread block clusters") == (1 if machine.cuda else 3)
    if machine.cuda:
        assert "not a multiple" in printed
        assert [(e["cluster"], e["pdl"]) for e in machine.events("launch")] == [("2x1x1", "1"), ("none", "0")]


@pytest.mark.parametrize("code", ["bundle", "binary"])
def test_code_for_an_older_device_is_not_launched_early(cuda, code):
    source = 'extern "C" __global__ void f(const float*) {}'
    keys = {"backend": "cuda", "grid": "4", "launch": {"pdl": "true"}}
    cuda.sandbox.write("ops/manifest.json", manifest(one_impl(source, ["x: f32[*r, n]"], ["x"], **keys)))
    cuda.bundle("compute_80")
    if code == "binary":
        text = next((cuda.sandbox / "ops/bundle").rglob("*.opl")).read_text()
        cuda.sandbox.write("ops/f.ptx", text[text.index("\n.version") :])
        op = one_impl(None, ["x: f32[*r, n]"], ["x"], binaries={"sm_90": "f.ptx"}, **keys)
        cuda.sandbox.write("ops/manifest.json", manifest(op))
    assert cuda.loaded("ops.op(x)")[0] == code
    assert [event["pdl"] for event in cuda.events("launch")] == ["0"]


CUDA_FAULTS = [
    ({"LD_LIBRARY_PATH": None}, "NotAvailableError", "no NVIDIA driver (libcuda.so.1: cannot open"),
    ({"DOUBLE_VERSION": "stub"}, "NotAvailableError", "is the toolkit's stub, not a driver"),
    ({"DOUBLE_VERSION": "11080"}, "DeviceError", "is for CUDA 11.8, and oploader needs 12.0; upgrade"),
    ({"DOUBLE_VERSION": "12040"}, "NotAvailableError", "built with CUDA 13.0, but the driver is for CUDA 12.4"),
    (
        {"DOUBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "9"},
        "NotAvailableError",
        "shows no device (CUDA_VISIBLE_DEVICES is '9')",
    ),
    ({"DOUBLE_DEVICES": "60"}, "NotAvailableError", "does not know sm_60; it builds for sm_75"),
    ({"DOUBLE_FAIL": "cuInit=803"}, "DeviceError", "reboot after a driver upgrade"),
    ({"DOUBLE_FAIL": "cuInit=804"}, "DeviceError", "forward-compatibility package"),
    ({"DOUBLE_FAIL": "cuDevicePrimaryCtxRetain=2"}, "DeviceError", "cuDevicePrimaryCtxRetain failed: CUDA_ERROR_2 (2)"),
    *[
        (
            {"DOUBLE_FAIL": f"cuLibraryLoadData={code}"},
            "NotAvailableError",
            f"does not load: cuLibraryLoadData failed: CUDA_ERROR_{code}",
        )
        for code in (200, 218, 221, 223)
    ],
    ({"DOUBLE_FAIL": "cuKernelGetFunction=209"}, "NotAvailableError", "the code is for another GPU"),
    ({"DOUBLE_FAIL": "cuKernelGetFunction=222"}, "NotAvailableError", "the PTX is newer than the driver"),
    ({"DOUBLE_FAIL": "cuLaunchKernelEx=700"}, "DeviceError", "an earlier kernel faulted"),
    ({"DOUBLE_FAIL": "cuLaunchKernelEx=701"}, "DeviceError", "more registers than the device has"),
    ({"DOUBLE_FAIL": "cuLaunchKernelEx=901"}, "DeviceError", "spoilt the graph"),
    ({"DOUBLE_FAIL": "cuLaunchKernelEx=906"}, "DeviceError", "another stream is capturing"),
    ({"OPLOADER_NVRTC": "gone.so"}, "NotAvailableError", "JIT     the setting nvrtc is 'gone.so', which is not a file"),
]
ROCM_FAULTS = [
    ({"DOUBLE_DEVICES": ""}, "NotAvailableError", "hipGetDeviceCount failed: hipError100 (100): "),
    ({"DOUBLE_DEVICES": "gfx99f"}, "NotAvailableError", "does not know gfx99f"),
    ({"DOUBLE_FAIL": "hipModuleLoadData=209"}, "NotAvailableError", "the code is for another GPU"),
    ({"DOUBLE_FAIL": "hipModuleLaunchKernel=700"}, "DeviceError", "an earlier kernel faulted"),
]


@pytest.mark.parametrize(
    ("vendor", "variables", "kind", "message"),
    [("cuda", *f) for f in CUDA_FAULTS] + [("rocm", *f) for f in ROCM_FAULTS],
)
def test_each_fault_has_its_message_and_the_cpu_goes_on(request, sandbox, vendor, variables, kind, message):
    if "LD_LIBRARY_PATH" in variables and Path("/dev/nvidiactl").exists():
        pytest.skip("needs a machine without a driver")
    printed = request.getfixturevalue(vendor).run("attempt(ops.scale_add, x, x)" + CALL_SCALE_ADD, **variables)
    assert printed.startswith(kind)
    assert message in printed


def test_kunlunxins_look_alike_is_not_called(cuda):
    shutil.copy(cuda.library, cuda.sandbox / "libxpucuda.so.515.58.kunlun")
    (cuda.sandbox / "libcuda.so.1").symlink_to("libxpucuda.so.515.58.kunlun")
    assert "is Kunlunxin's look-alike" in cuda.run("attempt(ops.scale_add, x, x)", LD_LIBRARY_PATH=cuda.sandbox.folder)
    assert not cuda.events("init")


def test_cuda_ranking(cuda):
    cuda.bundle("compute_75", "sm_80", "sm_86", "sm_90", "sm_90a", "sm_100", "sm_100f", "sm_120a")
    best = {
        75: "compute_75",
        80: "sm_80",
        89: "sm_86",
        90: "sm_90a",
        100: "sm_100f",
        101: "compute_75",
        103: "sm_100f",
        120: "sm_120a",
        121: "compute_75",
    }
    assert {device: cuda.loaded(DOUBLE_DEVICES=device, OPLOADER_JIT="off")[1] for device in best} == best


def test_rocm_ranking(rocm):
    rocm.bundle("gfx942", "gfx942:xnack+", "gfx90a:xnack-")
    best = {
        "gfx942:sramecc+:xnack-": "gfx942",
        "gfx942:sramecc-:xnack+": "gfx942:xnack+",
        "gfx90a:sramecc+:xnack-": "gfx90a:xnack-",
    }
    assert {device: rocm.loaded(DOUBLE_DEVICES=device, OPLOADER_JIT="off")[1] for device in best} == best
    assert rocm.loaded(DOUBLE_DEVICES="gfx90a:sramecc+:xnack+") == ("compiled", "gfx90a")
    assert rocm.loaded(DOUBLE_DEVICES="gfx90a:sramecc-:xnack+") == ("cache", "gfx90a")


def test_a_device_newer_than_the_compiler(cuda):
    assert [cuda.loaded(DOUBLE_DEVICES=device) for device in (129, 500, 500)] == [
        ("compiled", "sm_121f"),
        ("compiled", "compute_121"),
        ("cache", "compute_121"),
    ]


def test_hosts_that_share_a_cache_each_get_their_own_code(cuda):
    origins = [cuda.loaded(DOUBLE_DEVICES=device) for device in (80, 86, 80, 86)]
    assert origins == [("compiled", "sm_80"), ("compiled", "sm_86"), ("cache", "sm_80"), ("cache", "sm_86")]


def test_the_message_for_a_device_that_a_bundle_misses(cuda):
    cuda.bundle("sm_80", "sm_90a")
    printed = cuda.run("attempt(ops.scale_add, x, x)", DOUBLE_DEVICES=120, OPLOADER_JIT="off")
    for part in (
        "scale_add<f32, 64> is not available for cuda:sm_120a",
        "has only cuda:sm_80, cuda:sm_90a",
        "off (OPLOADER_JIT=off)",
        "--target cuda:sm_120a --variant scale_add.2:BLOCK=64,T=f32 --bundle",
    ):
        assert part in printed


SOURCE = 'extern "C" __global__ void f(float* x, int n) { x[0] = n; }'


def use_binaries(machine, binaries, size="n: i32"):
    machine.sandbox.write(
        "ops/manifest.json",
        manifest(
            one_impl(None, ["mut x: f32[r, n]"], ["x", size], backend=machine.vendor, grid="1", binaries=binaries)
        ),
    )
    return machine.run("attempt(ops.op, x)")


@pytest.mark.parametrize("form", ["cubin", "fatbin", "ptx"])
def test_cuda_binaries(cuda, form):
    nvcc, target = need_compiler("cuda:sm_90", "host"), "compute_90" if form == "ptx" else "sm_90"
    cuda.sandbox.write("k.cu", SOURCE)
    cuda.sandbox.run(
        [nvcc, f"-{form}", f"-gencode=arch=compute_90,code={target}", "-no-compress", "k.cu", "-o", "ops/k.bin"]
    )
    cuda.sandbox.run([nvcc, "-cubin", "-arch=sm_80", "k.cu", "-o", "ops/wrong.bin"])
    assert use_binaries(cuda, {"sm_90a": "wrong.bin", target: "k.bin", "sm_120": "gone.bin"}) == ""
    assert cuda.events("launch")[0]["params"].endswith(",8")
    assert "have (8, 4) bytes, but params passes (8, 8)" in use_binaries(cuda, {target: "k.bin"}, "n: i64")
    assert "state it, as in 'n: i64'" in use_binaries(cuda, {target: "k.bin"}, "n")
    if form != "ptx":
        (cuda.sandbox / "ops/k.bin").write_bytes((cuda.sandbox / "ops/k.bin").read_bytes()[:-40])
        assert "not a whole cubin, fatbin or PTX file" in use_binaries(cuda, {target: "k.bin"})


def test_rocm_binaries(rocm):
    rocm.sandbox.write(
        "made/manifest.json", manifest(one_impl(SOURCE, ["mut x: f32[n]"], ["x", "n"], backend="rocm", grid="1"))
    )
    rocm.sandbox.cli("warm", "made", "--target", "rocm:gfx942")
    code = code_of(*artifacts(rocm.sandbox.cache))
    (rocm.sandbox / "ops/k.co").write_bytes(code)
    assert use_binaries(rocm, {"gfx942": "k.co"}) == use_binaries(rocm, {"gfx9-4-generic": "k.co"}) == ""
    assert "is for rocm:gfx9-generic, which does not run on gfx942" in use_binaries(rocm, {"gfx9-generic": "k.co"})
    assert "have (8, 4) bytes, but params passes (8, 8)" in use_binaries(rocm, {"gfx942": "k.co"}, "n: i64")
    (rocm.sandbox / "ops/k.co").write_bytes(code[:-40])
    assert "not a whole code object" in use_binaries(rocm, {"gfx942": "k.co"})


def test_verify_notices_that_a_stand_in_computes_nothing(machine):
    results = machine.sandbox.report("verify", "ops", status=1, **machine.variables())["results"]
    assert [(r["status"], r["ordinal"]) for r in results] == [("passed", 0), ("failed", 0), ("failed", 1)]
    assert "out[0, 0] was never written" in results[1]["detail"]


def test_a_record_preloads_on_the_current_device(machine):
    machine.run("ops.scale_add(x, x)", OPLOADER_RECORD="record")
    machine.run(
        "oploader.devices(); driver().double_use(1); ops.preload('record'); oploader.freeze(); y = tensor(8, device=1); ops.scale_add(y, y)"
    )
    assert [e["device"] for e in machine.events("load")] == ["1"]


def test_the_conformance_suite(machine):
    """Here the probes run as CPU builds of their source. Host functions need the vendor's real runtime."""
    variables = machine.variables(OPLOADER_NVCC="none", OPLOADER_HIPCC="none")
    checks = machine.sandbox.report("verify", "--plugin", machine.vendor, **variables)["checks"]
    assert [check["check"] for check in checks if check["status"] != "passed" and "host" not in check["check"]] == []
    assert sum(check["check"].startswith("probes.") and check["status"] == "passed" for check in checks) == 6


def test_a_profiler_sees_each_launch_by_name(cuda):
    """With NVIDIA's own NVTX library, and a stand-in profiler."""
    calls = "ops.scale_add(x, x); print('nvtx' in open('/proc/self/maps').read().lower())"
    assert cuda.run(calls) == "False\n"
    cuda.run(calls, NVTX_INJECTION64_PATH=DOUBLES / "profiler/libprofiler.so")
    events = [line.split()[:2] for line in (cuda.sandbox / "log").read_text().splitlines()]
    assert [words[0] for words in events[-3:]] == ["push", "launch", "pop"] and events[-3][1] == "demo.scale_add"
