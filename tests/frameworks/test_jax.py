import gc

import numpy as np
import pytest

import oploader

jax = pytest.importorskip("jax", reason="needs scripts/test --frameworks")
jnp = jax.numpy
ops = oploader.load("llm")


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_outputs_are_jax_arrays(dtype):
    x = jax.random.normal(jax.random.key(0), (300, 300), dtype)
    x = x @ x.T  # Still being computed when the op is called.
    y = ops.rms_norm(x, jnp.ones(300, dtype))
    gc.collect()
    assert isinstance(y, jax.Array) and y.dtype == dtype
    np.testing.assert_array_equal(np.asarray(y), ops.rms_norm(np.asarray(x), np.ones(300, dtype)))
    assert ops.silu_and_mul(x[:0]).shape == (0, 150)


def test_several_outputs_and_a_dtype():
    quantized, scale = ops.quantize_per_token(jnp.ones((2, 8)), jnp.float8_e4m3fn)
    assert quantized.dtype == jnp.float8_e4m3fn and quantized[0, 0] == 448 and scale.dtype == jnp.float32


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_arrays_are_never_written(dtype):
    x, other, weight = jnp.full((2, 8), 3, dtype), jnp.ones((2, 8), dtype), jnp.ones(8, dtype)
    with pytest.raises(oploader.ArgumentError, match="x is read-only"):
        ops.fused_add_rms_norm(x, other, weight)
    with pytest.raises(oploader.ArgumentError, match="out is read-only"):
        ops.rms_norm(other, weight, out=x)
    assert (x == 3).all()


def test_arrays_without_values_are_refused():
    with pytest.raises(oploader.ArgumentError, match=r"x .*outside jit(?!,)"):
        jax.jit(ops.silu_and_mul)(jnp.ones((2, 8)))
    x = jnp.ones((2, 8))
    x.delete()
    with pytest.raises(oploader.ArgumentError, match=r"x .*deleted"):
        ops.silu_and_mul(x)
