"""Finding plugins, and a plugin for a vendor that the host has never heard of."""

import re
import shutil

import pytest
from helpers import BUILD, PACKAGE, ROOT, manifest, one_impl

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
