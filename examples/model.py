"""Runs a Llama-style model with transformers, then again with its norms, activation and rotary embedding on oploader.

python examples/model.py                 one run, with whatever cache and bundles you have
python examples/model.py --three-ways    cold, again from the cache, and from a bundle with the JIT off and no compiler
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import oploader


def swap_in(model, ops):
    """Changes the modules' forward methods. The weights stay where they are."""
    import torch
    from transformers.models.llama import modeling_llama

    body = model.model
    rms_norm, fused_add_rms_norm, silu_and_mul = ops.rms_norm, ops.fused_add_rms_norm, ops.silu_and_mul
    cos, sin = body.rotary_emb(body.norm.weight, torch.arange(model.config.max_position_embeddings)[None])
    half = cos.shape[-1] // 2
    table = torch.cat((cos[0, :, :half], sin[0, :, :half]), -1)

    # The model hands each attention whatever rotary_emb returns, so that can be the positions.
    body.rotary_emb.forward = lambda x, position_ids: (position_ids.expand(x.shape[:2]).reshape(-1), table)

    def rotate(query, key, positions, table):
        ops.rotary_embedding(
            positions, *(t.transpose(1, 2).view(-1, t.shape[1], t.shape[3]) for t in (query, key)), table
        )
        return query, key

    modeling_llama.apply_rotary_pos_emb = rotate

    def forward_of(layer):
        mlp, first, second = layer.mlp, layer.input_layernorm, layer.post_attention_layernorm
        gate_and_up = torch.cat((mlp.gate_proj.weight, mlp.up_proj.weight))

        def forward(residual, **keywords):
            x, _ = layer.self_attn(rms_norm(residual, first.weight, first.variance_epsilon), **keywords)
            fused_add_rms_norm(x, residual, second.weight, second.variance_epsilon)
            return mlp.down_proj(silu_and_mul(torch.nn.functional.linear(x, gate_and_up))).add_(residual)

        return forward

    for layer in body.layers:
        layer.forward = forward_of(layer)
    body.norm.forward = lambda x: rms_norm(x, body.norm.weight, body.norm.variance_epsilon)


def compare(arguments):
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    model = transformers.AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)
    chat = [{"role": "user", "content": arguments.prompt}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt", return_dict=True)

    def generate(name):
        model.generate(**prompt, max_new_tokens=2, do_sample=False)
        start = time.perf_counter()
        tokens = model.generate(**prompt, max_new_tokens=arguments.tokens, do_sample=False)[
            0, prompt.input_ids.shape[1] :
        ]
        print(f"{name:13}{len(tokens) / (time.perf_counter() - start):5.1f} tokens/s  {tokenizer.decode(tokens)!r}")
        return tokens.tolist()

    with torch.inference_mode():
        expected = generate("transformers")
        swap_in(model, oploader.load("llm"))
        same = generate("oploader") == expected
    for kernel in oploader.stats()["loaded"]:
        print(f"  {kernel['variant']:26}{kernel['target']:15}{kernel['origin']}")
    print("The tokens are the same." if same else "The tokens differ!")
    return 0 if same else 1


def three_ways():
    with tempfile.TemporaryDirectory() as folder:
        oploader.configure(cache_dir=f"{folder}/other")
        oploader.warm("llm", bundle=f"{folder}/bundle", skip_unavailable=True)
        cached = {"OPLOADER_CACHE_DIR": f"{folder}/cache"}
        frozen = {
            "OPLOADER_CACHE_DIR": f"{folder}/empty",
            "OPLOADER_BUNDLE_PATH": f"{folder}/bundle",
            "OPLOADER_JIT": "off",
            "PATH": "",
        }
        for title, variables in (("Cold", cached), ("Again", cached), ("From a bundle, JIT off, no compiler", frozen)):
            print(f"\n{title}", flush=True)
            command = [sys.executable, *(word for word in sys.argv if word != "--three-ways")]
            subprocess.run(command, env={**os.environ, **variables}, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name on the hub, or a folder")
    parser.add_argument("--prompt", default="Explain what a compiler does.")
    parser.add_argument("--tokens", type=int, default=48)
    parser.add_argument("--three-ways", action="store_true")
    given = parser.parse_args()
    sys.exit(three_ways() if given.three_ways else compare(given))
