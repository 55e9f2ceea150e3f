"""The real NVRTC, nvcc, hipRTC and hipcc, which need no GPU."""

import re
import shutil
from pathlib import Path

import pytest
import torch
from helpers import KERNELS, ROOT, SCALE_ADD, artifacts, code_of, contents, lacking, manifest, need_compiler, one_impl

import oploader

TARGETS = ["cuda:sm_80", "cuda:sm_90a", "cuda:sm_100f", "cuda:sm_120", "rocm:gfx90a", "rocm:gfx942", "rocm:gfx1100"]
AMD_PROCESSORS = {"gfx90a": 0x3F, "gfx942": 0x4C, "gfx1100": 0x41}


def warm(code, target, params=("x",), **impl):
    need_compiler(target)
    return oploader.warm(
        manifest(one_impl(code, ["x: f32[n]"], list(params), backend=target[:4], grid="1", **impl)), target
    )


@pytest.mark.parametrize("target", TARGETS)
def test_every_built_in_variant_builds(sandbox, target):
    need_compiler(target)
    report = sandbox.report("warm", "llm", "--target", target, "--bundle", "out")
    assert (report["uncovered"], report["unimplemented"]) == ([], [])
    assert len(report["built"]) == len(artifacts(sandbox / "out")) >= 24
    name = target.partition(":")[2]
    for path in artifacts(sandbox / "out"):
        code = code_of(path)
        assert code[48] == AMD_PROCESSORS[name] if name in AMD_PROCESSORS else f"-arch {name} ".encode() in code
    sandbox.cli("warm", "llm", "--target", target, "--bundle", "out", "--check")
    assert not list(sandbox.temporary.iterdir())


@pytest.mark.parametrize(("target", "count"), [("cuda:sm_90", 13), ("rocm:gfx942", 6), ("rocm:gfx1100", 6)])
def test_kernels_from_the_wild(sandbox, target, count):
    need_compiler(target)
    assert len(sandbox.report("warm", KERNELS, "--target", target)["built"]) == count


@pytest.mark.parametrize("target", ["cuda:sm_90", "rocm:gfx90a"])
def test_host_functions_build(sandbox, target):
    need_compiler(target, "host")
    assert len(sandbox.report("warm", KERNELS / "host.json", "--target", target)["built"]) == 1


def test_the_nvrtc_of_torchs_wheels_is_enough(sandbox):
    wheels = Path(torch.__file__).parent.parent
    if not list(wheels.glob("nvidia/*/lib/libnvrtc.so*")):
        lacking("a torch with CUDA")
    variables = {"OPLOADER_PACKAGE_PATH": wheels, "CUDA_HOME": None, "PATH": None, "LD_LIBRARY_PATH": None}
    (cuda,) = [p for p in sandbox.report("inspect", **variables)["plugins"] if p["name"] == "cuda"]
    assert cuda["toolchains"][0]["path"].startswith(str(wheels.resolve()))
    op = one_impl(
        "template <class T> __global__ void f(T* x) { *x = T(float(*x) + 1); }",
        ["mut x: T[]"],
        ["x"],
        op={"types": {"T": ["f16", "bf16", "f8e4m3"]}},
        backend="cuda",
        entry="f<T>",
        grid="1",
    )
    sandbox.write("ops/manifest.json", manifest(op))
    assert len(sandbox.report("warm", "ops", "--target", "cuda:sm_90", **variables)["built"]) == 3


@pytest.mark.parametrize("target", ["cuda:sm_80", "rocm:gfx1100"])
def test_signatures_and_errors(target):
    warm('extern "C" __global__ void f(const float*) { static_assert(OPL_WARP_SIZE == 32); }', target)
    instantiated = "template <int> __global__ void f(const float*) {}\ntemplate __global__ void f<1>(const float*);"
    warm("#include <cmath>\n#include <utility>\n" + instantiated, target, entry="f<1>")
    with pytest.raises(oploader.CompileError, match=r"parameter 1 of f is const f16\*"):
        warm(
            f"#include <{'cuda_fp16.h' if 'cuda' in target else 'hip/hip_fp16.h'}>\n__global__ void f(const __half*) {{}}",
            target,
        )
    with pytest.raises(oploader.CompileError, match=r"takes 2 parameters \(const f32\*, i32\)"):
        warm('extern "C" __global__ void f(const float*, int) {}', target)
    with pytest.raises(oploader.CompileError, match=rf"{Path.cwd()}/<code>[:(]2\b.*nonsense"):
        warm("\n__global__ void f(const float*) { nonsense; }", target)
    with pytest.raises(oploader.CompileError, match="would override the target"):
        warm("__global__ void f(const float*) {}", target, flags=["--gpu-architecture=x"])


