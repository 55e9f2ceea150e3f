import shutil

import pytest
from doubles import sdks
from helpers import manifest, one_impl

import oploader

both_releases = pytest.mark.parametrize("xpu", [4, 5], indirect=True)


def test_models(xpu):
    for model, target in {"0": "xpu1", "2": "xpu2", "299": "xpu2", "300": "xpu3", "599": "xpu3"}.items():
        assert f"xpu:{target}" in xpu.sandbox.report("inspect", DOUBLE_DEVICES=model)["targets"]
    assert "XRE gives the chip's model as 600" in xpu.problem(DOUBLE_DEVICES="600")
    assert oploader.inspect(targets=["xpu:P800", "xpu:R300"])["targets"] == ["xpu:xpu3", "xpu:xpu2"]
    xpu.run("check_norm(ops, 1)", DOUBLE_SIMULATOR=1)


@pytest.mark.parametrize(
    ("runtime", "folder", "compiler"),
    [
        ("XRE_PATH", "so", "CLANG_PATH"),
        ("XPU_HOME", "lib", "XTDK_DIR"),
        ("XRE3_HOME", "lib64", "XTDK_PATH"),
        ("XPU_SDK_ROOT", "so", "OPLOADER_XTDK"),
    ],
)
def test_each_layout(xpu, runtime, folder, compiler):
    (xpu.root / "xre/so").rename(xpu.root / "xre" / folder)
    (xpu.root / "xtdk").rename(xpu.sandbox / "elsewhere")
    assert xpu.problem(KUNLUN_HOME=None, **{runtime: xpu.root / "xre", compiler: xpu.sandbox / "elsewhere"}) == ""


def test_the_frameworks_copy_is_preferred(xpu):
    bundled = sdks.install_xpu_runtime(xpu.sandbox / "env/xcudart/lib")
    packages = xpu.sandbox / "env/lib/python3/site-packages"
    packages.mkdir(parents=True)
    maps = "print(*{line.split()[-1] for line in open('/proc/self/maps') if 'libxpurt' in line})"
    assert xpu.run(f"check_norm(ops); {maps}", DOUBLE_RUNTIME=bundled) == f"{bundled}\n"
    before_the_framework = f"import oploader; oploader.devices(); {maps}"
    assert xpu.sandbox.python(before_the_framework, OPLOADER_PACKAGE_PATH=packages).stdout == f"{bundled}\n"


def test_what_the_sdk_lacks_is_named(xpu):
    assert "XRE error 703: no device); there is no /dev/xpuctrl" in xpu.problem(DOUBLE_DEVICES="")
    assert "linked with c++, which is not on PATH" in xpu.problem(PATH="")
    for path, message in (
        ("xre/include", "needs XRE's include/xpu/runtime.h"),
        ("xtdk/bin", f"the XTDK in {xpu.root / 'xtdk'}"),
        ("xtdk", "no XTDK in $XTDK_PATH, $XTDK_DIR, $CLANG_PATH, $KUNLUN_HOME/xtdk"),
        ("xre/so", f"the XRE in {xpu.root / 'xre'} lacks libxpurt.so"),
    ):
        shutil.rmtree(xpu.root / path)
        assert message in xpu.problem()


def test_code_for_another_xre_never_brings_in_a_second_runtime(xpu):
    assert xpu.origin() == "compiled"
    older = sdks.install_xpu_runtime(xpu.sandbox / "older", 4)
    variables = {"DOUBLE_RUNTIME": older, "LD_LIBRARY_PATH": xpu.root / "xre/so"}
    assert "whose runtime is libxpurt.so.2" in xpu.run("attempt(check_norm, ops)", OPLOADER_JIT="off", **variables)
    assert xpu.origin(**variables) == "compiled"


@both_releases
def test_a_failed_launch_is_reported_in_either_sign(xpu):
    printed = xpu.run("attempt(check_norm, ops)", DOUBLE_FAIL="xpu_launch_async=705")
    assert printed == "DeviceError rms_norm: the launch failed: XRE error 705: out of device memory\n"


PRECOMPILED = """
#include <xpu/kernel/xtdk.h>
template <int Sign>
__global__ void kernel(float* out, short a, long long b, float c) {
  __local__ float value = Sign * (a + b + c);
  LM2GM_ASYNC(&value, out, 4);
  mfence();
}
extern "C" {
extern const auto plus = stand_in::Described<&kernel<1>>::kRecord, minus = stand_in::Described<&kernel<-1>>::kRecord;
int launch(float* out, short a, long long b, float c, XPUStream stream) { return kernel<1><<<1, 1, stream>>>(out, a, b, c), 0; }
}
"""


