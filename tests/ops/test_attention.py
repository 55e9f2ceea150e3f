"""The ops on a paged KV cache, against f64 references."""

import pytest
import torch

import oploader

I32, I64 = torch.int32, torch.int64


def make_caches(backend, layout, blocks, block, kv_heads, head):
    if layout == "one tensor":
        return backend.random(blocks, 2, block, kv_heads, head, scale=1).unbind(1)
    if layout == "heads first":
        return [backend.random(blocks, kv_heads, block, head, scale=1).transpose(1, 2) for _ in range(2)]
    return backend.random(blocks, block, kv_heads, head, scale=1), backend.random(
        blocks, block, kv_heads, head + 1, scale=1
    )[..., 1:]


LAYOUTS = ["one tensor", "heads first", "unlike"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("head", [7, 64])
def test_reshape_and_cache_and_copy_blocks(backend, layout, head):
    caches = make_caches(backend, layout, 6, 5, 3, head)
    expected = [cache.clone() for cache in caches]
    _, *sources = backend.random(5, 10, head).split([4, 3, 3], 1)
    slots = [29, -1, 0, 7, 8]
    backend.ops.reshape_and_cache(*sources, *caches, backend.tensor(slots, I64))
    backend.ops.reshape_and_cache(*(source[:0] for source in sources), *caches, backend.tensor([], I64))
    backend.ops.copy_blocks(*caches, backend.tensor([[1, 1, 5, 0], [2, 3, 4, 0]], I64).T)
    for cache, wanted, source in zip(caches, expected, sources, strict=True):
        for token, slot in enumerate(slots):
            if slot >= 0:
                wanted[slot // 5, slot % 5] = source[token]
        wanted[[2, 3, 4]] = wanted[[1, 1, 5]]
        assert torch.equal(cache, wanted)


@pytest.mark.parametrize("index", [-2, 8, 2**40])
def test_a_slot_or_block_out_of_range_writes_nothing(backend, index):
    whole, key = backend.random(6, 2, 4, 1, 8), backend.random(1, 1, 8)
    caches, before = whole[2:4].unbind(1), whole.clone()
    calls = {
        "slots": lambda: backend.ops.reshape_and_cache(key, key, *caches, backend.tensor([index], I64)),
        "pairs": lambda: backend.ops.copy_blocks(*caches, backend.tensor([[0, index], [index, 1]], I64)),
    }
    for name, call in calls.items():
        if backend.name == "cpu":
            with pytest.raises(oploader.ArgumentError, match=rf"{name}\[.*\] is {index}, outside"):
                call()
        else:
            call()
        assert torch.equal(whole, before)


def attention(query, keys, values, tables, lengths, scale):
    out = torch.zeros_like(query, dtype=torch.float64)
    for seq, length in enumerate(lengths.tolist()):
        used = tables[seq, : -(-length // keys.shape[1])].long()
        k, v = (
            c[used].flatten(0, 1)[:length].double().repeat_interleave(query.shape[1] // c.shape[2], 1)
            for c in (keys, values)
        )
        out[seq] = torch.einsum(
            "ht,thd->hd", (torch.einsum("hd,thd->ht", query[seq].double(), k) * scale).softmax(-1), v
        )
    return out


def make_call(backend, heads, kv_heads, head, block, lengths, layout="one tensor", blocks=9):
    needed = [-(-length // block) for length in lengths]
    tables = torch.randint(blocks, (len(lengths), max(needed) + 2), dtype=I32, device=backend.device)
    for seq, count in enumerate(needed):
        tables[seq, count:] = -(2**30)
    query = backend.random(len(lengths), heads + 2, head, scale=1)[:, :heads]
    return (
        query,
        *make_caches(backend, layout, blocks, block, kv_heads, head),
        tables,
        backend.tensor(lengths, I32),
        head**-0.5,
    )


@pytest.mark.parametrize(
    ("heads", "kv_heads", "head", "block", "layout"),
    [
        (8, 2, 128, 16, "one tensor"),
        (2, 2, 64, 128, "heads first"),
        (6, 2, 80, 5, "one tensor"),
        (11, 1, 256, 32, "one tensor"),
        (4, 2, 7, 16, "one tensor"),
        (2, 1, 576, 16, "unlike"),
    ],
)
def test_paged_attention(backend, heads, kv_heads, head, block, layout):
    call = make_call(backend, heads, kv_heads, head, block, [1, 0, 129, 600], layout)
    backend.check(backend.ops.paged_attention(*call), attention(*call))


def test_a_sequence_of_more_chunks_than_parts(backend):
    call = make_call(backend, 2, 1, 8, 16, [33000], blocks=500)
    backend.check(backend.ops.paged_attention(*call), attention(*call))


def test_huge_scores_and_garbage_past_the_end(backend):
    query, keys, values, _, lengths, _ = make_call(backend, 4, 1, 64, 16, [20])
    keys[1, 4:], values[1, 4:] = torch.nan, torch.inf
    call = query, keys, values, backend.tensor([[0, 1]], I32), lengths, 1e4
    backend.check(backend.ops.paged_attention(*call), attention(*call))


def test_a_sequence_does_not_depend_on_its_batch(backend):
    query, keys, values, tables, lengths, scale = make_call(backend, 8, 2, 128, 16, [1100, 40, 600])
    together = backend.ops.paged_attention(query, keys, values, tables, lengths, scale)
    for seq, length in enumerate(lengths.tolist()):
        own = slice(seq, seq + 1)
        assert torch.equal(
            backend.ops.paged_attention(query[own], keys, values, tables[own, : -(-length // 16)], lengths[own], scale),
            together[own],
        )
    assert backend.ops.paged_attention(query[:0], keys, values, tables[:0], lengths[:0], scale).shape == (0, 8, 128)


@pytest.mark.parametrize("head", [7, 64])
@pytest.mark.parametrize(
    ("name", "value"), [("block_tables", 9), ("block_tables", -1), ("seq_lens", -1), ("seq_lens", 10**6)]
)
def test_a_table_entry_or_length_out_of_range(backend, head, name, value):
    call = make_call(backend, 2, 1, head, 16, [20, 600])
    expected, out = attention(*call), backend.random(2, 2, head)
    (call[3][1, 35] if name == "block_tables" else call[4][1]).fill_(value)
    before, expected[1] = out.clone(), torch.nan
    if backend.name == "cpu":
        with pytest.raises(oploader.ArgumentError, match=name):
            backend.ops.paged_attention(*call, out)
        assert torch.equal(out, before)
    else:
        backend.check(backend.ops.paged_attention(*call, out), expected)


def test_blocks_that_start_past_two_to_the_31(backend):
    stride = 2**31 + 2048
    memory = torch.empty(stride + 2048, dtype=backend.dtype, device=backend.device)
    keys, values = memory.as_strided((2, 2, 16, 1, 64), (stride, 1024, 64, 64, 1)).unbind(1)
    key, value, query = backend.random(16, 1, 64), backend.random(16, 1, 64), backend.random(1, 1, 64)
    backend.ops.reshape_and_cache(key, value, keys, values, torch.arange(16, 32, device=backend.device))
    backend.ops.copy_blocks(keys, values, backend.tensor([[1, 0]], I64))
    assert torch.equal(values[0], value)
    call = query, keys, values, backend.tensor([[1]], I32), backend.tensor([16], I32), 0.1
    backend.check(backend.ops.paged_attention(*call), attention(*call))


@pytest.mark.parametrize("head", [7, 128])
def test_merge_attn_states(backend, head):
    a, b = backend.random(4, 7, head)[:, :6].chunk(2, 1)
    a_lse, b_lse = (torch.randn(3, 4, device=backend.device).T * 3 for _ in range(2))
    a_lse[0], b_lse[1], a_lse[2, 0], b_lse[2, 0], a_lse[3] = -torch.inf, -torch.inf, -torch.inf, -torch.inf, 1e4
    expected_lse = torch.logaddexp(a_lse.double(), b_lse.double())
    expected = sum(
        x.double() * (own - expected_lse).exp().nan_to_num()[..., None] for x, own in ((a, a_lse), (b, b_lse))
    )
    a[0], b[1] = torch.nan, torch.inf
    out, lse = backend.ops.merge_attn_states(a, a_lse, b, b_lse, out=a)
    backend.check(out, expected)
    torch.testing.assert_close(lse, expected_lse.float())
