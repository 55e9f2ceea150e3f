"""The docs' code, run as a user would."""

import re
import sys
from pathlib import Path

import pytest
from helpers import PACKAGE, ROOT, need_compiler

PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if re.search("^```(python|bash)$", page.read_text(), re.M)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_the_docs(sandbox, page):
    """Runs a page's python and bash blocks in order, and first saves those that are titled with a file's name."""
    if "import paddle" in page.read_text():
        pytest.importorskip("paddle", reason="needs scripts/test --frameworks")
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
            sandbox.python(program, PATH=path)


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(
            r"\]\(([^)#]*)#?([^)]*)\)", re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        ):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            headings = re.findall("^#+ (.*)", target.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                f"{page.name}: {anchor}"
            )
