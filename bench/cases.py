"""A call of each built-in op on a model's shapes, and the same in torch."""

from dataclasses import dataclass

import torch
from torch.nn import functional

F8 = torch.float8_e4m3fn


@dataclass
class Model:
    name: str
    hidden: int
    intermediate: int
    heads: int
    kv_heads: int
    head: int
    vocab: int
    experts: int = 64
    k: int = 8


LLAMA = Model("Llama-3-8B", 4096, 14336, 32, 8, 128, 128256, experts=8, k=2)
QWEN = Model("Qwen3-30B-A3B", 2048, 6144, 32, 4, 128, 151936, experts=128)
SMOL = Model("SmolLM2-135M", 576, 1536, 9, 3, 64, 49152)


def drawn_model(random):
    """Its widths are odd, which no real model's are."""
    hidden, kv_heads, group, head = (
        random.randrange(601, 9000, 2),
        random.randint(1, 8),
        random.randint(1, 8),
        16 * random.randint(4, 12),
    )
    name = f"drawn ({hidden}, {kv_heads}x{group}x{head})"
    return Model(
        name,
        hidden,
        2 * hidden + 1,
        kv_heads * group,
        kv_heads,
        head,
        random.randrange(30001, 150000, 2),
        random.randint(9, 200),
        random.randint(2, 8),
    )


@dataclass
class Case:
    arguments: tuple
    peer: object  # takes the same arguments
    moved: int  # the bytes that must be read and written


