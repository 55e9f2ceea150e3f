import os
import re
import shutil
import sys
import zipfile

import pytest
from helpers import BUILD, ROOT, manifest, one_impl

import oploader

FAMILIES = {
    "Ascend310P3": "ascend310p",
    "Ascend310B4": "ascend310b",
    "Ascend910B": "ascend910",
    "Ascend910ProB": "ascend910",
    "Ascend910B2C": "ascend910b",
    "Ascend910B4-1": "ascend910b",
    "Ascend910_9391": "ascend910_93",
    "Ascend950PR_957b": "ascend950",
    "Ascend950DT_95A1": "ascend950",
}
both_releases = pytest.mark.parametrize("ascend", ["8.5", "9.1"], indirect=True)


def test_soc_names(ascend):
    for soc, family in FAMILIES.items():
        assert ascend.sandbox.report("inspect", DOUBLE_DEVICES=soc)["targets"][0] == f"ascend:{family}"
        # As a target, the first generation's odd name is the later family's.
        as_target = "ascend910b" if soc == "Ascend910B" else family
        assert oploader.inspect(targets=f"ascend:{soc}")["targets"] == [f"ascend:{as_target}"]
    assert "CANN calls the chip 'Ascend1000X'" in ascend.problem(DOUBLE_DEVICES="Ascend1000X")
    with pytest.raises(oploader.ArgumentError, match="did you mean 'ascend910b'"):
        oploader.inspect(targets="ascend:ascend901b")


def test_targets_choose_each_familys_ops(ascend):
    report = ascend.sandbox.report("inspect", "llm", "--target=ascend:310p", "--target=ascend:950")
    (op,) = [op for op in report["opset"]["ops"] if op["name"] == "rms_norm"]
    assert [cell["status"] for cell in op["targets"]] == ["no impl", "compilable"]
    assert "aclrtc does not build for ascend310p" in ascend.problem(DOUBLE_DEVICES="Ascend310P3")


def test_finding_cann(ascend):
    stubs, unset = ascend.root / "x86_64-linux/devlib", {"ASCEND_HOME_PATH": None}
    assert ascend.problem(**unset, LD_LIBRARY_PATH=f"{stubs}:{ascend.root / 'lib64'}") == ""
    assert f"only the link-time stub {stubs / 'libacl_rt.so'}" in ascend.problem(**unset, LD_LIBRARY_PATH=stubs)
    (ascend.sandbox / "home/Ascend").mkdir(parents=True)
    (ascend.sandbox / "home/Ascend/cann").symlink_to(ascend.root)
    assert ascend.problem(**unset, LD_LIBRARY_PATH=None, HOME=ascend.sandbox / "home") == ""
    ascend.runtime.rename(ascend.runtime.with_name("libascendcl.so"))
    assert ascend.problem() == ""


def test_a_partial_install_and_no_driver(ascend):
    assert re.search("CANN error 207004: no device can be used.*npu-smi", ascend.problem(DOUBLE_DEVICES=""))
    shutil.rmtree(ascend.root / "tools")
    assert "lacks tools/bisheng_compiler/lib/libasrtc.so" in ascend.run("attempt(check_norm, ops)")
    (ascend.root / "lib64/libacl_rtc.so").unlink()
    assert f"the CANN in {ascend.root} lacks lib64/libacl_rtc.so" in ascend.run("attempt(check_norm, ops)")
    assert "has none of tools/bisheng_compiler/bin/bisheng" in ascend.problem()
    for needed, message in (
        ("libascend_hal.so", "finds no Ascend driver"),
        ("libc_sec.so", f"source {ascend.root}/set_env.sh"),
    ):
        ascend.sandbox.run(["cc", "-shared", "-xc", "/dev/null", f"-Wl,-soname,{needed}", "-o", "gone.so"])
        ascend.sandbox.run(["cc", "-shared", "-Wl,--no-as-needed", "gone.so", "-o", ascend.runtime])
        assert message in ascend.problem()
    ascend.sandbox.run(["cc", "-shared", "-xc", "/dev/null", "-o", ascend.runtime])
    assert "CANN 9.1.0 is too old" in ascend.problem()


