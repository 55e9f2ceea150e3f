"""What holds for the built-in op set as a whole."""

import json
import subprocess
import sys

import pytest
import torch
from helpers import ROOT

import oploader

EVERY_OP = """
import hashlib, json, torch, oploader
ops, results = oploader.load("llm"), []
torch.manual_seed(0)
def r(*shape): return torch.randn(shape).bfloat16()
def ids(most, *shape, dtype=torch.int32): return torch.randint(most, shape, dtype=dtype)
x, residual, qkv, kv, logits = r(300, 2048), r(300, 2048), r(300, 24, 128), r(200, 2, 16, 4, 128), torch.randn(8, 50000)
(q, k, v), caches, ones = qkv.split([16, 4, 4], 1), kv.unbind(1), torch.ones(8)
results += [ops.rms_norm(x, r(2048)), ops.silu_and_mul(x), ops.gelu_and_mul(x), *ops.quantize_per_token(x), *ops.quantize_per_group(x)]
ops.fused_add_rms_norm(x, residual, r(2048))
ops.rotary_embedding(torch.arange(300), q, k, r(300, 128))
ops.reshape_and_cache(k, v, *caches, torch.randperm(3200)[:300])
ops.copy_blocks(*caches, torch.randperm(200).view(-1, 2))
results += [ops.paged_attention(q[:3], *caches, ids(200, 3, 200), ids(3200, 3), 0.1), ops.moe_sum(qkv)]
results += [*ops.merge_attn_states(q, torch.randn(300, 16), r(300, 16, 128), torch.randn(300, 16)), *ops.topk_softmax(x, 8)]
results += ops.moe_align_block_size(ids(64, 300, 8), 64, 16)
ops.apply_penalties(logits, ids(2, 8, 50000), ones * 2, ones, ones)
results += [ops.sample(logits, ones, ids(999, 8), ones * 0.9, torch.rand(8)), x, residual, qkv, kv, logits]
print(json.dumps([hashlib.sha256(t.contiguous().view(torch.uint8).numpy()).hexdigest() for t in results]))
assert {kernel["op"] for kernel in oploader.stats()["loaded"]} == set(ops)
"""


def test_a_warmed_set_runs_frozen_and_alike_on_any_number_of_threads(sandbox):
    assert sandbox.report("warm", "llm", "--bundle", "out")["uncovered"] == []
    digests = [
        json.loads(
            sandbox.python(EVERY_OP, OPLOADER_BUNDLE_PATH="out", OPLOADER_JIT="off", OPLOADER_NUM_THREADS=n).stdout
        )
        for n in (1, 2, 7)
    ]
    assert digests[0] == digests[1] == digests[2]


@pytest.mark.parametrize(("target", "compiler"), [("cpu:x86-64", None), ("cpu:x86-64-v3", None), (None, "clang++")])
def test_other_levels_and_compilers_agree_with_the_references(sandbox, target, compiler):
    """Runs this folder's CPU tests again, on code that this machine would not choose."""
    if target and oploader.devices()[0]["target"] not in ("cpu:x86-64-v3", "cpu:x86-64-v4"):
        pytest.skip("needs a CPU that runs x86-64-v3")
    sandbox.cli("warm", "llm", "--bundle", "out", *(["--target", target] if target else []), OPLOADER_CXX=compiler)
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        ROOT / "tests/ops",
        "-k",
        "cpu- and not other_levels",
    ]
    sandbox.run(tests, OPLOADER_TEST_BUNDLE=sandbox / "out")


def test_the_reference_page_is_up_to_date():
    assert (
        subprocess.check_output([sys.executable, ROOT / "scripts/op-reference"], text=True)
        == (ROOT / "docs/ops.md").read_text()
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_large_outputs_that_are_streamed_equal_small_ones(dtype):
    """Their widths are odd, so that rows start anywhere in a cache line."""
    ops, rows, n = oploader.load("llm"), 4200, 2049
    torch.manual_seed(0)
    x, lse = torch.randn(rows, 2, n).to(dtype), torch.randn(rows, 2)
    calls = [
        lambda at: [ops.silu_and_mul(x[at].flatten(1)), ops.moe_sum(x[at])],
        lambda at: [*ops.quantize_per_token(x[at]), *ops.quantize_per_group(x[at], 683, "i8")],
        lambda at: ops.merge_attn_states(x[at], lse[at], -x[at], lse[at].flip(1)),
    ]
    for call in calls:
        parts = zip(*(call(slice(start, start + 300)) for start in range(0, rows, 300)), strict=True)
        assert all(torch.equal(whole, torch.cat(part)) for whole, part in zip(call(slice(None)), parts, strict=True))
    caches, slots = torch.zeros(2, rows // 2, 4, 2, n, dtype=dtype), torch.randperm(rows)
    ops.reshape_and_cache(x, -x, *caches, slots)
    ops.copy_blocks(*caches, torch.arange(rows // 2).view(2, -1).T)
    for cache, expected in zip(caches.view(2, 2, rows, 2, n), (x, -x), strict=True):
        assert torch.equal(cache[0][slots], expected) and torch.equal(cache[1], cache[0])
