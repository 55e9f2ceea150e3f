import json
from pathlib import Path
from types import SimpleNamespace

import safetensors.torch
import torch
from torch.nn.functional import embedding, linear

import oploader

# This takes a millisecond and starts no driver. Each op finds its code when it is first called.
ops = oploader.load("llm")


class Llama:
    def __init__(self, folder, device="cpu", dtype=torch.float32):
        config = json.loads(Path(folder, "config.json").read_text())
        rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        if config["model_type"] != "llama" or config.get("attention_bias") or config.get("mlp_bias"):
            raise ValueError(f"{folder} is not a Llama model without biases")
        if rope.get("rope_type", rope.get("type", "default")) != "default":
            raise ValueError(f"{folder} scales its rotary embedding, which this example does not")
        self.heads, self.kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
        self.head = config.get("head_dim") or config["hidden_size"] // self.heads
        self.eps, self.device, self.dtype = config["rms_norm_eps"], device, dtype

        weights = {}
        for path in Path(folder).glob("*.safetensors"):
            weights.update(safetensors.torch.load_file(path))

        def weight(*names, prefix="model."):
            return torch.cat([weights[f"{prefix}{name}.weight"] for name in names]).to(device, dtype)

        self.embedding, self.norm = weight("embed_tokens"), weight("norm")
        self.output = weight("lm_head", prefix="") if "lm_head.weight" in weights else self.embedding
        self.layers = [
            SimpleNamespace(
                attention_norm=weight("input_layernorm", prefix=prefix),
                qkv=weight("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", prefix=prefix),
                attention_out=weight("self_attn.o_proj", prefix=prefix),
                mlp_norm=weight("post_attention_layernorm", prefix=prefix),
                gate_and_up=weight("mlp.gate_proj", "mlp.up_proj", prefix=prefix),
                down=weight("mlp.down_proj", prefix=prefix),
            )
            for prefix in (f"model.layers.{i}." for i in range(config["num_hidden_layers"]))
        ]
        frequencies = 1 / (rope.get("rope_theta") or config["rope_theta"]) ** (
            torch.arange(0, self.head, 2) / self.head
        )
        angles = torch.arange(config["max_position_embeddings"])[:, None] * frequencies
        self.cos_sin = torch.cat((angles.cos(), angles.sin()), -1).to(device, dtype)

    def forward(self, tokens, positions, slots, caches, attend, wanted=slice(None)):
        """Takes the tokens of all sequences in one flat batch, and returns the logits of the `wanted` ones."""
        x = embedding(tokens, self.embedding)
        residual = torch.zeros_like(x)
        for layer, (key_cache, value_cache) in zip(self.layers, caches, strict=True):
            ops.fused_add_rms_norm(x, residual, layer.attention_norm, self.eps)
            # Three views of one tensor, which the ops take as they are.
            qkv = linear(x, layer.qkv).view(len(x), -1, self.head)
            query, key, value = qkv.split_with_sizes((self.heads, self.kv_heads, self.kv_heads), 1)
            ops.rotary_embedding(positions, query, key, self.cos_sin)
            ops.reshape_and_cache(key, value, key_cache, value_cache, slots)
            x = linear(attend(query, key, value, key_cache, value_cache).flatten(1), layer.attention_out)

            ops.fused_add_rms_norm(x, residual, layer.mlp_norm, self.eps)
            x = linear(ops.silu_and_mul(linear(x, layer.gate_and_up)), layer.down)
        ops.fused_add_rms_norm(x, residual, self.norm, self.eps)
        return linear(x[wanted], self.output)
