"""examples/tinyllm against transformers' generate, and against its own matrix products alone."""

import sys

import huggingface_hub
import torch
import transformers
from measure import ROOT, header, row, side_by_side

sys.path.insert(0, str(ROOT / "examples"))
import tinyllm

PROMPT, NEW = 16, 32


@torch.inference_mode()
def run(random):
    folder = huggingface_hub.snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "model.safetensors"]
    )
    model, stock = tinyllm.Llama(folder), transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    matrices = [
        matrix for layer in model.layers for matrix in (layer.qkv, layer.attention_out, layer.gate_and_up, layer.down)
    ]
    inputs = torch.ones(16 * PROMPT * 2048)

    def products(batch):
        for tokens in [batch * PROMPT] + [batch] * (NEW - 1):
            for matrix, rows in [(matrix, tokens) for matrix in matrices] + [(model.output, batch)]:
                torch.nn.functional.linear(inputs[: rows * matrix.shape[1]].view(rows, -1), matrix)

    header("SmolLM2-135M f32", "tokens/s", "times transformers'", "time over its matrix products'")
    for batch in (1, 16):
        prompts = [[random.randrange(100, 40000) for _ in range(PROMPT)] for _ in range(batch)]
        contenders = {
            "ours": lambda p=prompts: tinyllm.generate(model, p, NEW),
            "stock": lambda p=prompts: stock.generate(
                torch.tensor(p), min_new_tokens=NEW, max_new_tokens=NEW, do_sample=False
            ),
            "products": lambda b=batch: products(b),
        }
        ours, theirs, least = side_by_side(contenders, rounds=5, seconds=0).values()
        row(f"batch {batch}", f"{batch * NEW / ours:.0f}", f"{theirs / ours:.2f}", f"{ours / least:.2f}")
