import os
import shutil

import pytest
from helpers import BUILD, lacking, manifest, one_impl

CODE = '#include "value.h"\ntemplate <int K> void f(long* out) { static_assert(K >= 0); *out = 1000000L * K + VALUE; }'


class Caller:
    """Runs tools/caller.cpp on an op that gives a million times its argument, plus a number from a header."""

    def __init__(self, sandbox):
        self.sandbox, self.program = sandbox, BUILD / "tests/caller"
        sandbox.write(
            "ops/manifest.json",
            manifest(one_impl(CODE, ["mut out: i64[1]", "k: i32"], ["out"], entry="f<K>", constants={"K": "k"})),
        )
        self.edit(1)

    def edit(self, value):
        self.sandbox.write("ops/value.new", f"#define VALUE {value}").rename(self.sandbox / "ops/value.h")

    def start(self, *prefix, k=7, **variables):
        return self.sandbox.start([*prefix, self.program, "ops", k], **variables)

    def check(self, *prefix, **variables):
        """Returns its stderr."""
        result = self.sandbox.run([*prefix, self.program, "ops", 7], **variables)
        assert result.stdout == "7000001\n"
        return result.stderr


@pytest.fixture
def caller(sandbox):
    return Caller(sandbox)


@pytest.fixture
def strace(sandbox):
    return [shutil.which("strace") or lacking("strace"), "-qq", "-o", sandbox / "trace"]


@pytest.fixture
def with_mounts(sandbox):
    """Makes the prefix of a command that runs after a script, with mounts of its own."""
    if os.geteuid() != 0 or sandbox.start(["unshare", "--mount", "true"]).wait() != 0:
        pytest.skip("needs root, to mount in a private namespace")
    return lambda script: ["unshare", "--mount", "sh", "-euc", f'{script}\nexec "$@"', "sh"]
