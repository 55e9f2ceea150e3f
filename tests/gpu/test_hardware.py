"""Loading and launching on a real NVIDIA GPU."""

import threading

import pytest
import torch
from helpers import KERNELS, SCALE_ADD, make_op

import oploader

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def ops():
    return oploader.load(KERNELS)


def on_gpu(*values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype, device="cuda")


def need_capability(*wanted):
    if torch.cuda.get_device_capability()[: len(wanted)] != wanted:
        pytest.skip(f"needs compute capability {wanted}")


def fresh_op(number):
    """One whose code no earlier test has loaded."""
    code = f"__global__ void f(float* x) {{ x[threadIdx.x] += {number}; }}"
    return make_op(code, ["mut x: f32[n]"], ["x"], backend="cuda", grid="1", block="n")


@pytest.mark.parametrize("n", [5, 1000])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_scale_add_as_it_stands(dtype, n):
    x, y = torch.randn(3, n + 2, dtype=dtype, device="cuda")[:, 1:-1], torch.randn(3, n, dtype=dtype, device="cuda")
    torch.testing.assert_close(oploader.load(SCALE_ADD).scale_add(x, y, 2.5), 2.5 * x + y)


def test_device_facts_agree_with_torch():
    device, properties = (
        next(d for d in oploader.devices() if d["backend"] == "cuda"),
        torch.cuda.get_device_properties(0),
    )
    assert device["target"].rstrip("a") == f"cuda:sm_{properties.major}{properties.minor}"
    assert (device["name"], device["units"]) == (properties.name, properties.multi_processor_count)
    assert device["shared"] == properties.shared_memory_per_block_optin


def test_kernels_from_the_wild(ops):
    x = torch.randn(1000, device="cuda").bfloat16()
    values = (x.float().abs().sqrt() + 1).view(-1, 4)
    torch.testing.assert_close(ops.wild(x), values.sum(1))
    torch.testing.assert_close(ops.wild(x, "max"), values.amax(1))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float8_e4m3fn])
def test_cub(ops, dtype):
    x = torch.randn(128, device="cuda").to(dtype)
    sums, total = ops.scan(x)
    torch.testing.assert_close(sums, x.float().cumsum(0))
    torch.testing.assert_close(total, x.float().sum())


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz])
def test_fp8(ops, dtype):
    x = torch.randn(999, device="cuda") * 20
    q, back = ops.convert(x, dtype)
    assert torch.equal(q.view(torch.uint8), x.to(dtype).view(torch.uint8))
    assert torch.equal(back, q.float())


def test_all_the_shared_memory_and_a_zeroed_output(ops):
    most = torch.cuda.get_device_properties(0).shared_memory_per_block_optin // 4
    x, count = torch.randn(most, device="cuda"), on_gpu(7, dtype=torch.int32)
    out, _ = ops.reverse(x, count=count)
    assert torch.equal(out, x.flip(0))
    assert count.item() == most
    with pytest.raises(oploader.DeviceError, match=f"asks for {4 * most + 4} bytes of shared memory"):
        ops.reverse(torch.ones(most + 1, device="cuda"))
    with pytest.raises(oploader.DeviceError, match="the block is 2048 x 1 x 1 threads"):
        ops.reverse(x, 2048)


@pytest.mark.parametrize("size", [1, 2, 4, 16])
def test_clusters(ops, size):
    need_capability(9)
    out = torch.full((32,), -1, dtype=torch.int32, device="cuda")
    ops.neighbour(out, size)
    assert out.tolist() == [(i + 1) % size for i in range(32)]


def test_a_cluster_that_does_not_divide_the_grid(ops):
    need_capability(9)
    with pytest.raises(oploader.DeviceError, match="not a multiple"):
        ops.neighbour(torch.zeros(5, dtype=torch.int32, device="cuda"), 2)


@pytest.mark.parametrize("early", [False, True])
def test_programmatic_dependent_launch(ops, early):
    need_capability(9)
    flags = on_gpu(0, 0, dtype=torch.int32)
    ops.overlap(flags, early)
    assert flags.tolist() == [1, int(early)]


