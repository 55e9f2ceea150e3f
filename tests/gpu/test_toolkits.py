"""The compilers that users have: NVRTC from NVIDIA's wheels, and nvcc with a host compiler of their choosing."""

import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, manifest, need_compiler, one_impl, value, write_op

slow = pytest.mark.skipif(not os.environ.get("OPLOADER_TEST_INSTALLS"), reason="needs scripts/test --installs")
WMMA = """#include <mma.h>
#include <cooperative_groups.h>
#include <limits>
static_assert(std::numeric_limits<float>::infinity() > 3e38f && NAN != NAN);
__global__ void f(float* x) {
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> tile;
  nvcuda::wmma::fill_fragment(tile, -INFINITY);
  cooperative_groups::this_thread_block().sync();
  nvcuda::wmma::store_matrix_sync(x, tile, 16, nvcuda::wmma::mem_row_major);
}"""


def write_kernel(sandbox, code, backend="cuda", **impl):
    sandbox.write(
        "ops/manifest.json",
        manifest(one_impl(code, ["mut x: f32[n]"], ["x"], backend=backend, **(impl or {"grid": "1"}))),
    )


def wheels(version, parts):
    """Installs them apart from all else, and returns the variables that choose them."""
    folder = ROOT / ".deps" / f"cuda-{version}-{'-'.join(parts)}"
    suffix = "" if version.startswith("13") else f"-cu{version[:2]}"
    if not folder.exists():
        packages = [f"nvidia-cuda-{part}{suffix}=={version}.*" for part in parts]
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, *packages], check=True
        )
    return {"OPLOADER_NVRTC": next(folder.rglob("libnvrtc.so.1*"))}


@slow
@pytest.mark.parametrize("version", ["12.1", "12.8", "13.0"])
def test_the_built_in_ops_and_wmma_build_with_each_nvrtc(sandbox, version):
    variables = wheels(version, ["nvrtc", "runtime", "cccl", "crt" if version == "13.0" else "nvcc"])
    write_kernel(sandbox, WMMA)
    for ops in ("ops", "llm"):
        sandbox.cli("warm", ops, "--target", "cuda:sm_90a", "--bundle", "out", **variables)
    (toolchain,) = sandbox.report("bundle", "list", "out")["toolchains"]
    assert toolchain.startswith(f"NVRTC {version}.")


@slow
@pytest.mark.parametrize(("header", "wheel"), [("mma.h", "nvcc"), ("cooperative_groups.h", "cccl")])
def test_a_missing_header_names_the_wheel_that_has_it(sandbox, header, wheel):
    write_kernel(sandbox, f"#include <{header}>\n__global__ void f(float*) {{}}")
    (failed,) = sandbox.report(
        "warm", "ops", "--target", "cuda:sm_80", status=3, **wheels("12.8", ["nvrtc", "runtime"])
    )["failed"]
    assert f"`pip install nvidia-cuda-{wheel}-cu12`" in failed["reason"]


@slow
def test_an_nvrtc_from_before_suffixes_still_serves_hopper(cuda):
    assert cuda.loaded(**wheels("11.8", ["nvrtc", "runtime"])) == ("compiled", "sm_90")


def test_wmma_builds_with_the_nvrtc_that_is_found(sandbox):
    need_compiler("cuda:sm_80")
    write_kernel(sandbox, WMMA)
    assert len(sandbox.report("warm", "ops", "--target", "cuda:sm_80")["built"]) == 1


def test_a_header_that_hiprtc_cannot_compile_gets_advice(sandbox):
    need_compiler("rocm:gfx942")
    write_kernel(sandbox, "#include <hip/hip_fp8.h>\n#error\n__global__ void f(float*) {}", "rocm")
    (failed,) = sandbox.report("warm", "ops", "--target", "rocm:gfx942", status=3)["failed"]
    assert "or `kind: host`" in failed["reason"]


def test_nvccs_arguments_and_host_compiler_can_be_chosen(sandbox):
    nvcc = need_compiler("cuda:sm_80", "host")
    write_kernel(sandbox, "#ifndef CHOSEN\n#error not chosen\n#endif\nvoid f(float*) {}", kind="host")
    host = sandbox.write("bin/my-g++", f'#!/bin/sh\nexec {shutil.which("g++")} -DCHOSEN "$@"\n', 0o755)
    choices = [{"NVCC_CCBIN": host}, {"NVCC_PREPEND_FLAGS": f" -ccbin={host}"}, {"OPLOADER_NVCC": f"{nvcc} -DCHOSEN"}]
    reports = [sandbox.report("warm", "ops", "--target", "cuda:sm_80", **variables) for variables in choices]
    assert [len(report["built"]) for report in reports] == [1, 0, 1]
    assert "not chosen" in sandbox.cli("warm", "ops", "--target", "cuda:sm_80", status=3).stdout


@pytest.mark.parametrize("variable", ["NIX_CFLAGS_COMPILE", "SPACK_CXXFLAGS", "CRAY_CPU_TARGET"])
def test_a_wrapper_gets_its_variables_and_a_change_of_them_is_noticed(sandbox, variable):
    write_op(sandbox, "")
    wrapper = sandbox.write(
        "bin/wrapper", f'#!/bin/sh\n[ "$1" = "-###" ] && exec c++ "$@"\nexec c++ ${variable} "$@"\n', 0o755
    )
    assert [value(sandbox, OPLOADER_CXX=wrapper, **{variable: f"-DVALUE={n}"}) for n in (1, 2)] == [1, 2]
