"""Finding plugins, and a plugin for a vendor that the host has never heard of."""

import array
import re
import shutil

import pytest
from helpers import BUILD, PACKAGE, ROOT, manifest, one_impl

import oploader

TOY = BUILD / "tests/doubles/toy"
CPU_PLUGIN = PACKAGE / "lib/oploader/liboploader_cpu.so"
BROKEN = {
    "file too short": b"",
    "invalid ELF header": b"not a library" * 100,
    "cut short": CPU_PLUGIN.read_bytes()[:20000],
    "lacks the symbol oploader_plugin": (BUILD / "tests/doubles/nvml/libnvidia-ml.so.1"),
    "calls itself 'toy'": TOY / "liboploader_toy.so",
}


@pytest.mark.parametrize("reason", BROKEN)
def test_a_broken_plugin_is_reported_and_passed_over(sandbox, reason):
    sandbox.copy_scale_add()
    content = BROKEN[reason]
    sandbox.write("plugins/liboploader_cpu.so", "").write_bytes(
        content if isinstance(content, bytes) else content.read_bytes()
    )
    assert reason in sandbox.stats(OPLOADER_PLUGIN_PATH="plugins")["stderr"]
    assert reason in sandbox.report("inspect", OPLOADER_PLUGIN_PATH="plugins")["problems"][0]


def test_a_plugin_of_another_abi_version(sandbox):
    (problem,) = sandbox.report("inspect", OPLOADER_PLUGIN_PATH=TOY, TOY_ABI=1)["problems"]
    assert "has plugin ABI version 99, but this oploader has version 1" in problem


def test_a_missing_plugin(sandbox):
    sandbox.copy_scale_add()
    shutil.copytree(PACKAGE, sandbox / "site/oploader", ignore=shutil.ignore_patterns(CPU_PLUGIN.name))
    message = sandbox.error(PYTHONPATH=sandbox / "site")
    assert f"cpu: there is no liboploader_cpu.so in {sandbox / 'site/oploader/lib/oploader'}" in message


@pytest.mark.parametrize(
    ("entry", "outcome"), [("toyScale", "[1.0, 1.0, 7.0, 3.0]"), ("toyOther", "the toy library has no such op")]
)
def test_a_vendors_library_op(sandbox, entry, outcome):
    op = one_impl(
        None,
        ["mut x: f32[n]", "factor: f32"],
        ["x", "factor"],
        backend="toy",
        kind="library",
        entry=entry,
        launch={"core": "vector"},
    )
    sandbox.write("ops/manifest.json", manifest(op))
    code = """
        import numpy as np, oploader
        from framework import Tensor, EXTENSION
        x = np.arange(4, dtype="f4")
        try:
            oploader.load("ops").op(Tensor(x[::2], EXTENSION), 3)
            print(x.tolist())
        except oploader.NotAvailableError as error:
            print(error)
    """
    assert (
        outcome
        in sandbox.python(
            code, OPLOADER_PLUGIN_PATH=TOY, PYTHONPATH=f"{ROOT / 'tests/doubles'}:{PACKAGE.parent}"
        ).stdout
    )


def test_the_host_names_no_vendor():
    vendors = re.compile(r"cuda|nvidia|nvrtc|rocm|\bhip|gfx\d|sm_\d|ascend|kunlun|xpu", re.IGNORECASE)
    files = [path for path in (ROOT / "loader").rglob("*") if path.is_file()]
    assert len(files) > 50
    assert [path for path in files if vendors.search(path.read_text())] == []


def test_only_the_apis_are_exported(sandbox):
    exported = {PACKAGE / "lib/liboploader.so": r"opl_\w+", next(PACKAGE.glob("_core*.so")): "PyInit__core"}
    exported.update(dict.fromkeys(CPU_PLUGIN.parent.glob("*.so"), "oploader_plugin"))
    for library, pattern in exported.items():
        symbols = [
            line.split()[-1] for line in sandbox.run(["nm", "-D", "--defined-only", library]).stdout.splitlines()
        ]
        assert symbols
        assert [symbol for symbol in symbols if not re.fullmatch(pattern, symbol)] == []
        assert not re.search(
            "cuda|nvrtc|hip|torch|gomp|spdlog|fmt",
            "".join(re.findall("NEEDED.*", sandbox.run(["readelf", "-d", library]).stdout)),
        )


def statuses(report):
    return {check["check"]: check["status"] for check in report["checks"]}


def test_the_cpu_plugin_conforms(sandbox):
    assert set(statuses(sandbox.report("verify", "--plugin", "cpu")).values()) == {"passed"}


@pytest.mark.parametrize("name", ["rocm", "ascend", "xpu"])
def test_a_plugin_without_a_device_says_that_nothing_ran(sandbox, name):
    printed = sandbox.cli("verify", "--plugin", name).stdout
    assert printed.endswith("0 failed, 3 passed, 1 skipped. There is no device, so nothing was run on one.\n")


def test_the_suite_fails_a_plugin_that_breaks_the_contract(sandbox):
    found = statuses(sandbox.report("verify", "--plugin", "toy", status=1, OPLOADER_PLUGIN_PATH=TOY))
    assert found["an unknown target is refused"] == found["memory is copied and zeroed"] == "failed"
    assert "there is no liboploader_tyo.so" in sandbox.cli("verify", "--plugin", "tyo", status=1).stderr


def test_a_host_library_built_elsewhere(sandbox):
    code = (
        'extern "C" int fill(float* x, double a, long n, float b) { while (n--) x[n] = a + b; return b < 0 ? 7 : 0; }'
    )
    sandbox.run(["c++", "-shared", "-fPIC", sandbox.write("fill.cpp", code), "-o", "fill.so"])
    target = next(device["target"] for device in oploader.devices() if device["backend"] == "cpu")
    op = one_impl(
        None,
        ["mut x: f32[n]", "a: f64", "b: f32"],
        ["x", "a", "n: i64", "b"],
        entry="fill",
        binaries={target: sandbox / "fill.so"},
    )
    fill, x = oploader.load(manifest(op)).op, array.array("f", [0, 0])
    fill(x, 1.5, 2)
    assert list(x) == [3.5, 3.5]
    with pytest.raises(oploader.DeviceError, match="code 7"):
        fill(x, 1.5, -2)


def test_the_exported_functions_are_the_headers_and_none_has_gone(sandbox):
    pinned = """allocate call close configure download dtype_name dtype_named explain find_op free freeze last_error load
        load_text load_text_with_bundle op_info prepare release run_task set_logger set_name set_op_name set_source supports synchronize
        upload version"""
    exported = re.findall(
        r" opl_(\w+)", sandbox.run(["nm", "-D", "--defined-only", PACKAGE / "lib/liboploader.so"]).stdout
    )
    declared = re.findall(r"OPL_EXPORT .*?opl_(\w+)\(", (ROOT / "loader/include/oploader/oploader.h").read_text())
    assert sorted(exported) == sorted(declared) == pinned.split()
