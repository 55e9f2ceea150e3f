"""Wheels, the sdist and `cmake --install`, each used outside the checkout."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from helpers import BUILD, PACKAGE, ROOT, lacking, need_compiler

import oploader

EXAMPLES = ROOT / "examples"
PIP = [sys.executable, "-m", "pip"]
slow = pytest.mark.skipif(not os.environ.get("OPLOADER_TEST_INSTALLS"), reason="needs scripts/test --installs")


@pytest.fixture
def wheel():
    return next((ROOT / "_build/wheels").glob("oploader-*.whl"), None) or lacking("the wheel that scripts/setup builds")


def test_downstream_wheels_run_in_a_clean_environment_without_a_compiler(sandbox, wheel):
    need_compiler("cuda:sm_80")
    for name in ("downstream", "downstream_sm90"):
        shutil.copytree(EXAMPLES / name, sandbox / name)
    sandbox.run(
        [*PIP, "wheel", "--no-build-isolation", "--no-deps", "-w", "wheels", "./downstream", "./downstream_sm90"]
    )
    sandbox.run([sys.executable, "-m", "venv", "--without-pip", "clean"])
    sandbox.run(
        [*PIP, "--python", "clean/bin/python", "install", "--no-index", wheel, *(sandbox / "wheels").iterdir()],
        PYTHONPATH=None,
    )
    bare = {"PATH": "", "PYTHONPATH": None, "OPLOADER_JIT": "off"}
    program = "import array, oploader; x = array.array('f', [-1, 2]); oploader.load('fast_relu').relu(x); print(list(x), oploader.stats()['bundle_hits'])"
    assert sandbox.run(["clean/bin/python", "-c", program], **bare).stdout == "[0.0, 2.0] 1\n"
    targets = [f"--target=cuda:sm_{number}" for number in (86, 90, 120)]
    report = json.loads(sandbox.run(["clean/bin/oploader", "inspect", "fast_relu", "--json", *targets], **bare).stdout)
    assert [cell["status"] for cell in report["opset"]["ops"][0]["targets"]] == [
        "precompiled",
        "precompiled",
        "unavailable",
    ]


@pytest.fixture
def prefix(sandbox):
    sandbox.run(["cmake", "--install", BUILD, "--prefix", "first"])
    return (sandbox / "first").rename(sandbox / "moved")


def build_example(sandbox, prefix, name):
    sandbox.run(
        [
            "cmake",
            "-S",
            shutil.copytree(EXAMPLES / name, sandbox / name),
            "-B",
            "build",
            f"-DCMAKE_PREFIX_PATH={prefix}",
        ]
    )
    sandbox.run(["cmake", "--build", "build"])


@pytest.mark.parametrize("name", ["c_engine", "cpp_engine"])
def test_an_engine_by_find_package(sandbox, prefix, name):
    build_example(sandbox, prefix, name)
    assert sandbox.run(["build/engine"]).stdout == "0.849 2.263\n"


def test_an_engine_by_pkg_config(sandbox, prefix):
    flags = sandbox.run(
        ["pkg-config", "--cflags", "--libs", "oploader"], PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
    ).stdout
    sandbox.run(["cc", "-std=c99", "-pedantic-errors", EXAMPLES / "c_engine/engine.c", *flags.split(), "-o", "engine"])
    assert sandbox.run(["./engine"], LD_LIBRARY_PATH=prefix / "lib").stdout == "0.849 2.263\n"


def test_a_vendors_plugin_built_outside_the_tree_conforms(sandbox, prefix):
    build_example(sandbox, prefix, "plugin")
    assert "liboploader.so" not in sandbox.run(["readelf", "-d", "build/liboploader_acme.so"]).stdout
    command = [prefix / "bin/oploader", "verify", "--plugin", "acme", "--json"]
    checks = json.loads(sandbox.run(command, OPLOADER_PLUGIN_PATH="build").stdout)["checks"]
    assert {check["status"] for check in checks} == {"passed"} and checks[-1]["check"].startswith("acme_probes.scale")


def test_a_build_that_lacks_its_libraries_and_github_says_what_to_install(sandbox):
    nowhere = ["-DCMAKE_FIND_ROOT_PATH=empty", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    failed = sandbox.run(["cmake", "-S", ROOT, "-B", "build", *nowhere], status=1, GIT_ALLOW_PROTOCOL="file")
    (advice,) = [line for line in failed.stderr.splitlines() if "install" in line]
    assert (
        "nlohmann/json.hpp is missing" in advice
        and "libspdlog-dev libcli11-dev`" in advice
        and "spdlog cli11`" in advice
    )


def test_the_module_leaves_a_programs_own_library_path_in_force(sandbox):
    """A DT_RUNPATH hides the DT_RPATH by which conda's Python finds its own libstdc++."""
    tags = sandbox.run(["readelf", "-d", oploader._core.__file__, PACKAGE / "lib/liboploader.so"]).stdout
    assert "(RPATH)" in tags and "(RUNPATH)" not in tags