@both_releases
def test_precompiled_images_and_libraries(xpu):
    arch, sandbox = xpu.target.partition(":")[2], xpu.sandbox
    compile = [xpu.root / "xtdk/bin/clang++", "-x", "xpu", f"--xpu-arch={arch}", f"-D__{arch.upper()}__", "-fPIC", "-c"]
    sandbox.run([*compile, sandbox.write("k.xpu", PRECOMPILED), "-o", "k.o"], LD_LIBRARY_PATH=xpu.root / "xtdk/shlib")
    sandbox.run(["c++", "-shared", "k.o", xpu.runtime, "-o", "k.so"])

    def op(path, more=(), **keys):
        args = ["mut x: f32[1]", "a: i16 = -1", "b: i64 = 20", "c: f32 = 0.5"]
        return one_impl(None, args, ["x", "a", "b", "c", *more], backend="xpu", binaries={arch: path}, **keys)

    ops = {
        name: op(sandbox.write(f"{name}.bin", f"{sandbox / 'k.so'} {name}"), grid=1, launch={"engine": engine})
        for name, engine in (("plus", "cluster"), ("minus", "sdnn"))
    }
    ops.update(
        library=op(sandbox / "k.so", ["stream"], kind="host", entry="launch"), unlinked=op(sandbox / "k.o", grid=1)
    )
    sandbox.write("ops/manifest.json", {"schema": 1, "name": "given", "ops": ops})
    printed = xpu.run("""
        ops, x, streams[0] = oploader.load("./ops"), put(np.zeros(1, "f4")), 257
        for name in ("plus", "minus", "library"):
            ops[name](x), print(x.numpy())
        attempt(ops.unlinked, x)
    """)
    assert printed.startswith("[19.5]\n[-19.5]\n[19.5]\n") and "it is not a raw code image" in printed
    assert [(event["type"], event["stream"]) for event in xpu.events("launch")] == [
        ("0", "257"),
        ("1", "257"),
        ("0", "257"),
    ]
    assert len(xpu.events("create")) == (2 if arch == "xpu2" else 0)


def test_too_many_cores(xpu):
    op = one_impl("__global__ void f(float*) {}", ["mut x: f32[n]"], ["x"], backend="xpu", grid=1, block=256)
    xpu.sandbox.write("ops/manifest.json", manifest(op))
    assert "this device takes 1 to 64" in xpu.run("attempt(oploader.load('./ops').op, put(np.ones(1, 'f4')))")


def test_tensors_that_say_they_are_cudas(xpu):
    look_alike = sdks.install_cuda_look_alike(xpu.sandbox / "xcudart")
    xpu.run(f"ctypes.CDLL({str(look_alike)!r}); Tensor.kind = 2; check_norm(ops)")
    assert len(xpu.events("launch")) == 1
    # With no CUDA driver in the process, nothing tells whose they are.
    printed = xpu.run(
        "Tensor.kind = 2; attempt(check_norm, ops); x = put(np.ones(8, 'f4')); ops.rms_norm(x, x, backend='xpu')"
    )
    assert "could belong to cuda or xpu; say which with backend=" in printed and len(xpu.events("launch")) == 1


def test_the_look_alike_is_never_loaded(xpu):
    look_alike = sdks.install_cuda_look_alike(xpu.sandbox / "xcudart")
    code = "import oploader; print({d['backend'] for d in oploader.devices()} == {'cpu', 'xpu'}, oploader.inspect('llm')['problems'], 'xpucuda' in open('/proc/self/maps').read())"
    assert xpu.sandbox.python(code, LD_LIBRARY_PATH=look_alike.parent).stdout == "True [] False\n"


@pytest.mark.parametrize(("version", "stream"), [("3.2.0", 515), ("3.1.1", 0)])
def test_paddles_xpu_tensors(xpu, version, stream):
    """A stand-in for the parts of Paddle's XPU build that the adapter uses."""
    xpu.sandbox.environment.update(VERSION=version, STREAM=str(stream))
    printed = xpu.run("""
        import os, sys, types
        from types import SimpleNamespace as Bag
        place = Bag(is_xpu_place=lambda: True, is_custom_place=lambda: False, is_cpu_place=lambda: False, xpu_device_id=lambda: 1)
        class PaddleTensor:
            is_dense, is_dist, _is_initialized = (lambda self: True), (lambda self: False), (lambda self: True)
            def __init__(self, array):
                self.array, self.place, self.dtype, self.version = array, place, array.dtype, 0
                self.shape, self.strides = list(array.shape), [step // array.itemsize for step in array.strides]
            def data_ptr(self):
                return self.array.ctypes.data
            def _bump_inplace_version(self):
                self.version += 1
        paddle = sys.modules["paddle"] = types.ModuleType("paddle")
        paddle.__version__, paddle.Tensor, paddle.float32 = os.environ["VERSION"], PaddleTensor, "f4"
        stream = int(os.environ["STREAM"])
        paddle.device = Bag(current_stream={"gcu:0": None, **({"xpu:1": Bag(stream_base=Bag(xpu_stream=stream))} if stream else {})}.__getitem__)
        paddle._C_ops = Bag(empty=lambda shape, dtype, place: PaddleTensor(allocate(shape, dtype, 1)))
        x, weight = PaddleTensor(put(np.full((2, 16), 3, "f4"), 1).array[:, 8:]), PaddleTensor(put(np.full(8, 2, "f4"), 1).array)
        y = ops.rms_norm(x, weight)
        ops.rms_norm(x, weight, out=x)
        synchronize(1, stream)
        assert np.allclose(y.array, 2) and np.allclose(x.array, 2) and (x.version, weight.version) == (1, 0)
        place.is_xpu_place, place.is_custom_place = (lambda: False), (lambda: True)
        place.custom_device_type, place.custom_device_id = (lambda: "gcu"), (lambda: 0)
        attempt(ops.rms_norm, x, weight)
    """)
    assert "there is no liboploader_gcu.so" in printed
    assert {(event["device"], event["stream"]) for event in xpu.events("launch")} == {("1", str(stream))}


def test_the_suite_reports_an_assumption_that_fails(xpu):
    xpu.sandbox.environment.update(DOUBLE_ODD_IDS="1", DOUBLE_FAIL="xpu_malloc=705")
    printed = xpu.sandbox.cli("verify", "--plugin", "xpu", status=1).stdout
    failed = " ".join(line for line in printed.splitlines() if line.startswith("failed"))
    assert "device ids count from 0" in failed and "4, 5" in failed and "out of device memory" in failed