@pytest.mark.parametrize(
    ("target", "status", "message"),
    [
        ("cuda:sm_80a", 2, "there is no sm_80a"),
        ("cuda:hopper", 2, "not a cuda target"),
        ("cuda:sm_999", 1, "does not know sm_999"),
        ("cuda", 2, "must start with a backend (ascend, cpu, cuda, rocm, xpu)"),
        ("cdua:sm_80", 2, "did you mean 'cuda'"),
        ("rocm:gfx94", 2, "not a rocm target"),
        ("rocm:gfx99f", 1, "does not know gfx99f"),
        ("rocm:gfx1100:xnack-", 1, "does not know gfx1100:xnack-"),
    ],
)
def test_an_unknown_target(sandbox, target, status, message):
    need_compiler("rocm:gfx942" if "rocm" in target else "cuda:sm_80")
    result = sandbox.cli("warm", SCALE_ADD, "--target", target, status=status)
    assert message in result.stdout + result.stderr


def test_a_compiler_that_crashes_takes_only_its_worker(sandbox):
    need_compiler("rocm:gfx942")
    with pytest.raises(oploader.CompileError, match="the worker that compiled f for rocm:gfx942"):
        warm("#pragma clang __debug crash\n__global__ void f(const float*) {}", "rocm:gfx942")


def test_the_environment_cannot_add_options(sandbox):
    need_compiler("rocm:gfx942")
    sandbox.cli("warm", SCALE_ADD, "--target", "rocm:gfx942", HIPRTC_COMPILE_OPTIONS_APPEND="--nonsense")


@pytest.mark.parametrize("target", ["cuda:sm_90a", "rocm:gfx942"])
def test_bundles_are_reproducible(sandbox, target):
    need_compiler(target)
    shutil.copytree(KERNELS, sandbox / "ops")
    text = (KERNELS / "manifest.json").read_text()
    sandbox.write("ops/manifest.json", text[: text.index('    "scan"')].rstrip(",\n") + "}}")
    for name in ("one", "two"):
        sandbox.cli("warm", "ops", "--target", target, "--bundle", name)
    assert contents(sandbox / "one") == contents(sandbox / "two")