@slow
def test_every_import_order_in_a_conda_environment(sandbox, wheel):
    micromamba = shutil.which("micromamba") or lacking("micromamba")
    python = f"python={sys.version_info.major}.{sys.version_info.minor}"
    create = [micromamba, "create", "-y", "-q", "-p", sandbox / "conda", "--override-channels", "-c", "conda-forge"]
    subprocess.run([*create, python, "pip", "numpy", "pytorch-cpu"], check=True)
    clean = {"PYTHONPATH": None, "LD_LIBRARY_PATH": None}
    sandbox.run(["conda/bin/python", "-m", "pip", "install", "--no-index", wheel], **clean)
    for order in itertools.permutations(["oploader", "torch", "numpy", "sqlite3"]):
        program = f"""import {", ".join(order)}
print(oploader.load("llm").rms_norm(torch.ones(1, 2), torch.ones(2) * 3, 0.0).tolist())
print(*{{line.split()[-1] for line in open("/proc/self/maps") if "libstdc++" in line}})"""
        result, library = sandbox.run(["conda/bin/python", "-c", program], **clean).stdout.splitlines()
        assert result == "[[3.0, 3.0]]" and library.startswith(str(sandbox / "conda")) and " " not in library, order


def install_cleanly(sandbox, source, python=sys.executable):
    """Returns where the demo's three runs got their code."""
    sandbox.run([python, "-m", "venv", "--without-pip", "clean"])
    pip = [*PIP, "--python", "clean/bin/python"]
    subprocess.run(
        [*pip, "install", "-q", source], cwd=sandbox.folder, env={**os.environ, "PYTHONPATH": ""}, check=True
    )
    assert [package["name"] for package in json.loads(sandbox.run([*pip, "list", "--format=json"]).stdout)] == [
        "oploader"
    ]
    sandbox.run([*pip, "install", "numpy"])
    shutil.copytree(EXAMPLES, sandbox / "examples")
    printed = sandbox.run(["clean/bin/python", "examples/demo.py"], PYTHONPATH=None).stdout
    return re.findall(r": (compiled|cache|bundle) ", printed)


@slow
@pytest.mark.parametrize("source", ["sdist", "git"])
def test_an_install_from_source_runs_the_demo(sandbox, source):
    source = next((ROOT / "dist").glob("*.tar.gz")) if source == "sdist" else f"git+file://{ROOT}"
    assert install_cleanly(sandbox, source) == ["compiled", "cache", "bundle"]


@slow
@pytest.mark.parametrize("version", ["3.12", "3.13"])
def test_the_release_wheel(sandbox, version):
    (wheel,) = (ROOT / "dist").glob("*-cp312-abi3-manylinux*.whl")
    assert wheel.stat().st_size < 5_000_000
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if ".libs" in name or "/tests/" in name]
    python = os.environ.get(f"OPLOADER_TEST_PYTHON_{version.replace('.', '')}") or shutil.which(f"python{version}")
    assert install_cleanly(sandbox, wheel, python or pytest.skip(f"needs python{version}")) == ["bundle"] * 3
    assert (
        "built scale_add" in sandbox.run(["clean/bin/oploader", "warm", "examples/scale_add"], PYTHONPATH=None).stderr
    )
    bare = {"PATH": "", "PYTHONPATH": None, "OPLOADER_CACHE_DIR": "empty"}
    report = json.loads(sandbox.run(["clean/bin/oploader", "verify", "llm", "--json"], **bare).stdout)
    assert [result["status"] for result in report["results"]] == ["passed"] * 16
