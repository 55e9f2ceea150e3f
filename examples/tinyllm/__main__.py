"""Answers prompts in one batch. Run it from the folder examples: python -m tinyllm --compare"""

import argparse
import os
import sys
import time

import huggingface_hub
import torch
import transformers

import oploader

from . import Llama, generate

PROMPTS = ["What is a compiler?", "Name three rivers in Europe and say where each one ends.", "Say hello."]


def timed(name, function):
    function(2)  # Ops are compiled or loaded at their first call.
    start = time.perf_counter()
    outputs = function(arguments.tokens)
    print(f"{name}: {sum(map(len, outputs)) / (time.perf_counter() - start):.1f} tokens/s")
    return outputs


def with_transformers(model, prompts, count):
    batch = tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt").to(model.device)
    rows = model.generate(**batch, max_new_tokens=count, do_sample=False)[:, batch.input_ids.shape[1] :].tolist()
    return [row[: row.index(tokenizer.eos_token_id) + 1] if tokenizer.eos_token_id in row else row for row in rows]


parser = argparse.ArgumentParser(prog="python -m tinyllm", description=__doc__)
parser.add_argument("prompts", nargs="*", default=PROMPTS)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name on the hub, or a folder")
parser.add_argument("--device", default="cpu")
parser.add_argument("--tokens", type=int, default=48)
parser.add_argument("--temperature", type=float, default=0.0)
parser.add_argument("--compare", action="store_true", help="check the greedy tokens against transformers'")
arguments = parser.parse_args()

folder = arguments.model
if not os.path.isdir(folder):
    folder = huggingface_hub.snapshot_download(folder, allow_patterns=["*.json", "*.txt", "*.jinja", "*.safetensors"])
tokenizer, llama = transformers.AutoTokenizer.from_pretrained(folder), Llama(folder, arguments.device)
chats = [[{"role": "user", "content": prompt}] for prompt in arguments.prompts]
prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=False)

answers = timed(
    "tinyllm", lambda count: generate(llama, prompts, count, arguments.temperature, stop=tokenizer.eos_token_id)
)
for prompt, answer in zip(arguments.prompts, answers, strict=True):
    print(f"\n> {prompt}\n{tokenizer.decode(answer, skip_special_tokens=True)}")
print()
for kernel in oploader.stats()["loaded"]:
    print(f"{kernel['op']:20}{kernel['variant']:34}{kernel['target']:15}{kernel['origin']}")

if arguments.compare:
    stock = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).to(arguments.device)
    if timed("\ntransformers", lambda count: with_transformers(stock, prompts, count)) != answers:
        sys.exit("The tokens differ!")
    print("The tokens are the same.")
