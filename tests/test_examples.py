"""The examples and the docs' code, run as a user would."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from helpers import BUILD, PACKAGE, ROOT, lacking, need_compiler

EXAMPLES = ROOT / "examples"
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if re.search("^```(python|bash)$", page.read_text(), re.M)
]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_the_docs(sandbox, page):
    """Runs a page's python and bash blocks in order, and first saves those that are titled with a file's name."""
    if "cuda:" in page.read_text():
        need_compiler("cuda:sm_80")
    path = f"{Path(sys.executable).parent}:{PACKAGE / 'bin'}:{sandbox.environment['PATH']}"
    program = ""
    for language, title, code in re.findall(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```$", page.read_text(), re.M | re.S):
        if title:
            sandbox.write(title, code)
        elif language == "bash":
            sandbox.run(["bash", "-euo", "pipefail", "-c", code], PATH=path)
        elif language == "python":
            program += code
            sandbox.python(program)


@pytest.fixture
def wheel():
    return next((ROOT / "_build/wheels").glob("oploader-*.whl"), None) or lacking("the wheel that scripts/setup builds")


def test_downstream_wheels_run_in_a_clean_environment_without_a_compiler(sandbox, wheel):
    need_compiler("cuda:sm_80")
    for name in ("downstream", "downstream_sm90"):
        shutil.copytree(EXAMPLES / name, sandbox / name)
    pip = [sys.executable, "-m", "pip"]
    sandbox.run(
        [*pip, "wheel", "--no-build-isolation", "--no-deps", "-w", "wheels", "./downstream", "./downstream_sm90"]
    )
    sandbox.run([sys.executable, "-m", "venv", "--without-pip", "clean"])
    sandbox.run(
        [*pip, "--python", "clean/bin/python", "install", "--no-index", wheel, *(sandbox / "wheels").iterdir()],
        PYTHONPATH=None,
    )
    bare = {"PATH": "", "PYTHONPATH": None, "OPLOADER_JIT": "off"}
    program = "import array, oploader; x = array.array('f', [-1, 2]); oploader.load('fast_relu').relu(x); print(list(x), oploader.stats()['bundle_hits'])"
    assert sandbox.run(["clean/bin/python", "-c", program], **bare).stdout == "[0.0, 2.0] 1\n"
    targets = [f"--target=cuda:sm_{number}" for number in (86, 90, 120)]
    report = json.loads(sandbox.run(["clean/bin/oploader", "inspect", "fast_relu", "--json", *targets], **bare).stdout)
    assert [cell["status"] for cell in report["opset"]["ops"][0]["targets"]] == [
        "precompiled",
        "precompiled",
        "unavailable",
    ]


def test_a_c_program_against_a_moved_install(sandbox):
    sandbox.run(["cmake", "--install", BUILD, "--prefix", "first"])
    (sandbox / "first").rename(sandbox / "moved")
    sandbox.run(["cmake", "-S", EXAMPLES / "c_engine", "-B", "build", f"-DCMAKE_PREFIX_PATH={sandbox / 'moved'}"])
    sandbox.run(["cmake", "--build", "build"])
    assert sandbox.run(["build/engine"]).stdout == "0.849 2.263\n"