def run_kernel(ascend, signature, params, entry="f", keys=None, **variables):
    code = f"{signature} {{ auto* cells = (float*)out; cells[0] = a; cells[1] = b; }}"
    op = one_impl(
        code,
        ["mut out: T[2]", "a: i32", "b: f32"],
        params,
        op={"types": {"T": ["f32"]}},
        backend="ascend",
        grid=1,
        entry=entry,
    )
    op["impls"][0].update(keys or {})
    ascend.sandbox.write("ops/manifest.json", manifest(op))
    return ascend.run(
        "x = put(np.zeros(2, 'f4')); attempt(oploader.load('./ops').op, x, 3, 4.5); print(x.numpy())", **variables
    )


NARROW = 'extern "C" __global__ __vector__ void f(GM_ADDR out, int32_t a, float b)'
WIDE = 'extern "C" __global__ __vector__ void f(GM_ADDR out, int64_t a, float b)'


@both_releases
def test_each_route_minds_the_argument_layout(ascend, request):
    old = "8.5" in request.node.name
    assert run_kernel(ascend, WIDE, ["out", "a: i64", "b"]) == "[3.  4.5]\n"
    assert [event["route"] for event in ascend.events("launch")] == ["handle" if old else "array"]
    assert ("both narrower than 8 bytes" if old else "[3.  4.5]") in run_kernel(ascend, NARROW, ["out", "a", "b"])
    assert "both narrower than 8 bytes" in run_kernel(ascend, NARROW, ["out", "a", "b"], DOUBLE_OLD_BINARIES=1)
    if not old:
        assert "have (8, 4, 4) bytes, but params passes (8, 8, 4)" in run_kernel(ascend, NARROW, ["out", "a: i64", "b"])


@both_releases
def test_kernels_that_are_not_extern_c(ascend, request):
    outcome = 'declare the kernel extern "C"' if "8.5" in request.node.name else "[3.  4.5]"
    template = "template <class T> __global__ __vector__ void f(__gm__ T* out, int64_t a, float b)"
    assert outcome in run_kernel(ascend, template, ["out", "a: i64", "b"], "f<T>")
    assert outcome in run_kernel(ascend, WIDE.removeprefix('extern "C"'), ["out", "a: i64", "b"])


def test_the_core_setting_and_the_geometry(ascend):
    for core, magic in (("vector", 0x41415246), ("cube", 0x41494343), ("mix", 0x43554245)):
        run_kernel(ascend, NARROW, ["out", "a", "b"], keys={"launch": {"core": core}})
        assert ascend.events("load")[0]["magic"] == str(magic)
    assert "takes at most 65535" in run_kernel(ascend, NARROW, ["out", "a", "b"], keys={"grid": 70000})
    assert "one number for `grid`" in run_kernel(ascend, NARROW, ["out", "a", "b"], keys={"grid": [2, 2]})


def test_binaries(ascend):
    ascend.sandbox.write("k.asc", '#include "kernel_operator.h"\n' + NARROW + "{ *(float*)out = a + b; }")
    for name, architecture in (("right", "dav-2201"), ("wrong", "dav-3510")):
        ascend.sandbox.run(
            [ascend.root / "tools/bisheng_compiler/lib/libasrtc.so", "k.asc", f"--npu-arch={architecture}", "-o", name]
        )
    ascend.sandbox.write("cut", "").write_bytes((ascend.sandbox / "right").read_bytes()[:3000])
    for name, outcome in (
        ("right", "[7.5 0. ]"),
        ("wrong", "another family's code (CANN error 107000"),
        ("cut", "not a whole device ELF"),
    ):
        op = one_impl(
            None,
            ["mut x: f32[2]", "a: i32", "b: f32"],
            ["x", "a", "b"],
            backend="ascend",
            grid=1,
            binaries={"Ascend910B3": f"../{name}"},
        )
        ascend.sandbox.write("ops/manifest.json", manifest(op))
        assert outcome in ascend.run(
            "x = put(np.zeros(2, 'f4')); attempt(oploader.load('./ops').op, x, 3, 4.5); print(x.numpy())"
        )


