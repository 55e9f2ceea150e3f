import re

import pytest
from doubles import sdks
from helpers import ROOT, manifest, one_impl

import oploader

EXAMPLE = ROOT / "examples/aclnn_ops"
ADD = "x = put(np.arange(6, dtype='f4')); attempt(lambda: print(oploader.load('./ops').op(x[::2], x[1::2]).numpy()))"


def write_op(ascend, entry="aclnnAdd", params=("x", "y", {"boxed": 2}, "out"), args=("x: f32[n]", "y: f32[n]")):
    op = one_impl(None, list(args), list(params), ["out: f32[n]"], backend="ascend", kind="aclnn", entry=entry)
    ascend.sandbox.write("ops/manifest.json", manifest(op))


@pytest.mark.parametrize(
    ("soc", "called"), [("Ascend910B3", {"aclnnAddRmsNorm"}), ("Ascend310P3", {"aclnnAdd", "aclnnRmsNorm"})]
)
def test_the_example_on_two_families(ascend, soc, called):
    (ascend.root / "lib64/libacl_rtc.so").unlink()
    report = ascend.sandbox.report("verify", EXAMPLE, DOUBLE_DEVICES=soc)
    assert [result["status"] for result in report["results"] if result["target"].startswith("ascend")] == ["passed"] * 2
    assert {event["aclnn"] for event in ascend.events("aclnn")} == {*called, "aclnnSwiGlu"}


def test_views_the_stream_and_the_workspace(ascend):
    write_op(ascend)
    count = "import ctypes; print(ctypes.CDLL('libnnopbase.so').stand_in_objects_alive())"
    assert ascend.run(f"streams[0] = 260; {ADD}; {count}") == "[ 2.  8. 14.]\n0\n"
    assert [event["stream"] for event in ascend.events("aclnn")] == ["260"]
    assert "no negative strides" in ascend.run(ADD.replace("x[::2]", "x[::-2]"))


def test_every_kind_of_parameter(ascend):
    package = sdks.install_op_package(ascend.sandbox / "vendors/mine")
    args = ["x: T[a, b, n]", "none: T[n]?", "f: f32 = 0.5", "mode: {half, whole} = whole", "flag: bool = true"]
    floats = ["f: f32", *(f"{i}: f64" for i in range(1, 8)), "8: f32", "f: f64"]
    lists = [["x", "x", "none"], ["a", "n * 2"], ["f", "f"], ["flag"]]
    words = [{"boxed": "f"}, {"text": "B'S\"ND"}, {"word": "mode"}, {"dtype": "T"}, "flag", "-3: i8", "n << 40: i64"]
    op = one_impl(
        None,
        args,
        ["x", "none", *lists, *words, *floats],
        op={"types": {"T": ["bf16"]}},
        backend="ascend",
        kind="aclnn",
        entry="aclnnEcho",
    )
    ascend.sandbox.write("ops/manifest.json", manifest(op))
    code = """
        oploader.load('./ops').op(put(np.ones((2, 3, 8), 'bfloat16'))[:, :, :4])
        import ctypes; assert ctypes.CDLL('libnnopbase.so').stand_in_objects_alive() == 0
    """
    ascend.run(code, ASCEND_CUSTOM_OPP_PATH=package)
    assert (ascend.sandbox / "log").read_text().partition("echo ")[2].partition(" \n")[0] == (
        "shape 2,3,4, strides 24,8,1, format 47 storage 44 absent 1 list 2 sizes 2,8, weights 0.5,0.5, flags 1, boxed 0.5 "
        f"layout B'S\"ND mode whole dtype 27 integers 1,-3,{4 << 40}, floats 0.5,1,2,3,4,5,6,7,8,0.5,"
    )


