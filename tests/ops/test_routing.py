"""The ops that choose experts and tokens, against sorting in f64."""

import pytest
import torch

import oploader

I32 = torch.int32
only_f32 = pytest.mark.parametrize("dtype", [torch.float32], ids=["f32"])


@pytest.mark.parametrize(("experts", "k"), [(1, 1), (8, 2), (60, 4), (257, 8), (20, 20), (5, 0)])
def test_topk_softmax(backend, experts, k):
    logits = backend.random(7, experts + 1)[:, 1:]
    logits[0], logits[1], logits[2, 1::2], logits[3] = 0, logits[1].round(), -torch.inf, logits[3] * 1000
    logits[0, ::2] = -0.0
    order = logits.double().sort(dim=-1, descending=True, stable=True).indices[:, :k]
    expected = logits.double().softmax(-1).gather(1, order)
    for renormalize in (False, True):
        weights, ids = backend.ops.topk_softmax(logits, k, renormalize)
        assert torch.equal(ids.long(), order)
        torch.testing.assert_close(
            weights, (expected / expected.sum(-1, keepdim=True) if renormalize else expected).float()
        )
        assert torch.equal(backend.ops.topk_softmax(logits[5:6], k, renormalize)[0], weights[5:6])


def test_topk_softmax_gives_real_experts_for_any_logits(backend):
    logits = backend.tensor([[torch.nan] * 3, [-torch.inf] * 3, [torch.nan, 1, torch.inf]], backend.dtype)
    assert backend.ops.topk_softmax(logits, 3)[1].tolist() == [[0, 1, 2], [0, 1, 2], [2, 1, 0]]
    with pytest.raises(oploader.ArgumentError, match="k <= experts"):
        backend.ops.topk_softmax(logits, 4)


def aligned(ids, experts, block):
    flat, positions, owners = ids.flatten().tolist(), [], []
    most = len(flat) + experts * (block - 1)
    for expert in range(experts):
        own = [i for i, value in enumerate(flat) if value == expert]
        positions += own + [len(flat)] * (-len(own) % block)
        owners += [expert] * -(-len(own) // block)
    return [
        positions + [len(flat)] * (most - len(positions)),
        owners + [-1] * (-(-most // block) - len(owners)),
        [len(positions)],
    ]


@only_f32
@pytest.mark.parametrize(
    ("tokens", "k", "experts", "block"), [(0, 2, 4, 4), (1, 1, 1, 1), (5, 2, 8, 16), (400, 3, 7, 5), (100, 8, 600, 4)]
)
def test_moe_align_block_size(backend, tokens, k, experts, block):
    ids = torch.randint(experts, (tokens, k + 1), dtype=I32, device=backend.device)[:, 1:]
    assert [t.tolist() for t in backend.ops.moe_align_block_size(ids, experts, block)] == aligned(ids, experts, block)


@only_f32
def test_an_expert_out_of_range(backend):
    ids = backend.tensor([[0, 3], [-1, 2]], I32)
    if backend.name == "cpu":
        with pytest.raises(oploader.ArgumentError, match=r"ids\[0, 1\] is 3"):
            backend.ops.moe_align_block_size(ids, 3, 2)
    else:
        assert [t.tolist() for t in backend.ops.moe_align_block_size(ids, 3, 2)] == aligned(ids, 3, 2)


@only_f32
@pytest.mark.parametrize("vocab", [1, 1001, 2048])
def test_apply_penalties(backend, vocab):
    logits = backend.random(3, vocab + 4)[:, 4:]
    logits[:, 5::7] = -torch.inf
    counts = (torch.randint(-1, 4, (3, vocab)) * (torch.arange(vocab) % 100 < 30)).to(backend.device, I32)
    penalties = torch.rand(3, 3, device=backend.device).add(0.5).unbind(1)
    wide, (repetition, frequency, presence) = logits.double(), (p.double()[:, None] for p in penalties)
    expected = torch.where(
        counts > 0, torch.where(wide > 0, wide / repetition, wide * repetition) - frequency * counts - presence, wide
    )
    backend.ops.apply_penalties(logits, counts, *penalties)
    backend.check(logits, expected)


def kept_probabilities(logits, temperature, top_k, top_p):
    ordered, order = logits.double().sort(descending=True, stable=True)
    weights = (ordered[: top_k if top_k > 0 else None] / (temperature or 1)).softmax(0)
    count = 1 if temperature == 0 else len(weights) if top_p >= 1 else int((weights.cumsum(0) < top_p).sum()) + 1
    return torch.zeros_like(ordered).scatter(0, order[:count], weights[:count] / weights[:count].sum())


def sample(backend, logits, settings, uniform):
    temperature, top_k, top_p = zip(*settings, strict=True)
    return backend.ops.sample(
        logits, backend.tensor(temperature), backend.tensor(top_k, I32), backend.tensor(top_p), backend.tensor(uniform)
    )


SETTINGS = [
    (1, 0, 1),
    (0, 0, 1),
    (0.5, 1, 1),
    (0.75, 40, 1),
    (1.5, 0, 0.875),
    (2, 50, 0.5),
    (1, 10**6, 0.001),
    (1, 0, 0),
]


@pytest.mark.parametrize("vocab", [1, 7, 1001, 50257])
def test_sample(backend, vocab):
    settings = SETTINGS * (1 if backend.name.startswith("shim") else 12)
    logits = backend.random(len(settings), vocab + 1, scale=3)[:, 1:]
    logits[:, 3::5] = -torch.inf
    logits[::3] = logits[::3].round()
    uniform = torch.rand(len(settings)).tolist()
    for row, setting, u, token in zip(
        logits, settings, uniform, sample(backend, logits, settings, uniform).tolist(), strict=True
    ):
        probabilities = kept_probabilities(row, *setting)
        assert probabilities[token] > 0
        assert probabilities[:token].sum() - 1e-5 <= u <= probabilities[: token + 1].sum() + 1e-5


def test_sample_breaks_ties_by_index_at_every_boundary(backend):
    logits = backend.tensor([[0, 1, 1, 0, 1, 1]], backend.dtype).expand(6, -1)
    assert sample(backend, logits, [(1, 3, 1)] * 6, [0, 0.33, 0.34, 0.67, 0.99, 1]).tolist() == [1, 1, 2, 4, 4, 4]
    assert sample(backend, logits, [(1, 4, p) for p in (0.25, 0.26, 0.5, 0.51, 0.75, 0.76)], [0.999] * 6).tolist() == [
        1,
        2,
        2,
        4,
        4,
        5,
    ]


def test_sample_stays_in_the_vocabulary(backend):
    nan, inf = torch.nan, torch.inf
    logits = backend.tensor([[nan, nan, nan], [-inf, -inf, -inf], [nan, -1, -inf], [0, inf, nan]], backend.dtype)
    for setting, u in (
        ((1, 0, 1), 0.5),
        ((0, 0, 1), 0),
        ((1, 2, 0.5), 1),
        ((nan, -3, nan), nan),
        ((inf, 2, -1), 9),
        ((1e-40, 0, 0.9), -1),
    ):
        first, second, *rest = sample(backend, logits, [setting] * 4, [u] * 4).tolist()
        assert {first, second} <= {0, 1, 2}
        assert rest == [1, 1]
