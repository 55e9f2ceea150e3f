"""Locked-down, small and unusual machines."""

import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import BUILD, PACKAGE, artifacts, lacking, manifest, need_compiler, one_impl, wrapper


def compiles(stderr):
    return stderr.count("info: compiling")


@pytest.mark.parametrize(("options", "warnings"), [("size=4k", 1), ("size=16k", 1), ("ro", 1), ("noexec", 0)])
def test_full_read_only_and_noexec_disks(sandbox, caller, with_mounts, options, warnings):
    sandbox.cache.mkdir()
    mounts = with_mounts(
        f"mount -t tmpfs -o {options} none cache; mount -t tmpfs -o {options} none tmp; head -c 4000 /dev/zero 2>&- >cache/other || :"
    )
    assert caller.check(*mounts).count("\n") == warnings


def test_a_warm_cache_that_is_read_only(caller, with_mounts):
    caller.check()
    assert caller.check(*with_mounts("mount --bind -o ro cache cache"), OPLOADER_LOG="info") == ""


def test_a_nameless_user_with_roots_cache_and_no_home(sandbox, caller):
    if os.geteuid() != 0:
        pytest.skip("needs root, to become another user")
    with tempfile.TemporaryDirectory() as shared:
        os.chmod(shared, 0o755)
        shutil.copytree(sandbox / "ops", f"{shared}/ops")
        shutil.copytree(BUILD / "package/oploader/lib", f"{shared}/lib")
        command = [shutil.copy(caller.program, shared), f"{shared}/ops"]
        variables = {
            "LD_LIBRARY_PATH": f"{shared}/lib",
            "OPLOADER_CACHE_DIR": f"{shared}/cache",
            "OPLOADER_LOG": "info",
            "HOME": None,
            "PATH": "/usr/bin:/bin",
        }
        sandbox.run([*command, 7], **variables)
        as_nobody = [shutil.which("setpriv"), "--reuid=54321", "--regid=54321", "--clear-groups", *command]
        hit, miss = (sandbox.run([*as_nobody, k], **variables) for k in (7, 8))
    assert (hit.stdout, hit.stderr) == ("7000001\n", "")
    assert (miss.stdout, miss.stderr.count("warning")) == ("8000001\n", 1)


@pytest.mark.parametrize(
    ("limits", "threads", "jobs"),
    [
        ("echo max 100000 > cpu.max", 2, 2),
        ("echo 150000 100000 > cpu.max", 1, 1),
        ("echo 1073741824 > memory.max", 2, 1),
    ],
)
def test_threads_and_jobs_follow_the_cgroup(sandbox, with_mounts, limits, threads, jobs):
    """The limits are files in a private mount, where the kernel's would be."""
    if len(os.sched_getaffinity(0)) < 2 or "0::" not in Path("/proc/self/cgroup").read_text():
        pytest.skip("needs two CPUs and cgroup v2")
    sandbox.copy_scale_add()
    program = f"""
import array, os, oploader
os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[:2]})
x = array.array("f", [1]) * (1 << 20)
oploader.warm("ops")
view = memoryview(x).cast("B").cast("f", (64, 1 << 14))
oploader.load("ops").scale_add(view, view, 1, view)
print(len(os.listdir("/proc/self/task")))
"""
    compiler = wrapper(
        sandbox,
        f'mkdir {sandbox / "busy"} || touch {sandbox / "together"}; sleep 0.5; rmdir {sandbox / "busy"}; exec c++ "$@"',
    )
    mounts = with_mounts(f"mount -t tmpfs none /sys/fs/cgroup; (cd /sys/fs/cgroup; {limits})")
    assert int(sandbox.run([*mounts, sys.executable, "-c", program], OPLOADER_CXX=compiler).stdout) == threads
    assert (sandbox / "together").exists() == (jobs == 2)


@pytest.mark.parametrize(("cpu", "level"), [("qemu64", "x86-64"), ("Nehalem", "x86-64-v2"), ("Haswell", "x86-64-v3")])
def test_an_older_cpu_picks_its_own_code(sandbox, cpu, level):
    if platform.machine() != "x86_64":
        pytest.skip("needs an x86-64 machine")
    command = [shutil.which("qemu-x86_64") or lacking("qemu-user"), "-cpu", cpu, BUILD / "tests/caller", "ops", 0]
    code = (
        "void f(long* out) {\n*out = 1;\n"
        + "".join(f"#ifdef __{name}__\n++*out;\n#endif\n" for name in ("SSE4_2", "AVX2", "AVX512F"))
        + "}"
    )
    sandbox.write("ops/manifest.json", manifest(one_impl(code, ["mut out: i64[1]", "k: i32"], ["out"])))
    sandbox.cli("warm", "ops", "--target=cpu:x86-64-v4")
    assert f"has only cpu:x86-64-v4, not code for {level}" in sandbox.run(command, status=1, OPLOADER_JIT="off").stderr
    levels = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"]
    sandbox.cli("warm", "ops", "--bundle", "ops/bundle", *(f"--target=cpu:{name}" for name in levels))
    assert int(sandbox.run(command, OPLOADER_JIT="off").stdout) == levels.index(level) + 1


