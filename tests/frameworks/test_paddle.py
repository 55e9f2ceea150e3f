import numpy as np
import pytest

import oploader

paddle = pytest.importorskip("paddle", reason="needs scripts/test --frameworks")
ops = oploader.load("llm")


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_tensors_in_and_out(dtype):
    values = np.random.default_rng(0).normal(size=(3, 128)).astype("f4")
    x = paddle.to_tensor(values).astype(dtype)[:, 64:]
    weight = paddle.create_parameter([64], dtype, default_initializer=paddle.nn.initializer.Constant(2))
    y = ops.rms_norm(x, weight)
    assert type(y) is paddle.Tensor and y.dtype == x.dtype and not x.is_contiguous()
    np.testing.assert_allclose(
        y.astype("float32").numpy(), ops.rms_norm(values[:, 64:], np.full(64, 2, "f4")), rtol=2e-2
    )
    assert ops.rms_norm(x[:0], weight).shape == [0, 64]


def test_dtypes_by_paddles_names():
    x = paddle.ones([2, 8])
    for dtype in (paddle.int8, paddle.float8_e4m3fn):
        quantized, scale = ops.quantize_per_token(x, dtype)
        assert (quantized.dtype, scale.dtype) == (dtype, paddle.float32)
        np.testing.assert_allclose(quantized.astype("float32").numpy()[0] * scale.numpy().flat[0], 1, rtol=1e-6)


def test_autograd_notices_a_write():
    x, residual, weight = paddle.ones([2, 8]), paddle.ones([2, 8]), paddle.ones([8])
    ops.fused_add_rms_norm(x, residual, weight)
    assert residual.tolist() == [[2] * 8] * 2
    assert (x.inplace_version, residual.inplace_version, weight.inplace_version) == (1, 1, 0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: np.ones(8, "f4"), "weight is from numpy, but x is from paddle"),
        (lambda: paddle.ones([8], "complex64"), "weight .*complex64"),
        (lambda: paddle.ones([8]).to_sparse_coo(1), "weight .*sparse"),
        (lambda: paddle.Tensor(), "weight "),
    ],
)
def test_refused_tensors(make, message):
    with pytest.raises(oploader.ArgumentError, match=message):
        ops.rms_norm(paddle.ones([2, 8]), make())


def test_without_the_exchange_table(sandbox):
    program = """
        import paddle, oploader
        if hasattr(paddle.Tensor, "__dlpack_c_exchange_api__"):
            del paddle.Tensor.__dlpack_c_exchange_api__
        x = paddle.arange(8).astype("bfloat16").reshape([2, 4])[:, 2:]
        y = oploader.load("llm").moe_sum(x.unsqueeze(0))
        assert y.astype("float32").tolist() == [[8, 10]]
    """
    sandbox.python(program)
    too_old = program.replace("x = ", "paddle.__version__ = '2.6.2'; x = ")
    assert "Paddle 2.6.2 is too old; oploader needs 3.0 or later" in sandbox.error(too_old)
