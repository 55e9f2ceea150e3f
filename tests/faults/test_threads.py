"""Calls from daemon threads, signal handlers and small stacks, and beside forks and resizes."""

import os
from pathlib import Path

import pytest
from helpers import CALL_SCALE_ADD, PACKAGE, ROOT, manifest, one_impl, wrapper, write_op


def waiting_compiler(sandbox):
    """Makes the file `started`, and compiles once there is one named `go`."""
    return wrapper(
        sandbox, f'touch {sandbox / "started"}; while [ ! -e {sandbox / "go"} ]; do sleep 0.01; done; exec c++ "$@"'
    )


def test_a_daemon_thread_that_is_in_a_call_at_exit(sandbox):
    for _ in range(6):
        sandbox.python("""
            import threading, time, numpy as np, oploader
            op, x = oploader.load("llm").rms_norm, np.ones((64, 4096), "f4")
            op(x, x[0])
            threading.Thread(target=lambda: [op(x, x[0]).size for _ in range(10**9)], daemon=True).start()
            time.sleep(0.02)
        """)


def test_a_daemon_thread_that_is_in_a_compile_at_exit(sandbox):
    write_op(sandbox, "#define VALUE 1")
    program = """
        import array, os, threading, time, oploader
        class SlowExit:
            def __del__(self, sleep=time.sleep): sleep(0.2)
        slow_exit = SlowExit()
        threading.Thread(target=oploader.load("ops").op, args=[array.array("q", [0])], daemon=True).start()
        while not os.path.exists("started"): time.sleep(0.01)
    """
    assert sandbox.python(program, OPLOADER_CXX=waiting_compiler(sandbox)).stderr == ""


def test_a_signal_handler_that_calls_the_op_which_is_being_compiled(sandbox):
    write_op(sandbox, "#define VALUE 3")
    program = """
        import array, os, signal, oploader
        op, out = oploader.load("ops").op, array.array("q", [0])
        def handler(*_):
            if os.path.exists("started") and signal.setitimer(signal.ITIMER_REAL, 0):
                try: op(out)
                except oploader.Error as error: print(error)
                open("go", "w").close()
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        op(out)
        print(out[0])
    """
    refusal, result = sandbox.python(program, OPLOADER_CXX=waiting_compiler(sandbox)).stdout.splitlines()
    assert "being built by the call that this one interrupted" in refusal and result == "3"


def test_the_smallest_stack_that_python_allows(sandbox):
    sandbox.copy_scale_add()
    sandbox.python(f"""
        import concurrent.futures, json, threading, numpy as np, oploader._tasks, oploader._frameworks.numpy
        def work():
            exec({CALL_SCALE_ADD!r})
            op, x = oploader.load("llm").rms_norm, np.ones((2, 8), "f4")
            assert op.supports(x, x[0]) and "chosen" in op.explain(x, x[0]) and not op.supports(x, x)
            assert all(op(x, x[0], 0.0).sum() == 16 for _ in range(4)) and oploader.inspect("ops")["opset"]
        threading.stack_size(32768)
        concurrent.futures.ThreadPoolExecutor().submit(work).result()
    """)


def test_a_tensor_that_is_resized_during_its_first_calls_harms_no_later_one(sandbox):
    sandbox.write(
        "ops/manifest.json",
        manifest(one_impl("void f(long* out, long n) { *out = n; }", ["x: f32[n]"], ["out", "n"], ["out: i64[1]"])),
    )
    program = """
        import concurrent.futures, os, time, torch, oploader
        op, x, out = oploader.load("ops").op, torch.ones(1000), torch.zeros(1, dtype=torch.int64)
        def calls():
            op(x, out)
            return [op(torch.ones(n), out).item() for n in (4, 1000) * 3]
        future = concurrent.futures.ThreadPoolExecutor().submit(calls)
        while not os.path.exists("started"): time.sleep(0.01)
        x.resize_(4)
        open("go", "w").close()
        assert future.result() == [4, 1000] * 3
    """
    sandbox.python(program, OPLOADER_CXX=waiting_compiler(sandbox))


FORKS = r"""
#include <dlfcn.h>
#include <oploader/oploader.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static const OplOp* op;
static float numbers[1 << 16];

static int call(void) {
  int64_t size = 1 << 16;
  OplTensor tensor = {numbers, {1, 0}, 1, {2, 32, 1}, &size, NULL, 0};
  OplValue value = {OPL_VALUE_TENSOR, 0, {&tensor}};
  return opl_call(op, &value, 1, NULL);
}

static void* keep_calling(void* unused) {
  while (call() == 0) {}
  _exit(3);
}

int main(void) {
  OplOpSet* set;
  pthread_t thread;
  if (opl_load("ops", &set) || opl_find_op(set, "op", &op) || call()) return 2;
  pthread_create(&thread, NULL, keep_calling, NULL);
  for (int i = 0, status; i < 1500; ++i) {
    if (fork() == 0) {
      alarm(10);
      _exit(dlopen("libresolv.so.2", RTLD_NOW) == NULL);
    }
    if (wait(&status) < 0 || status != 0) _exit(1);
  }
  _exit(0);
}
"""


def test_a_child_that_is_forked_beside_large_calls_can_load_libraries(sandbox):
    op = one_impl("void f(const float*, long, long) {}", ["x: f32[n]"], ["x", "begin", "end"], split="n")
    sandbox.write("ops/manifest.json", manifest(op))
    library = PACKAGE / "lib"
    source = sandbox.write("forks.c", FORKS)
    sandbox.run(
        [
            "cc",
            f"-I{ROOT / 'loader/include'}",
            source,
            f"-L{library}",
            f"-Wl,-rpath,{library}",
            "-loploader",
            "-pthread",
        ]
    )
    sandbox.run(["./a.out"])


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_a_split_uses_torchs_threads_when_they_are_bound(sandbox):
    code = "#include <unistd.h>\nvoid f(int* ids, long begin, long end) { usleep(50000); while (begin < end) ids[begin++] = gettid(); }"
    sandbox.write(
        "ops/manifest.json", manifest(one_impl(code, ["mut ids: i32[n]"], ["ids", "begin", "end"], split="n"))
    )
    program = """
        import torch, oploader
        ids = torch.zeros(1 << 20, dtype=torch.int32)
        oploader.load("ops").op(ids)
        print(len(ids.unique()), torch.get_num_threads())
    """
    assert sandbox.python(program, OMP_PROC_BIND="true", OMP_NUM_THREADS=2).stdout == "2 2\n"


def test_running_out_of_memory_mappings_is_named(sandbox):
    if int(Path("/proc/sys/vm/max_map_count").read_text()) > 1 << 20:
        pytest.skip("needs a vm.max_map_count that can be reached")
    sandbox.copy_scale_add()
    sandbox.cli("warm", "ops")
    error = sandbox.error(f"""
        exec({CALL_SCALE_ADD!r})
        import ctypes
        op, wide, libc = oploader.load("ops").scale_add, array.array("d", [1]), ctypes.CDLL(None)
        libc.mmap.restype, PRIVATE_AND_ANONYMOUS = ctypes.c_long, 0x22
        last, protection = [0, 0], 0
        while (address := libc.mmap(None, 4096, protection := 1 - protection, PRIVATE_AND_ANONYMOUS, -1, 0)) != -1:
            last[protection] = address
        for address in last:
            libc.munmap(ctypes.c_long(address), 4096)
        op(wide, wide, 1.0, wide)
    """)
    assert "memory mappings" in error and "vm.max_map_count" in error and "oploader warm" not in error