def test_code_that_needs_a_newer_libc_gives_way(sandbox):
    sandbox.copy_scale_add()
    sandbox.write("future.c", "void future(void) {}")
    sandbox.write("future.map", "GLIBC_9.9 { future; };")
    sandbox.run(["cc", "-shared", "future.c", "-o", "future.so", "-Wl,-soname,libm.so.6,--version-script=future.map"])
    sandbox.write("uses.cpp", 'extern "C" void future(); void (*kept)() __attribute__((used)) = future;')
    linking = f"-fPIC {sandbox / 'uses.cpp'} {sandbox / 'future.so'}"
    sandbox.cli(
        "warm",
        "ops",
        "--bundle",
        "ops/bundle",
        OPLOADER_CXX=wrapper(sandbox, f'[ "$1" = opl-main.o ] && exec c++ "$@" {linking}; exec c++ "$@"'),
    )
    assert "GLIBC_9.9' not found" in sandbox.error(OPLOADER_JIT="off")
    assert sandbox.origin() == "compiled"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('echo "unrecognized option -std=c++17"; exit 1', "unrecognized option"),
        ('[ "$1" = opl-main.o ] && exec c++ "$@" -Wl,--no-such-linker; exec c++ "$@"', "-shared -o opl-main.so"),
        ("exit 0", "opl-main.d"),
    ],
)
def test_a_compiler_that_is_old_or_incomplete(sandbox, script, message):
    sandbox.copy_scale_add()
    assert message in sandbox.error(OPLOADER_CXX=wrapper(sandbox, script))


def test_ccache_in_front_of_the_compiler(sandbox, caller):
    shutil.which("ccache") or lacking("ccache")
    for count in (1, 0):
        assert compiles(caller.check(CXX="ccache g++", HOME=sandbox.folder, OPLOADER_LOG="info")) == count
    caller.edit(2)
    assert sandbox.run([caller.program, "ops", 7], CXX="ccache g++", HOME=sandbox.folder).stdout == "7000002\n"


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_environment_does_not_reach_the_compiler(sandbox, caller, compiler):
    caller.check(OPLOADER_CXX=compiler, OPLOADER_CACHE_DIR="plain")
    caller.check(
        OPLOADER_CXX=compiler,
        CCC_OVERRIDE_OPTIONS="+-O0",
        LD_RUN_PATH="/elsewhere",
        GCC_EXEC_PREFIX="/none/",
        COMPILER_PATH="/none",
    )
    assert artifacts(sandbox.cache)[0].read_bytes() == artifacts(sandbox / "plain")[0].read_bytes()


def test_of_two_toolkits_the_one_that_the_driver_can_load_is_chosen(sandbox):
    need_compiler("cuda:sm_80")
    for folder, major in (("new/lib64", 13), ("old", 12)):
        sandbox.write(f"{folder}/libnvrtc.so.{major}", "")
    variables = {
        "CUDA_HOME": sandbox / "new",
        "LD_LIBRARY_PATH": f"{sandbox / 'old'}:{BUILD / 'tests/doubles/cuda'}",
        "PATH": "",
    }
    for version, chosen in ((13000, "new/lib64/libnvrtc.so.13"), (12040, "old/libnvrtc.so.12")):
        (cuda,) = [
            p for p in sandbox.report("inspect", DOUBLE_VERSION=version, **variables)["plugins"] if p["name"] == "cuda"
        ]
        assert cuda["toolchains"][0]["path"] == str(sandbox / chosen)


TOO_MUCH = {
    "larger than the limit of 16 MiB": lambda: "x" * (17 << 20),
    "nested deeper": lambda: "[" * (15 << 20),
    "limit of 64 args": lambda: manifest(one_impl("x", [f"a{i}: i32" for i in range(500000)], [])),
    "limit of 16 dimensions": lambda: manifest(one_impl("x", [f"x: f32[{'1, ' * 10**6}1]"], [])),
    "limit of 256 choices": lambda: manifest(one_impl("x", [f"x: {{{','.join(f'a{i}' for i in range(10**6))}}}"], [])),
    "limit of 512 names": lambda: manifest(one_impl("x", [], [], op={"let": {f"a{i}": "1" for i in range(500000)}})),
    "limit of 256 impls and steps": lambda: manifest(one_impl("x" * 10**5, [], [], steps=[{}] * 10**6)),
    "limit of 65536 variants": lambda: manifest(
        one_impl("x", ["k: i32"], [], constants={"K": "k"}, prebuild={"K": "1..16000000"})
    ),
}


@pytest.mark.parametrize("message", TOO_MUCH)
def test_past_a_limit_the_refusal_needs_little_time_or_memory(sandbox, message):
    sandbox.write("ops/manifest.json", TOO_MUCH[message]())
    limits = ["prlimit", f"--as={512 << 20}", "--cpu=20"]
    assert message in sandbox.run([*limits, PACKAGE / "bin/oploader", "warm", "ops"], status=2).stderr