def test_a_first_call_during_a_capture_and_the_frameworks_last_error(ascend):
    ascend.run("""
        x, weight, out = put(np.ones((1, 8), "f4")), put(np.ones(8, "f4")), put(np.ones((1, 8), "f4"))
        runtime.aclrtGetLastError(0), runtime.double_capture(1)
        ops.rms_norm(x, weight, out=out)
        assert runtime.double_capture_mode() == 0 and runtime.aclrtGetLastError(0) == 0
    """)
    assert ascend.events("capture-invalidated-by") == []


def test_torch_npu(ascend):
    """Real torch, with its spare device type made to act as torch_npu's."""
    printed = ascend.run("""
        import sys, types, torch
        drained, layouts = [], {}
        class Stream:
            npu_stream = property(lambda self: drained.append(True) or 258)
        npu = types.ModuleType("npu")
        npu.current_stream, npu.is_initialized, npu._lazy_init = lambda device: Stream(), lambda: True, lambda: None
        sys.modules["torch_npu"] = types.SimpleNamespace(get_npu_format=lambda t: layouts.get(t.data_ptr(), 2))
        torch.utils.backend_registration._setup_privateuseone_for_python_backend("npu", npu)
        kept = []
        def to_npu(array):
            kept.append(put(array))
            return torch.from_dlpack(kept[-1].__dlpack__())
        library = torch.library.Library("aten", "IMPL")
        library.impl("empty.memory_format", lambda size, **options: to_npu(np.zeros(size, "f4")), "PrivateUse1")
        x, weight = to_npu(np.full((2, 8), 3, "f4")), to_npu(np.full(8, 2, "f4"))
        for calls in (1, 2):
            assert ops.rms_norm(x, weight).device == torch.device("npu:0") and len(drained) == calls
        synchronize(0, 258)
        assert np.allclose(kept[-1].array, 2)
        attempt(ops.rms_norm, x, weight, stream=259)
        layouts[weight.data_ptr()] = 29
        attempt(ops.rms_norm, x, weight)
    """)
    assert [event["stream"] for event in ascend.events("launch")] == ["258", "258"]
    assert "pass the framework's stream object" in printed and "weight is in torch_npu's format 29" in printed


def test_another_backend_of_torch_keeps_its_plugin_and_stream(ascend):
    """As for a plugin from outside. Real torch, with its spare device type under a name that oploader does not know."""
    printed = ascend.run("""
        import types, torch
        stream = types.SimpleNamespace(device=types.SimpleNamespace(type="acme"), acme_stream=258)
        acme = types.ModuleType("acme")
        acme.current_stream, acme.is_initialized, acme._lazy_init = lambda device: stream, lambda: True, lambda: None
        torch.utils.backend_registration._setup_privateuseone_for_python_backend("acme", acme)
        kept = [put(np.ones(8, "f4")) for _ in range(2)]
        x, out = (torch.from_dlpack(tensor.__dlpack__()) for tensor in kept)
        attempt(ops.rms_norm, x, x, out=out)
        ops.rms_norm(x, x, out=out, backend="ascend")
        del stream.acme_stream
        attempt(ops.rms_norm, x, x, out=out, backend="ascend")
        ops.rms_norm(x, x, out=out, stream=259, backend="ascend")
    """)
    assert [event["stream"] for event in ascend.events("launch")] == ["258", "259"]
    assert "backend= to name theirs: there is no liboploader_acme.so" in printed and "stream must be given" in printed


def test_a_device_type_that_two_plugins_may_own(ascend):
    printed = ascend.run(
        "x = put(np.ones(8, 'f4')); attempt(ops.rms_norm, x, x); print(ops.rms_norm(x, x, 0, backend='ascend').numpy()[0])",
        OPLOADER_PLUGIN_PATH=BUILD / "tests/doubles/toy",
    )
    assert printed.endswith("could belong to ascend or toy; say which with backend=\n1.0\n")


