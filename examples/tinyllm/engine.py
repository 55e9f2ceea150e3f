import torch
from torch.nn.functional import scaled_dot_product_attention

from .model import ops

BLOCK = 16


@torch.inference_mode()
def generate(model, prompts, count, temperature=0.0, top_k=0, top_p=1.0, stop=None):
    """Continues each prompt, a list of token ids, by `count` tokens or up to the token `stop`."""

    def tensor(values, dtype=torch.int64):
        return torch.tensor(values, dtype=dtype, device=model.device)

    # Each sequence has a table of the cache blocks that hold its tokens. A server would hand them out as needed.
    seqs, sizes = len(prompts), [len(prompt) for prompt in prompts]
    needed = [-(-(size + count) // BLOCK) for size in sizes]
    free = iter(range(sum(needed)))
    tables = tensor([[next(free) if i < own else -1 for i in range(max(needed))] for own in needed], torch.int32)
    shape = (sum(needed), 2, BLOCK, model.kv_heads, model.head)
    caches = [torch.empty(shape, dtype=model.dtype, device=model.device).unbind(1) for _ in model.layers]

    def slots(owners, positions):
        return tables[owners, positions // BLOCK] * BLOCK + positions % BLOCK

    def attend_to_prompts(query, key, value, *_):
        prompts = zip(*(part.transpose(0, 1)[None].split(sizes, 2) for part in (query, key, value)), strict=True)
        results = [scaled_dot_product_attention(*prompt, is_causal=True, enable_gqa=True) for prompt in prompts]
        return torch.cat(results, 2)[0].transpose(0, 1)

    def attend_to_cache(query, key, value, key_cache, value_cache):
        return ops.paged_attention(query, key_cache, value_cache, tables, lengths, model.head**-0.5)

    owners = tensor([seq for seq, size in enumerate(sizes) for _ in range(size)])
    positions = tensor([position for size in sizes for position in range(size)])
    tokens, lengths = tensor([token for prompt in prompts for token in prompt]), tensor(sizes, torch.int32)
    logits = model.forward(
        tokens, positions, slots(owners, positions), caches, attend_to_prompts, lengths.cumsum(0) - 1
    )

    settings = [
        tensor([value] * seqs, dtype)
        for value, dtype in ((temperature, torch.float32), (top_k, torch.int32), (top_p, torch.float32))
    ]
    outputs, owners = [[] for _ in prompts], tensor(range(seqs))
    while True:
        tokens = ops.sample(logits, *settings, torch.rand(seqs, device=model.device))
        for output, token in zip(outputs, tokens.tolist(), strict=True):
            if output[-1:] != [stop]:
                output.append(token)
        if all(len(output) == count or output[-1] == stop for output in outputs):
            return outputs
        positions = lengths.long()
        lengths += 1
        logits = model.forward(tokens, positions, slots(owners, positions), caches, attend_to_cache)