class Maker:
    def __init__(self, dtype, device):
        self.dtype, self.device = dtype, device

    def __call__(self, *shape, dtype=None):
        return torch.empty(shape, dtype=dtype or self.dtype, device=self.device).uniform_(-2, 2)

    def full(self, count, value):
        return torch.full((count,), value, device=self.device)

    def shuffled(self, count):
        return torch.randperm(count, device=self.device)

    def caches(self, model, tokens):
        return self(-(-tokens // 16), 2, 16, model.kv_heads, model.head).unbind(1)


def norm(x, weight):
    return functional.rms_norm(x, weight.shape, weight, 1e-6)


def rms_norm(make, model, tokens):
    x = make(tokens, model.hidden)
    return Case((x, make(model.hidden)), norm, 2 * x.nbytes)


def fused_add_rms_norm(make, model, tokens):
    def peer(x, residual, weight):
        total = residual + x
        x.copy_(norm(total, weight))
        residual.copy_(total)

    # A zero weight keeps the residual from growing as the call is repeated.
    x = make(tokens, model.hidden)
    return Case((x, make(*x.shape), make(model.hidden) * 0), peer, 4 * x.nbytes)


def gated(activation, make, model, tokens):
    x = make(tokens, 2 * model.intermediate)
    return Case((x,), lambda x: activation(x[:, : x.shape[1] // 2]) * x[:, x.shape[1] // 2 :], 3 * x.nbytes // 2)


def silu_and_mul(*given):
    return gated(functional.silu, *given)


def gelu_and_mul(*given):
    return gated(functional.gelu, *given)


def rotary_embedding(make, model, tokens):
    def peer(positions, query, key, table):
        cos, sin = table[positions].unsqueeze(1).chunk(2, -1)
        for tensor in (query, key):
            a, b = tensor.chunk(2, -1)
            tensor.copy_(torch.cat((a * cos - b * sin, b * cos + a * sin), -1))

    query, key, angles = (
        make(tokens, model.heads, model.head),
        make(tokens, model.kv_heads, model.head),
        make(4096, model.head // 2),
    )
    positions = torch.arange(tokens, device=make.device) % 4096
    return Case(
        (positions, query, key, torch.cat((angles.cos(), angles.sin()), -1)), peer, 2 * (query.nbytes + key.nbytes)
    )


def reshape_and_cache(make, model, tokens):
    def peer(key, value, keys, values, slots):
        keys[slots // 16, slots % 16], values[slots // 16, slots % 16] = key, value

    key = make(tokens, model.kv_heads, model.head)
    return Case(
        (key, make(*key.shape), *map(torch.clone, make.caches(model, tokens)), make.shuffled(tokens)),
        peer,
        4 * key.nbytes,
    )


def copy_blocks(make, model, tokens):
    def peer(keys, values, pairs):
        keys[pairs[:, 1]], values[pairs[:, 1]] = keys[pairs[:, 0]], values[pairs[:, 0]]

    count = -(-tokens // 16)
    keys, values = map(torch.clone, make.caches(model, 32 * count))
    return Case((keys, values, make.shuffled(2 * count).view(-1, 2)), peer, 2 * keys.nbytes)


def paged_attention(make, model, tokens, length=1024):
    """`tokens` sequences. The peer is given its keys and values gathered already."""
    keys, values = make.caches(model, tokens * length)
    tables = make.shuffled(len(keys)).view(tokens, -1)
    gathered = [cache[tables].flatten(1, 2).transpose(1, 2).contiguous() for cache in (keys, values)]

    def peer(query, *_):
        # A group's heads as queries of one head, which is SDPA's fastest form.
        return functional.scaled_dot_product_attention(query.unflatten(1, (model.kv_heads, -1)), *gathered)

    arguments = (
        make(tokens, model.heads, model.head),
        keys,
        values,
        tables.int(),
        make.full(tokens, length).int(),
        model.head**-0.5,
    )
    return Case(arguments, peer, 2 * keys.nbytes)


def merge_attn_states(make, model, tokens):
    def peer(a, a_lse, b, b_lse):
        lse = torch.logaddexp(a_lse, b_lse)
        return (a * (a_lse - lse).exp()[..., None] + b * (b_lse - lse).exp()[..., None]).to(a.dtype), lse

    a, lse = make(tokens, model.heads, model.head), make(tokens, model.heads, dtype=torch.float32)
    return Case((a, lse, make(*a.shape), -lse), peer, 3 * (a.nbytes + lse.nbytes))


def quantize_per_token(make, model, tokens):
    def peer(x):
        scale = x.abs().amax(-1, keepdim=True).float() / 127
        return (x / scale).round().to(torch.int8), scale

    x = make(tokens, model.hidden)
    return Case((x,), peer, x.nbytes + x.numel())


def quantize_per_group(make, model, tokens):
    def peer(x):
        groups = x.unflatten(-1, (-1, 128))
        scale = groups.abs().amax(-1, keepdim=True).float() / 448
        return (groups / scale).to(F8), scale

    x = make(tokens, model.hidden // 128 * 128)
    return Case((x,), peer, x.nbytes + x.numel() + x.numel() // 32)


def topk_softmax(make, model, tokens):
    logits = make(tokens, model.experts)
    return Case(
        (logits, model.k), lambda logits, k: logits.float().softmax(-1).topk(k), logits.nbytes + 8 * tokens * model.k
    )


def moe_align_block_size(make, model, tokens):
    def peer(ids, experts, block):
        flat = ids.flatten().long()
        counts = flat.new_zeros(experts).scatter_add(0, flat, torch.ones_like(flat))
        padded = (counts + block - 1) // block * block
        ordered, order = flat.sort(stable=True)
        places = torch.arange(len(flat), device=ids.device) + ((padded - counts).cumsum(0) - (padded - counts))[ordered]
        most = len(flat) + experts * (block - 1)
        owners = torch.searchsorted(padded.cumsum(0), torch.arange(0, most, block, device=ids.device), right=True)
        return (
            flat.new_full((most,), len(flat)).scatter(0, places, order),
            owners.where(owners < experts, -1),
            padded.sum(),
        )

    ids = torch.randint(model.experts, (tokens, model.k), dtype=torch.int32, device=make.device)
    return Case((ids, model.experts, 16), peer, 2 * ids.nbytes)


def moe_sum(make, model, tokens):
    x = make(tokens, model.k, model.hidden)
    return Case((x,), lambda x: x.sum(1), x.nbytes + x.nbytes // model.k)


def apply_penalties(make, model, tokens):
    def peer(logits, counts, *penalties):
        repetition, frequency, presence = (p[:, None] for p in penalties)
        penalized = torch.where(logits > 0, logits / repetition, logits * repetition) - frequency * counts - presence
        logits.copy_(penalized.where(counts > 0, logits))

    # One token in a hundred has been seen. Only the counts must all be read.
    counts = (make(tokens, model.vocab, dtype=torch.float32) > 1.96).int()
    return Case(
        (make(*counts.shape, dtype=torch.float32), counts, *(make.full(tokens, p) for p in (1.0, 0.0, 0.0))),
        peer,
        counts.nbytes,
    )


def sample(make, model, tokens, top_k=0):
    def peer(logits, temperature, top_k, top_p, uniform):
        ordered, order = (logits.float() / temperature[:, None]).sort(descending=True)
        beyond = (torch.arange(logits.shape[1], device=logits.device) >= top_k[:, None]) & (top_k[:, None] > 0)
        weights = ordered.masked_fill(beyond, -torch.inf).softmax(-1)
        sums = (
            torch.zeros_like(weights)
            .scatter(1, order, weights * (weights.cumsum(-1) - weights < top_p[:, None]))
            .cumsum(-1)
        )
        return torch.searchsorted(sums, uniform[:, None] * sums[:, -1:])

    logits = make(tokens, model.vocab).normal_(0, 3)
    return Case(
        (
            logits,
            make.full(tokens, 0.8),
            make.full(tokens, top_k).int(),
            make.full(tokens, 0.95),
            make.full(tokens, 0.5),
        ),
        peer,
        logits.nbytes,
    )


FIRST_FOUR = (rms_norm, fused_add_rms_norm, silu_and_mul, rotary_embedding)
STREAMING = (
    *FIRST_FOUR,
    gelu_and_mul,
    reshape_and_cache,
    copy_blocks,
    merge_attn_states,
    quantize_per_token,
    quantize_per_group,
    moe_sum,
    apply_penalties,
    paged_attention,
)
CHOOSING = (topk_softmax, moe_align_block_size, sample)