ACL_CONSTANTS = """
kInvalidParam=ERROR_INVALID_PARAM kRepeatInitialize=ERROR_REPEAT_INITIALIZE kParamInvalid=ERROR_RT_PARAM_INVALID
kInvalidDeviceId=ERROR_RT_INVALID_DEVICEID kContextNull=ERROR_RT_CONTEXT_NULL kStreamContext=ERROR_RT_STREAM_CONTEXT
kMemoryAllocation=ERROR_RT_MEMORY_ALLOCATION kNoDevice=ERROR_RT_NO_DEVICE kAiCoreTimeout=ERROR_RT_AICORE_TIMEOUT
kAiCoreException=ERROR_RT_AICORE_EXCEPTION kVectorCoreException=ERROR_RT_VECTOR_CORE_EXCEPTION
kDriverError=ERROR_RT_DRV_INTERNAL_ERROR kAiCores=DEV_ATTR_AICORE_CORE_NUM kVectorCores=DEV_ATTR_VECTOR_CORE_NUM
kUnifiedBuffer=DEV_ATTR_UBUF_PER_VECTOR_CORE kNpuArch=DEV_ATTR_NPU_ARCH kHostToDevice=MEMCPY_HOST_TO_DEVICE
kDeviceToHost=MEMCPY_DEVICE_TO_HOST kHugePagesFirst=MEM_MALLOC_HUGE_FIRST kMagicOption=RT_BINARY_LOAD_OPT_MAGIC
kThreadLevel=RT_THREAD_LEVEL kAiCoreMagic=RT_BINARY_MAGIC_ELF_AICORE kVectorMagic=RT_BINARY_MAGIC_ELF_VECTOR_CORE
kCubeMagic=RT_BINARY_MAGIC_ELF_CUBE_CORE
"""


@pytest.mark.skipif(not os.environ.get("OPLOADER_TEST_FRAMEWORKS"), reason="needs scripts/test --frameworks")
def test_our_declarations_agree_with_canns_headers(sandbox):
    """torch_npu's wheel carries a copy of them."""
    sandbox.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "torch-npu==2.11.0"])
    with zipfile.ZipFile(next(sandbox.folder.glob("*.whl"))) as wheel:
        wheel.extractall(sandbox.folder, [name for name in wheel.namelist() if "/third_party/acl/inc/" in name])
    code = """
        #include <type_traits>
        #include "acl/acl.h"
        #include "ascend/api.h"
        using namespace opl::plugin::ascend;
        template <class... Ours, class... Theirs>
        constexpr bool alike(int (*)(Ours...), int (*)(Theirs...)) {
          return ((sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>) && ...);
        }
        #define CHECK(name, parameters) static_assert(alike(decltype(Api::name){}, decltype(&::name){}));
        OPL_ACL_CALLS(CHECK) OPL_ACL_OPTIONAL_CALLS(CHECK)
        static_assert(sizeof(LoadOption) == sizeof(aclrtBinaryLoadOption) && offsetof(aclrtBinaryLoadOption, value) == 4);
        static_assert(offsetof(LoadOptions, count) == offsetof(aclrtBinaryLoadOptions, numOpt));
        static_assert(ACL_MODEL_RI_CAPTURE_MODE_RELAXED == 2 && ACL_BF16 == 27 && ACL_FLOAT8_E4M3FN == 36 && ACL_FORMAT_NCL == 47);
    """ + "".join(f"static_assert(long({a}) == long(ACL_{b}));\n" for a, b in re.findall(r"(\w+)=(\w+)", ACL_CONSTANTS))
    headers = sandbox / "torch_npu/include/third_party/acl/inc"
    sandbox.write(headers / "acl/acl_rt_api.h", "")  # Its C++ overloads would hide the C functions.
    sandbox.run(
        [
            "c++",
            "-std=c++20",
            "-fsyntax-only",
            "-w",
            f"-I{headers}",
            f"-I{ROOT / 'plugins'}",
            sandbox.write("check.cpp", code),
        ]
    )