def test_features_of_one_architecture(ops):
    need_capability(9, 0)
    out = on_gpu(0, dtype=torch.int32)[0]
    ops.specific(out)
    assert out.item() == 90


@pytest.mark.parametrize("how", ["current", "object", "handle"])
def test_a_side_stream(how):
    op, side, x = oploader.load(SCALE_ADD).scale_add, torch.cuda.Stream(), torch.zeros(8, device="cuda")
    op(x, x)
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(200_000_000)
        x.fill_(1)
        out = op(x, x) if how == "current" else None
    if how != "current":
        out = op(x, x, stream=side if how == "object" else side.cuda_stream)
    assert not side.query(), "the call waited for the stream"
    side.synchronize()
    assert out.tolist() == [2] * 8


def test_a_thread_with_no_context():
    op, x = fresh_op(3), on_gpu(1)
    thread = threading.Thread(target=op, args=(x,))
    thread.start()
    thread.join()
    assert x.item() == 4


def test_a_first_call_during_capture():
    op, host, x, graph = fresh_op(5), oploader.load(KERNELS / "host.json").twice, on_gpu(0, 1), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x *= 2
        op(x)
        out = host(x.half())
    assert x.tolist() == [0, 1]
    graph.replay()
    graph.replay()
    assert (x.tolist(), out.tolist()) == ([15, 19], [31, 39])


def test_a_first_call_while_another_thread_captures():
    op, x, y, side, graph = fresh_op(6), on_gpu(0), on_gpu(1), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    thread = threading.Thread(target=op, args=(x,), kwargs={"stream": side})
    with torch.cuda.graph(graph):
        y *= 2
        thread.start()
        thread.join()
        y += 1
    graph.replay()
    torch.cuda.synchronize()
    assert (x.item(), y.item()) == (6, 3)


def test_host_functions():
    op, x = oploader.load(KERNELS / "host.json").twice, torch.randn(1000, device="cuda").half()
    torch.testing.assert_close(op(x), 2 * x + 1)
    with pytest.raises(oploader.ArgumentError, match="threads holds a value"):
        op(x, 0)
    with pytest.raises(oploader.DeviceError, match="launch failed: invalid"):
        op(x, 4096)
    torch.testing.assert_close(op(x), 2 * x + 1)


@pytest.mark.parametrize("form", ["cubin", "fatbin", "ptx"])
def test_binaries(sandbox, form):
    arch = "{}{}".format(*torch.cuda.get_device_capability())
    sandbox.write("k.cu", 'extern "C" __global__ void f(float* x, int n) { x[0] += n; }')
    sandbox.run(["nvcc", f"-{form}", f"-arch=sm_{arch}", "k.cu", "-o", "k.bin"])
    keys = {
        "backend": "cuda",
        "grid": "1",
        "binaries": {f"{'compute' if form == 'ptx' else 'sm'}_{arch}": sandbox / "k.bin"},
    }
    x = on_gpu(1, 0, 0)
    make_op(None, ["mut x: f32[n]"], ["x", "n: i32"], **keys)(x)
    assert x[0].item() == 4
    with pytest.raises(oploader.CompileError, match=r"have \(8, 4\) bytes, but params passes \(8, 8\)"):
        make_op(None, ["mut x: f32[n]"], ["x", "n: i64"], **keys)(x)


def test_a_mislabelled_binary_gives_way_to_the_next(sandbox):
    need_capability(9, 0)
    sandbox.write("k.cu", 'extern "C" __global__ void f(float* x) { x[0] = __CUDA_ARCH__; }')
    for form in ("cubin", "ptx"):
        sandbox.run(["nvcc", f"-{form}", "-arch=sm_80", "k.cu", "-o", f"k.{form}"])
    x = on_gpu(0)
    make_op(
        None,
        ["mut x: f32[n]"],
        ["x"],
        backend="cuda",
        grid="1",
        binaries={"sm_90": sandbox / "k.cubin", "compute_80": sandbox / "k.ptx"},
    )(x)
    assert x.item() == 800


