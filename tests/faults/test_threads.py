"""Which threads run a split."""

import os

import pytest
from helpers import manifest, one_impl

# Each part notes its thread, and waits a while for a second one so that no thread can do all the parts alone.
KERNEL = """
#include <cfenv>
#include <unistd.h>
void f(int* threads, int* modes, int* started, long n, long begin, long end) {
  __atomic_add_fetch(started, 1, __ATOMIC_SEQ_CST);
  for (int i = 0; i < 20000 && end - begin < n && __atomic_load_n(started, __ATOMIC_SEQ_CST) < 2; ++i) usleep(1000);
  for (long i = begin; i < end; ++i) threads[i] = gettid(), modes[i] = std::fegetround();
}
"""
PRELUDE = """
import array, ctypes, os, threading, oploader
op = oploader.load("ops").op
def run(n=1 << 19):
    threads, modes = array.array("i", [0]) * n, array.array("i", [0]) * n
    op(threads, modes, array.array("i", [0]))
    assert 0 not in threads
    return set(threads), set(modes)
def names(threads):
    return {open(f"/proc/self/task/{thread}/comm").read().strip() for thread in threads}
def in_child(work):
    if (child := os.fork()) == 0:
        os._exit(0 if work() else 1)
    assert os.waitpid(child, 0)[1] == 0
"""
USE_OPENMP = "import torch; torch.set_num_threads(2); torch.ones(1 << 22).sin()\n"


@pytest.fixture
def run(sandbox):
    args = ["mut threads: i32[n]", "mut modes: i32[n]", "mut started: i32[1]"]
    sandbox.write(
        "ops/manifest.json",
        manifest(one_impl(KERNEL, args, ["threads", "modes", "started", "n", "begin", "end"], split="n")),
    )
    return lambda code, threads=2: sandbox.python(PRELUDE + code, OPLOADER_NUM_THREADS=threads)


def test_small_calls_stay_on_the_calling_thread(run):
    run("assert run(1000)[0] == {threading.get_native_id()} and len(os.listdir('/proc/self/task')) == 1")


def test_large_calls_use_a_pool_and_load_no_openmp(run):
    run(
        "threads = run()[0]; assert len(threads) == 2 and 'oploader' in names(threads); assert 'gomp' not in open('/proc/self/maps').read()"
    )


def test_the_thread_count_can_be_set(run):
    run("assert len(run()[0]) == 1; oploader.configure(num_threads=2); assert len(run()[0]) == 2", threads=1)


def test_threads_follow_the_affinity(run):
    run(f"os.sched_setaffinity(0, {{{min(os.sched_getaffinity(0))}}}); assert len(run()[0]) == 1", threads=None)


def test_torchs_threads_are_borrowed_once_it_is_there(run):
    run("run()\n" + USE_OPENMP + "threads = run()[0]; assert len(threads) == 2 and 'oploader' not in names(threads)")


@pytest.mark.parametrize("before", ["run()\n", USE_OPENMP, USE_OPENMP + "run()\n"], ids=["pool", "unused", "openmp"])
def test_a_forked_child_gets_its_own_threads(run, before):
    run(before + "in_child(lambda: 'oploader' in names(run()[0]))")


def test_helpers_round_as_the_caller_does(run):
    upward = 0x800 if os.uname().machine == "x86_64" else 0x400000
    run(f"run(); ctypes.CDLL('libm.so.6').fesetround({upward}); assert run()[1] == {{{upward}}}")