def test_the_lookup_order(ascend):
    write_op(ascend)
    folders = ("first", "second", "sdk/opp/vendors/low", "sdk/opp/vendors/high")
    first, second, _, high = (sdks.install_op_package(ascend.sandbox / name) for name in folders)
    other = sdks.install_op_package(ascend.sandbox / "other", "ascend310p")

    def used(path):
        assert ascend.run(ADD, ASCEND_CUSTOM_OPP_PATH=path) == "[ 2.  8. 14.]\n"
        return ascend.events("aclnn")[0]["from"].removesuffix("/op_api/lib/libcust_opapi.so")

    assert used(None) == str(ascend.root / "lib64/libopapi.so")
    (ascend.root / "lib64/libopapi.so").rename(ascend.root / "lib64/libopapi_math.so")
    assert used(None) == str(ascend.root / "lib64/libopapi_math.so")
    ascend.sandbox.write("sdk/opp/vendors/config.ini", "load_priority=gone,high,low\r\n")
    assert used("") == str(high)
    assert used(f":{other}:missing:{first}:{second}") == str(first)


@pytest.mark.parametrize("folder", ["ops/my é ops/vendors/mine", "sdk/opp/vendors/unlisted"])
def test_a_package_that_is_not_on_the_path_gets_the_line_to_export(ascend, folder):
    write_op(ascend, "aclnnEcho")
    sdks.install_op_package(ascend.sandbox / "ops/a2/vendors/mine", "ascend310p")
    package = sdks.install_op_package(ascend.sandbox / folder)
    code = "x = put(np.ones(2, 'f4')); print(oploader.load('./ops').op.supports(x, x).reason)"
    (line,) = re.findall("^export .*", ascend.run(code), re.M)
    exported = ascend.sandbox.run(
        ["sh", "-c", f'{line}; echo "$ASCEND_CUSTOM_OPP_PATH"'], ASCEND_CUSTOM_OPP_PATH="/old"
    ).stdout
    assert exported == f"{package}:/old\n"
    assert ascend.run(code, ASCEND_CUSTOM_OPP_PATH=exported.strip()) == "None\n"


def test_failures_name_their_cause(ascend):
    write_op(ascend, "aclnnMisspelt")
    other = sdks.install_op_package(ascend.sandbox / "other", "ascend310p")
    printed = ascend.run(ADD, ASCEND_CUSTOM_OPP_PATH=other)
    assert (
        "NotAvailableError" in printed
        and "neither CANN nor an active package has aclnnMisspeltGetWorkspaceSize" in printed
    )
    assert "libcust_opapi.so: built for ascend310p, not ascend910b" in printed and "libopapi.so: no such op" in printed
    assert "aclnnMisspelt" in ascend.sandbox.report("inspect", "./ops")["problems"][0]
    write_op(ascend, params=["x", None, {"boxed": 1}, "out"])
    assert "aclnnAddGetWorkspaceSize failed: CANN error 161001: the op needs an argument that is null" in ascend.run(
        ADD
    )
    (ascend.root / "lib64/libnnopbase.so").unlink()
    assert "lacks lib64/libnnopbase.so" in ascend.run(ADD)


@pytest.mark.parametrize(
    ("param", "keys", "message"),
    [
        ("f", {}, "write 'f: f64' or 'f: f32'"),
        ([], {}, "a list cannot be empty"),
        (["x", "n"], {}, "must hold only tensors, or numbers of one type"),
        ({"boxed": "x"}, {}, "only a number can be boxed"),
        ({"word": "n"}, {}, "is not a choice argument"),
        ({"txet": "a"}, {}, "did you mean 'text'"),
        (["n"], {"kind": "kernel", "source": "k.asc", "grid": 1}, "takes no lists or objects"),
    ],
)
def test_bad_params(param, keys, message):
    op = one_impl(None, ["x: f32[n]", "f: f32"], [param], **{"backend": "ascend", "kind": "aclnn", **keys})
    assert message in oploader.inspect(manifest(op))["problems"][0]


def test_a_machine_without_cann_can_check_the_example(sandbox):
    assert sandbox.report("warm", EXAMPLE, "--target=ascend:ascend910b", "--bundle=out")["ok"]
