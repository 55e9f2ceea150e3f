"""The examples, run as a user would."""

import re
import sys

import pytest
from helpers import PACKAGE, ROOT

EXAMPLES = ROOT / "examples"


def test_the_demo(sandbox):
    assert re.findall(r": (compiled|cache|bundle) ", sandbox.run([sys.executable, EXAMPLES / "demo.py"]).stdout) == [
        "compiled",
        "cache",
        "bundle",
    ]


def test_a_real_model_runs_three_ways(sandbox):
    import huggingface_hub

    try:
        model = huggingface_hub.snapshot_download(
            "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.txt", "model.safetensors"]
        )
    except OSError as error:
        pytest.skip(f"needs to download the model: {error}")
    sandbox.cli("warm", "llm", "--bundle", "bundle", OPLOADER_CACHE_DIR="other")
    frozen = {"OPLOADER_BUNDLE_PATH": "bundle", "OPLOADER_JIT": "off", "PATH": "", "OPLOADER_CACHE_DIR": "empty"}
    answers = set()
    for origin, words, variables in (("compiled", ["--compare"], {}), ("cache", [], {}), ("bundle", [], frozen)):
        command = [sys.executable, "-m", "tinyllm", "--tokens", "32", "--model", model, *words]
        printed = sandbox.run(command, PYTHONPATH=f"{EXAMPLES}:{PACKAGE.parent}", **variables).stdout
        assert ("The tokens are the same." in printed) == bool(words)
        assert re.findall(r" cpu:\S+ +(\w+)", printed) == [origin] * 8
        answers.add(printed[printed.index("> ") : printed.index("fused_add_rms_norm")])
    assert len(answers) == 1


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_engine_agrees_with_transformers_on_a_random_model(tmp_path, monkeypatch, device):
    import torch
    import transformers

    monkeypatch.syspath_prepend(EXAMPLES)
    import tinyllm

    torch.manual_seed(0)
    sizes = {"hidden_size": 384, "intermediate_size": 500, "num_attention_heads": 6, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=999, num_hidden_layers=2, initializer_range=0.1, eos_token_id=None, **sizes
    )
    stock = transformers.LlamaForCausalLM(config).to(device)
    stock.save_pretrained(tmp_path)
    prompts = [torch.randint(3, 999, (length,)).tolist() for length in (1, 17, 600)]
    expected = [
        stock.generate(torch.tensor([p], device=device), max_new_tokens=20, do_sample=False)[0, -20:].tolist()
        for p in prompts
    ]
    assert tinyllm.generate(tinyllm.Llama(tmp_path, device), prompts, 20) == expected