SAME_SHAPE = """
#include <cstddef>
#include <type_traits>
template <class A, class B> constexpr bool alike = sizeof(A) == sizeof(B) && std::is_floating_point_v<A> == std::is_floating_point_v<B>;
template <class R, class... A, class S, class... B> constexpr bool same_shape(R (*)(A...), S (*)(B...)) {
  return alike<R, S> && (alike<A, B> && ...);
}
#define CHECK_CALL(name, parameters) static_assert(same_shape(decltype(Api::name)(), &::name), #name);
#define SAME(ours, theirs) static_assert(int(ours) == int(theirs), #theirs);
"""
CUDA_CONSTANTS = """
kInvalidValue=CUDA_ERROR_INVALID_VALUE kNotInitialized=CUDA_ERROR_NOT_INITIALIZED kStubLibrary=CUDA_ERROR_STUB_LIBRARY
kNoDevice=CUDA_ERROR_NO_DEVICE kInvalidImage=CUDA_ERROR_INVALID_IMAGE kNoBinaryForGpu=CUDA_ERROR_NO_BINARY_FOR_GPU
kUnsupportedPtxVersion=CUDA_ERROR_UNSUPPORTED_PTX_VERSION kNotFound=CUDA_ERROR_NOT_FOUND
kIllegalAddress=CUDA_ERROR_ILLEGAL_ADDRESS kLaunchOutOfResources=CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
kAssert=CUDA_ERROR_ASSERT kLaunchFailed=CUDA_ERROR_LAUNCH_FAILED kSystemDriverMismatch=CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
kCompatNotSupportedOnDevice=CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE kInvalidClusterSize=CUDA_ERROR_INVALID_CLUSTER_SIZE
kCaptureInvalidated=CUDA_ERROR_STREAM_CAPTURE_INVALIDATED kCaptureImplicit=CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
kMultiprocessors=CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT kMajor=CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
kMinor=CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR kSharedOptIn=CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
kMaxThreads=CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK kStaticShared=CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES
kPtxVersion=CU_FUNC_ATTRIBUTE_PTX_VERSION kMaxDynamicShared=CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
kNonPortableCluster=CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED
kClusterDimension=CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION
kProgrammaticSerialization=CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION 2=CU_STREAM_CAPTURE_MODE_RELAXED
sizeof(LaunchAttribute)=sizeof(CUlaunchAttribute) offsetof(LaunchAttribute,value)=offsetof(CUlaunchAttribute,value)
sizeof(LaunchConfig)=sizeof(CUlaunchConfig) offsetof(LaunchConfig,block)=offsetof(CUlaunchConfig,blockDimX)
offsetof(LaunchConfig,shared)=offsetof(CUlaunchConfig,sharedMemBytes) offsetof(LaunchConfig,stream)=offsetof(CUlaunchConfig,hStream)
offsetof(LaunchConfig,attribute_count)=offsetof(CUlaunchConfig,numAttrs)
"""
HIP_CONSTANTS = """
kNoDevice=hipErrorNoDevice kInvalidDevice=hipErrorInvalidDevice kNoBinaryForGpu=hipErrorNoBinaryForGpu
kIllegalAddress=hipErrorIllegalAddress kMultiprocessors=hipDeviceAttributeMultiprocessorCount
kSharedPerBlock=hipDeviceAttributeMaxSharedMemoryPerBlock kWarpSize=hipDeviceAttributeWarpSize
kMaxThreads=HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK kStaticShared=HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES
2=hipStreamCaptureModeRelaxed offsetof(hipDeviceProp_t,gcnArchName)=(HIP_VERSION_MAJOR<6?kArchNameBeforeRocm6:kArchNameSinceRocm6)
"""
DLPACK_CONSTANTS = """
sizeof(OplTensor)=sizeof(DLTensor) offsetof(OplTensor,ndim)=offsetof(DLTensor,ndim) offsetof(OplTensor,dtype)=offsetof(DLTensor,dtype)
offsetof(OplTensor,strides)=offsetof(DLTensor,strides) offsetof(Versioned,tensor)=offsetof(DLManagedTensorVersioned,dl_tensor)
offsetof(Versioned,flags)=offsetof(DLManagedTensorVersioned,flags) kReadOnly=DLPACK_FLAG_BITMASK_READ_ONLY
kCuda=kDLCUDA kRocm=kDLROCM kCopied=DLPACK_FLAG_BITMASK_IS_COPIED offsetof(Exchange,describe)=offsetof(DLPackExchangeAPI,dltensor_from_py_object_no_sync)
offsetof(Exchange,current_stream)=offsetof(DLPackExchangeAPI,current_work_stream) OPL_BFLOAT=kDLBfloat OPL_BOOL=kDLBool
OPL_F8E4M3=kDLFloat8_e4m3fn OPL_F8E4M3FNUZ=kDLFloat8_e4m3fnuz OPL_F8E5M2=kDLFloat8_e5m2 OPL_F8E5M2FNUZ=kDLFloat8_e5m2fnuz
"""


def check_against_header(sandbox, header, ours, namespace, constants, calls="", flags=()):
    pairs = "".join(f"SAME({pair.replace('=', ', ')})\n" for pair in constants.split())
    sandbox.write(
        "check.cpp",
        f'#include <{header}>\n#include "{ROOT / ours}"\nusing namespace {namespace};\n{SAME_SHAPE}{pairs}{calls}\n',
    )
    sandbox.run(["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT / 'loader/include'}", *flags, "check.cpp"])
    declared = set(re.findall(r"\b(k[A-Z]\w+) = \d", (ROOT / ours).read_text())) - {"kMajorVersion"}
    assert declared - set(re.findall(r"\w+", constants)) == set()


def test_our_cuda_declarations_agree_with_cuda_h(sandbox):
    include = Path(need_compiler("cuda:sm_80")).parent.parent / "include"
    calls = "OPL_CUDA_CALLS(CHECK_CALL) OPL_CUDA_OPTIONAL_CALLS(CHECK_CALL)"
    check_against_header(
        sandbox, "cuda.h", "plugins/cuda/api.h", "opl::plugin::cuda", CUDA_CONSTANTS, calls, [f"-I{include}"]
    )


def test_our_hip_declarations_agree_with_its_header(sandbox):
    include = Path(need_compiler("rocm:gfx90a", "host")).resolve().parent.parent / "include"
    flags = [f"-I{include}", "-D__HIP_PLATFORM_AMD__"]
    check_against_header(
        sandbox,
        "hip/hip_runtime_api.h",
        "plugins/rocm/api.h",
        "opl::plugin::rocm",
        HIP_CONSTANTS,
        "OPL_HIP_CALLS(CHECK_CALL)",
        flags,
    )


def test_our_dlpack_declarations_agree_with_torchs_header(sandbox):
    flags = [f"-I{Path(torch.__file__).parent / 'include'}"]
    check_against_header(sandbox, "ATen/dlpack.h", "python/src/dlpack.h", "opl::dlpack", DLPACK_CONSTANTS, flags=flags)
