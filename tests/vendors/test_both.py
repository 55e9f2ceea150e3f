"""What holds for Ascend and Kunlunxin alike."""

import shutil

from helpers import manifest, one_impl


def test_the_chain_from_the_jit_to_a_frozen_bundle(machine):
    assert machine.origin() == "compiled"
    assert machine.origin(OPLOADER_RECORD="used") == "cache"
    machine.sandbox.cli("warm", "llm", "--from=used", "--target", machine.target, "--bundle=out", DOUBLE_DEVICES="")
    shutil.rmtree(machine.root / ("tools" if machine.backend == "ascend" else "xtdk"))
    assert machine.origin(OPLOADER_BUNDLE_PATH="out", OPLOADER_JIT="off", OPLOADER_CACHE_DIR="empty") == "bundle"


def test_the_conformance_suite(machine):
    report = machine.sandbox.report("verify", "--plugin", machine.backend)
    assert {check["status"] for check in report["checks"]} == {"passed"}
    probes = {check["check"].split()[0] for check in report["checks"]}
    assert {"probes.parameters", "probes.host_function", "llm.rms_norm", "llm.silu_and_mul"} <= probes


def test_the_kernels_on_views_odd_sizes_and_extremes(newest):
    newest.run("""
        random = np.random.default_rng(0)
        for dtype, tolerance in (("float32", 1e-5), ("float16", 1e-3), ("bfloat16", 8e-3)):
            for n in (1, 7, 128, 4097, 9001):
                whole, weight = put((random.normal(size=(3, 4, 2 * n + 3)) * 3).astype(dtype)), put(random.normal(size=n).astype(dtype))
                x, pair = whole[:, :2, 1 : n + 1], whole[:, 1:3, 3:]
                pair.array[0, 0, 0], pair.array[1, 1, 0] = -200, 200
                gate, up = np.split(pair.array.astype(np.float64), 2, -1)
                expected = [expected_norm(x.array, weight.array), gate / (1 + np.exp(-gate)) * up]
                got = [ops.rms_norm(x, weight).numpy(), ops.silu_and_mul(pair).numpy()]
                in_place = ops.rms_norm(x, weight, out=x).numpy()
                for result, wanted in zip([*got, in_place], [*expected, expected[0]]):
                    np.testing.assert_allclose(result.astype(np.float64), wanted, rtol=tolerance, atol=tolerance)
        assert ops.rms_norm(whole[:0, :, :n], weight).numpy().shape == (0, 4, n)
    """)
    assert newest.events("fault") == []


def test_a_launch_is_queued_on_the_tensors_device_and_stream(newest):
    printed = newest.run("""
        x, weight = put(np.ones((1, 8), "f4"), 1), put(np.ones(8, "f4"), 1)
        streams[1] = 513
        y = ops.rms_norm(x, weight)
        assert current_device() == 0 and np.isnan(y.array).all() and np.allclose(y.numpy(), 1)
        ops.rms_norm(x, weight, out=y, stream=514)
        thread = threading.Thread(target=ops.rms_norm, args=(x, weight, 1e-6, y))
        thread.start(), thread.join()
        attempt(ops.rms_norm, x, weight, out=y, stream=257)
        if os.fork() == 0:
            attempt(ops.rms_norm, x, weight, out=y)
        else:
            os.wait()
    """)
    assert [(e["device"], e["stream"]) for e in newest.events("launch")] == [("1", "513"), ("1", "514"), ("1", "513")]
    assert ("CANN error 107003" if newest.backend == "ascend" else "XRE error 701") in printed
    assert "start workers with 'spawn'" in printed


def test_zeroing_keeps_the_streams_order(machine):
    machine.run("""
        probes = oploader.load(os.path.dirname(oploader.__file__) + "/share/oploader/probes")
        out = put(np.ones((2, 8), "i8"))
        streams[0] = 257
        probes.blocks(2, out), probes.host_function(2, out)
        assert out.numpy()[:, 0].tolist() == [2, 3]
    """)


def test_an_upgrade_retires_cached_code(newest):
    assert newest.origin() == "compiled"
    changed = "share/info/runtime/version.info" if newest.backend == "ascend" else "xtdk/shlib/libLLVM.so"
    (newest.root / changed).write_text("Version=9.2.0\n")
    assert [newest.origin(), newest.origin()] == ["compiled", "cache"]


def test_a_compile_error_and_flags_that_change_the_target(newest):
    flag = "--npu-arch=dav-3510" if newest.backend == "ascend" else "--xpu-arch=xpu2"
    for keys, message in (({}, "undeclared_name"), ({"flags": [flag]}, "would override the target")):
        op = one_impl("int f = undeclared_name;", ["mut x: f32[n]"], ["x"], backend=newest.backend, grid=1, **keys)
        newest.sandbox.write("ops/manifest.json", manifest(op))
        result = newest.sandbox.cli("warm", "./ops", "--target", newest.target, status=3)
        assert message in result.stdout + result.stderr


def test_a_binary_for_another_family(newest):
    other, sdk = ("Ascend910_9391", "CANN") if newest.backend == "ascend" else ("R300", "XTDK")
    op = one_impl(None, ["mut x: f32[n]"], ["x"], backend=newest.backend, grid=1, binaries={other: "k.bin"})
    newest.sandbox.write("ops/manifest.json", manifest(op))
    printed = newest.run("attempt(oploader.load('./ops').op, put(np.ones(4, 'f4')))")
    assert f"k.bin  is for {newest.backend}:{other.lower()}, which does not run on" in printed
    assert f"with {sdk}, and list the file under `binaries`" in printed


def test_without_the_sdks_nothing_else_is_touched(sandbox):
    sandbox.copy_scale_add()
    code = (
        "import array, oploader; x = array.array('f', [1]); oploader.load('llm').rms_norm(x, x, 0, array.array('f', x))"
    )
    assert sandbox.python(f"{code}; print(open('/proc/self/maps').read())").stdout.count("liboploader_xpu") == 0
    report = sandbox.report("inspect")
    said = {plugin["name"]: plugin for plugin in report["plugins"]}
    assert report["problems"] == []
    assert "no CANN runtime (libacl_rt.so) in the process, $ASCEND_HOME_PATH" in said["ascend"]["no_devices"]
    assert "no XRE runtime (libxpurt.so) in the process, Python packages" in said["xpu"]["no_devices"]
    assert "only test doubles" in said["ascend"]["evidence"] and "only test doubles" in said["xpu"]["evidence"]