def test_two_devices_in_one_call():
    with pytest.raises(oploader.ArgumentError, match="y is on the CPU, but x is on device 0"):
        oploader.load(SCALE_ADD).scale_add(on_gpu(1), torch.ones(1))


def test_a_plain_torch_stream():
    op, x, stream = oploader.load(SCALE_ADD).scale_add, torch.zeros(2, 8, device="cuda"), torch.Stream(device="cuda")
    op(x, x)
    torch.cuda.synchronize()
    with stream:
        torch.cuda._sleep(200_000_000)
        x += 1
    out = op(x, x, stream=stream)
    stream.synchronize()
    assert out.tolist() == [[2] * 8] * 2


def test_a_green_context():
    contexts = pytest.importorskip("torch.cuda.green_contexts")
    op, x = oploader.load(SCALE_ADD).scale_add, torch.ones(2, 8, device="cuda")
    op(x, x)
    torch.cuda.synchronize()
    green = contexts.GreenContext.create(num_sms=16, device_id=0)
    green.set_context()
    try:
        assert op(x, x).tolist() == [[2] * 8] * 2
    finally:
        green.pop_context()


def test_cupy_on_its_current_stream():
    cupy = pytest.importorskip("cupy")
    op = oploader.load(SCALE_ADD).scale_add
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.zeros((2, 8), "float32")
        op(x, x)
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(200_000_000)
        x += 1
        assert op(x, x).tolist() == [[2] * 8] * 2


FIRST_CALL = """
import torch, oploader
x = torch.ones(2, 8, device="cuda")
assert oploader.load("ops").scale_add(x, x, 2.0).tolist() == [[3] * 8] * 2
"""


@pytest.mark.parametrize("target", ["cuda:compute_80", None])
def test_a_frozen_server_runs_from_a_bundle(sandbox, target):
    sandbox.copy_scale_add()
    sandbox.cli("warm", "ops", "--bundle", "ops/bundle", *(["--target", target] if target else []))
    assert sandbox.origin(FIRST_CALL, OPLOADER_JIT="off") == "bundle"


def test_warming_leaves_fork_usable_and_a_call_does_not(sandbox):
    sandbox.copy_scale_add()
    sandbox.python(f"""
        import os, oploader, torch
        def in_child(work):
            if (child := os.fork()) == 0:
                work()
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        oploader.warm("ops")
        in_child(lambda: exec({FIRST_CALL!r}))
        exec({FIRST_CALL!r})
        def refused():
            try:
                oploader.load("ops").scale_add(x, x, 1.0, x)
            except oploader.DeviceError as error:
                assert "forked" in str(error)
                y = torch.ones(8)
                assert oploader.load("ops").scale_add(y, y)[0] == 2
            else:
                os._exit(1)
        in_child(refused)
    """)


def test_a_faulting_kernel_is_reported_and_the_cpu_goes_on(sandbox):
    sandbox.copy_scale_add()
    impl = {
        "backend": "cuda",
        "code": "__global__ void f(float* x) { x[1L << 40] = 1; }",
        "entry": "f",
        "grid": "1",
        "params": ["x"],
    }
    sandbox.write(
        "bad/manifest.json", {"schema": 1, "name": "bad", "ops": {"op": {"args": ["mut x: f32[n]"], "impls": [impl]}}}
    )
    result = sandbox.python("""
        import contextlib, os, torch, oploader
        x, op = torch.ones(1, device="cuda"), oploader.load("bad").op
        op(x)
        with contextlib.suppress(Exception):
            torch.cuda.synchronize()
        try:
            op(x)
        except oploader.DeviceError as error:
            print(error, oploader.load("ops").scale_add(torch.ones(1), torch.ones(1)), flush=True)
        os._exit(0)
    """)
    assert "an earlier kernel faulted" in result.stdout
    assert "tensor([2.])" in result.stdout


def test_the_conformance_suite(sandbox):
    assert {check["status"] for check in sandbox.report("verify", "--plugin", "cuda")["checks"]} == {"passed"}
