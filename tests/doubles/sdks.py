"""Lays the stand-ins out as installs of the vendors' SDKs."""

import shutil
import sys
from pathlib import Path

from helpers import BUILD

HERE = Path(__file__).parent
BUILT = BUILD / "tests/doubles"


def put(path, source=None, text=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    if source:
        shutil.copy(source, path)
    else:
        path.write_text(text)
    return path


def put_compiler(path):
    put(path, text=f'#!/bin/sh\nexec "{sys.executable}" -IS "{HERE / "vendor_compiler.py"}" "$0" "$@"\n').chmod(0o755)


def put_headers(folder, *names):
    for name in names:
        put(folder / name, text=f'#pragma GCC system_header\n#include "{HERE / "include" / name}"\n')


def install_cann(root, version="9.1"):
    """Returns the variables that its set_env.sh would set."""
    libraries, suffix = root / "x86_64-linux/lib64", version.replace(".", "")
    for name in (
        f"acl{suffix}/libacl_rt.so",
        f"aclrtc{suffix}/libacl_rtc.so",
        "nnopbase/libnnopbase.so",
        "opapi/libopapi.so",
    ):
        put(libraries / Path(name).name, BUILT / name)
    (libraries / "libruntime.so").symlink_to("libacl_rt.so")
    (root / "lib64").symlink_to("x86_64-linux/lib64")
    put(root / "x86_64-linux/devlib/libacl_rt.so", BUILT / "nvml/libnvidia-ml.so.1")
    put(root / "share/info/runtime/version.info", text=f"Version={version}.0\n")
    put_compiler(root / "tools/bisheng_compiler/lib/libasrtc.so")
    put_compiler(root / "tools/bisheng_compiler/bin/bisheng")
    put_headers(root / "include", "kernel_operator.h", "acl/acl.h")
    (root / "opp/vendors").mkdir(parents=True)
    return {"ASCEND_HOME_PATH": root, "ASCEND_OPP_PATH": root / "opp", "LD_LIBRARY_PATH": root / "lib64"}


def install_op_package(folder, family="ascend910b"):
    put(folder / "op_api/lib/libcust_opapi.so", BUILT / "package/libcust_opapi.so")
    (folder / "op_impl/ai_core/tbe/config" / family).mkdir(parents=True)
    return folder


def install_xpu_runtime(folder, version=5):
    name = "libxpurt.so.2" if version == 5 else "libxpurt.so.1"
    put(folder / name, BUILT / f"xre{version}" / name)
    (folder / "libxpurt.so").symlink_to(name)
    return folder / name


def install_xpu(root, version=5):
    install_xpu_runtime(root / "xre/so", version)
    put_headers(root / "xre/include", "xpu/runtime.h")
    put_compiler(root / "xtdk/bin/clang++")
    put_headers(root / "xtdk/include", "xpu/kernel/xtdk.h", "xpu/kernel/xtdk_math.h")
    put(root / "xtdk/shlib/libLLVM.so", text="1")
    return {"KUNLUN_HOME": root}


def install_cuda_look_alike(folder):
    put(folder / "libxpucuda.so.515.58.kunlun", BUILT / "cuda/libcuda.so.1")
    (folder / "libcuda.so.1").symlink_to("libxpucuda.so.515.58.kunlun")
    return folder / "libcuda.so.1"
