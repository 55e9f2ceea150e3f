"""The ops that work row by row, against f64 references."""

import pytest
import torch

import oploader

WIDTHS = [1, 7, 24, 130, 576, 1001, 4096]


def rms_norm(x, weight, eps=1e-6):
    x = x.double()
    return x / (x.square().mean(-1, keepdim=True) + eps).sqrt() * weight.double()


def silu_and_mul(x):
    gate, up = x.double().chunk(2, -1)
    return gate * gate.sigmoid() * up


def rotated(positions, x, table, neox):
    x, rot = x.double().clone(), table.shape[1]
    cos, sin = table.double()[positions].unsqueeze(1).chunk(2, -1)
    first, second = (slice(0, rot // 2), slice(rot // 2, rot)) if neox else (slice(0, rot, 2), slice(1, rot, 2))
    x[..., first], x[..., second] = (
        x[..., first] * cos - x[..., second] * sin,
        x[..., second] * cos + x[..., first] * sin,
    )
    return x


def row_views(backend, n):
    """Views of shape [..., n], each with the tensor that it is cut from."""
    for shape, cut in (
        ((3, n), lambda t: t),
        ((n,), lambda t: t),
        ((5, n + 16), lambda t: t[:, 8 : 8 + n]),
        ((5, n + 3), lambda t: t[:, 1 : 1 + n]),
        ((3, 4, n), lambda t: t[:, 1:3]),
        ((2, 3, n), lambda t: t.transpose(0, 1)),
    ):
        whole = backend.random(*shape)
        yield cut(whole), whole, cut


def assert_only_view_changed(whole, before, cut):
    cut(before).copy_(cut(whole))
    assert torch.equal(whole, before)


@pytest.mark.parametrize("n", WIDTHS)
def test_rms_norm(backend, n):
    weight = backend.random(n)
    for x, whole, cut in row_views(backend, n):
        expected, before = rms_norm(x, weight, 0.25), whole.clone()
        backend.check(backend.ops.rms_norm(x, weight, 0.25), expected)
        assert backend.ops.rms_norm(x, weight, 0.25, out=x) is x
        backend.check(x, expected)
        assert_only_view_changed(whole, before, cut)


@pytest.mark.parametrize("n", WIDTHS)
def test_fused_add_rms_norm(backend, n):
    weight = backend.random(n)
    for (x, whole, cut), (residual, _, _) in zip(row_views(backend, n), row_views(backend, n), strict=True):
        total, before = x + residual, whole.clone()
        assert backend.ops.fused_add_rms_norm(x, residual, weight) is None
        assert torch.equal(residual, total)
        backend.check(x, rms_norm(total, weight))
        assert_only_view_changed(whole, before, cut)


def test_norms_of_rows_too_long_for_registers(backend):
    for n in (40000, 40001):
        x, residual, weight = backend.random(2, n), backend.random(2, n), backend.random(n)
        backend.check(backend.ops.rms_norm(x, weight), rms_norm(x, weight))
        total = x + residual
        backend.ops.fused_add_rms_norm(x, residual, weight)
        assert torch.equal(residual, total)
        backend.check(x, rms_norm(total, weight))


@pytest.mark.parametrize("d", WIDTHS)
def test_silu_and_mul(backend, d):
    for x, _, _ in row_views(backend, 2 * d):
        backend.check(backend.ops.silu_and_mul(x), silu_and_mul(x))


def test_silu_and_mul_at_the_extremes(backend):
    largest = torch.finfo(backend.dtype).max
    gates = [0.0, 1e-30, 20, -20, 87, -87, 90, -90, 1e4, -1e4, largest, -largest, torch.inf, -torch.inf, torch.nan]
    x = torch.tensor(gates + [1.0] * len(gates), dtype=backend.dtype, device=backend.device)
    backend.check(backend.ops.silu_and_mul(x), silu_and_mul(x))


@pytest.mark.parametrize("neox", [True, False])
@pytest.mark.parametrize(("head", "rot"), [(128, 128), (64, 32), (72, 38), (7, 2), (96, 96)])
def test_rotary_embedding_on_one_qkv(backend, head, rot, neox):
    qkv, table = backend.random(5, 9, head), backend.random(11, rot, scale=0.5)
    positions = torch.tensor([10, 0, 0, 0, 3, 0, 3, 0, 7, 0], device=backend.device)[::2]
    query, key, value = qkv.split([5, 2, 2], 1)
    expected = [rotated(positions, query, table, neox), rotated(positions, key, table, neox), value.double().clone()]
    backend.ops.rotary_embedding(positions, query, key, table, neox)
    backend.check(qkv, torch.cat(expected, 1))

    expected[0] = rotated(positions, query, table, neox)
    backend.ops.rotary_embedding(positions, query, None, table, neox=neox)
    backend.check(qkv, torch.cat(expected, 1))


@pytest.mark.parametrize("position", [-1, 4, 2**40])
def test_a_position_outside_the_table(backend, position):
    query, table = backend.random(2, 2, 32), backend.random(4, 16)
    positions, before = torch.tensor([1, position], device=backend.device), query.clone()
    if backend.name == "cpu":
        with pytest.raises(oploader.ArgumentError, match=rf"positions\[1\] is {position}, outside the range 0 to 3"):
            backend.ops.rotary_embedding(positions, query, None, table)
        assert torch.equal(query, before)
    else:
        backend.ops.rotary_embedding(positions, query, None, table)
        assert query[1, :, :16].isnan().all()
        assert not query[0].isnan().any()
        assert torch.equal(query[..., 16:], before[..., 16:])


def test_empty_batches(backend):
    for rows, n in ((0, 8), (3, 0)):
        x = backend.random(rows, n)
        assert backend.ops.rms_norm(x, backend.random(n)).shape == (rows, n)
        assert backend.ops.silu_and_mul(x).shape == (rows, n // 2)


@pytest.mark.parametrize("n", [1024, 1003])
def test_a_row_does_not_depend_on_its_batch(backend, n):
    rows = 9 if backend.name.startswith("shim") else 700
    x, weight = backend.random(rows, 2 * n + 1)[:, 1:], backend.random(2 * n)
    for op, arguments in (
        (backend.ops.rms_norm, (weight,)),
        (backend.ops.silu_and_mul, ()),
        (backend.ops.gelu_and_mul, ()),
        (lambda x: backend.ops.quantize_per_token(x)[0], ()),
        (lambda x: backend.ops.moe_sum(x.view(-1, 2, n)).squeeze(0), ()),
    ):
        together = op(x, *arguments)
        for row in (0, rows // 2, rows - 1):
            assert torch.equal(op(x[row].clone(), *arguments), together[row])


def test_rows_that_start_past_two_to_the_31(backend):
    # Memory that is never touched takes no room on the CPU.
    stride = 2**31 + 16
    x = torch.empty(stride + 64, dtype=backend.dtype, device=backend.device).as_strided((2, 64), (stride, 1))
    x.copy_(backend.random(2, 64))
    weight, table, positions = backend.random(64), backend.random(2, 64), torch.arange(2, device=backend.device)
    backend.check(backend.ops.rms_norm(x, weight), rms_norm(x, weight))
    backend.check(backend.ops.silu_and_mul(x), silu_and_mul(x))
    backend.check(backend.ops.moe_sum(x[None]), x.double().sum(0, keepdim=True))
    check_quantized(x, 64, torch.int8, *backend.ops.quantize_per_token(x))
    expected = rotated(positions, x[:, None], table, True)
    backend.ops.rotary_embedding(positions, x[:, None], None, table)
    backend.check(x[:, None], expected)


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_and_mul(backend, approximate):
    def reference(x):
        gate, up = x.double().chunk(2, -1)
        return torch.nn.functional.gelu(gate, approximate=approximate) * up

    for x, _, _ in (view for d in (1, 130, 1024) for view in row_views(backend, 2 * d)):
        backend.check(backend.ops.gelu_and_mul(x, approximate), reference(x))
    largest = torch.finfo(backend.dtype).max
    gates = [*torch.linspace(-9, 9, 1001).tolist(), 1e4, -1e4, largest, -largest, torch.inf, torch.nan]
    x = backend.tensor(gates + [1.0] * len(gates), backend.dtype)
    backend.check(backend.ops.gelu_and_mul(x, approximate), reference(x))


def check_quantized(x, group, dtype, q, scale):
    groups, largest = x.float().unflatten(-1, (-1, group)), 127 if dtype == torch.int8 else 448
    expected_scale = (groups.double().abs().amax(-1) / largest).float()
    expected_scale[expected_scale == 0] = 1
    assert torch.equal(scale.view_as(expected_scale), expected_scale)
    exact = (groups.double() / expected_scale[..., None]).float().flatten(-2).clamp(-largest, largest)
    assert q.dtype == dtype
    assert torch.equal(q.float(), (exact.round() if dtype == torch.int8 else exact).to(dtype).float())


@pytest.mark.parametrize("quantized", [torch.int8, torch.float8_e4m3fn], ids=["i8", "f8"])
def test_quantize(backend, quantized):
    for n, group in ((1, 1), (1001, 7), (1024, 128)):
        for x, _, _ in row_views(backend, n):
            x[..., :group] = 0
            check_quantized(x, n, quantized, *backend.ops.quantize_per_token(x, quantized))
            check_quantized(x, group, quantized, *backend.ops.quantize_per_group(x, group, quantized))
    largest = 127 if quantized == torch.int8 else 448
    ties = torch.cat((torch.arange(-2 * largest, 2 * largest + 1) / 2, torch.arange(-64, 64) / 1024))
    for x in (ties, ties * (torch.finfo(backend.dtype).max / 512), torch.randn(40000)):
        x = x.to(backend.device, backend.dtype)
        check_quantized(x, len(x), quantized, *backend.ops.quantize_per_token(x, quantized))
    _, scale = backend.ops.quantize_per_token(
        backend.tensor([[1, torch.nan], [-torch.inf, 1]], backend.dtype), quantized
    )
    assert str(scale.tolist()) == "[nan, inf]"


def test_quantize_defaults_and_empty_rows(backend):
    q, scale = backend.ops.quantize_per_group(backend.random(2, 256))
    assert (q.dtype, scale.shape) == (torch.float8_e4m3fn, (2, 2))
    q, scale = backend.ops.quantize_per_token(backend.random(2, 0))
    assert (q.dtype, scale.tolist()) == (torch.int8, [1, 1])
    with pytest.raises(oploader.ArgumentError, match="n % group == 0"):
        backend.ops.quantize_per_group(backend.random(2, 100))


@pytest.mark.parametrize(("k", "n"), [(0, 8), (1, 7), (8, 1024), (5, 1001)])
def test_moe_sum(backend, k, n):
    for x in (backend.random(3, k, n), backend.random(k + 1, 3, n + 8)[1:, :, 8:].transpose(0, 1)):
        backend.check(backend.ops.moe_sum(x), x.double().sum(1))
