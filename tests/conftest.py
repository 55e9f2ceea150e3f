import os
import signal
import sys

import pytest

sys.path.insert(0, os.path.dirname(__file__))
from helpers import ROOT, Sandbox


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """Keeps the tests from the user's cache and settings, and shows them the compilers that scripts/setup fetched."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it, as would children.
    for name in [name for name in os.environ if name.startswith("OPLOADER_") and not name.startswith("OPLOADER_TEST_")]:
        del os.environ[name]
    os.environ["OPLOADER_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    if bundle := os.environ.get("OPLOADER_TEST_BUNDLE"):
        os.environ.update(OPLOADER_BUNDLE_PATH=bundle, OPLOADER_JIT="off")
    if (ROOT / ".deps/hip").exists():
        os.environ["OPLOADER_HIPRTC"] = str(ROOT / ".deps/hip/lib/libhiprtc.so")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs an NVIDIA GPU")


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)
