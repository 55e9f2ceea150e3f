"""A fault at each file-system call of a compile and publish, made by strace."""

import collections
import re
import shutil

import pytest
from helpers import BUILD, artifacts

CALLS = "%file,read,write,close,fcntl,flock,getdents64,pread64,fstat,utimensat"
FAULTS = ["signal=KILL", "error=ENOSPC", "error=EIO", "error=ESTALE"]


def calls_made(sandbox, start):
    """Each traced call from the one that mentions `start`, as its name, its number among those, and its line."""
    counts, calls = collections.Counter(), []
    for line in (sandbox / "trace").read_text().splitlines():
        if name := re.match(r"(\w+)\(", line):
            counts[name[1]] += 1
            if calls or start in line:
                calls.append((name[1], counts[name[1]], line))
    return calls


def check_aftermath(sandbox, caller, process, subject):
    stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stdout) in ((0, "7000001\n"), (0, ""), (1, ""), (-9, "")), (subject, stderr)
    assert process.returncode != 1 or stderr, subject
    assert caller.check() == "", subject
    assert sandbox.report("cache", "verify")["ok"], subject
    shutil.rmtree(sandbox.cache)
    return stderr


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_host(sandbox, caller, strace, fault, record_property):
    caller.check(*strace, "-y", f"--trace={CALLS}")
    calls = calls_made(sandbox, str(sandbox.cache))
    shutil.rmtree(sandbox.cache)
    assert len(calls) > 80
    for name, number, planned in calls:
        process = caller.start(*strace, "-y", f"--trace={name}", f"--inject={name}:{fault}:when={number}")
        stderr = check_aftermath(sandbox, caller, process, planned)
        # The count of reads from a pipe varies, so the fault may have hit a neighbour.
        line = next((line for line in (sandbox / "trace").read_text().splitlines() if "(INJECTED)" in line), "")
        if fault != "signal=KILL" and str(sandbox / "ops") in line and process.returncode != 0:
            assert "cannot read" in stderr, (line, stderr)  # Nothing can stand in for the sources.
        elif fault != "signal=KILL" and str(sandbox.folder) in re.sub(r'AT_FDCWD<[^>]*>, "/', "/", line):
            assert process.returncode == 0, (line, stderr)
            assert stderr.count("\n") <= 1, (line, stderr)
    caller.check()
    assert not list(sandbox.temporary.iterdir())
    record_property("faults", len(calls))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_worker(sandbox, caller, strace, fault, record_property):
    library = shutil.copytree(BUILD / "package/oploader/lib", sandbox / "lib")
    worker = (library / "oploader/oploader-worker").rename(sandbox / "worker")

    def traced(*options):
        sandbox.write(
            "lib/oploader/oploader-worker",
            f'#!/bin/sh\nexec {" ".join(map(str, [*strace, *options, worker]))} "$@"\n',
            0o755,
        )
        return caller.start(LD_LIBRARY_PATH=library)

    check_aftermath(sandbox, caller, traced(f"--trace={CALLS}"), "no fault")
    calls = calls_made(sandbox, "opl-main")
    assert len(calls) > 20
    for name, number, line in calls:
        check_aftermath(sandbox, caller, traced(f"--trace={name}", f"--inject={name}:{fault}:when={number}"), line)
    record_property("faults", len(calls))


@pytest.mark.parametrize(
    "habit",
    [
        "fcntl,flock:error=ENOLCK",
        "unlink,unlinkat,rmdir:error=EBUSY",
        "rename,renameat,renameat2:error=ESTALE",
        "utimensat:error=EPERM",
    ],
)
def test_the_habits_of_nfs(caller, strace, habit):
    for _ in range(2):
        assert caller.check(*strace, f"--inject={habit}").count("\n") <= 1


@pytest.mark.parametrize("error", ["ESTALE", "ENOENT"])
def test_an_entry_that_is_listed_but_cannot_be_opened(sandbox, caller, strace, error):
    caller.check()
    assert caller.check(*strace, "--trace-path", artifacts(sandbox.cache)[0], f"--inject=openat:error={error}") == ""
    assert "INJECTED" in (sandbox / "trace").read_text()


def test_without_memory_files(caller, strace):
    assert caller.check(*strace, "--inject=memfd_create:error=EACCES") == ""
