"""What a Python programmer expects of any library: logging, repr, completion and pickles."""

import copy
import logging
import pickle
import rlcompleter
import sys

import numpy as np
from helpers import CALL_SCALE_ADD, SCALE_ADD, manifest, one_impl, wrapper

import oploader


def test_messages_reach_logging(caplog, capfd):
    with caplog.at_level(logging.DEBUG, "oploader"):
        oploader.load(manifest(one_impl("void f() {} // 100%s logged", [], []))).op()
    assert [(record.name, record.levelname, record.message.split()[0]) for record in caplog.records][-2:] == [
        ("oploader", "INFO", "compiling"),
        ("oploader", "DEBUG", "loaded"),
    ]
    assert capfd.readouterr().err == ""


def test_a_slow_compile_says_so_once_and_while_it_runs(sandbox):
    sandbox.copy_scale_add()
    slow = wrapper(
        sandbox,
        f'case "$*" in *" -c "*) until [ -e "{sandbox / "told"}" ]; do sleep 0.1; done; sleep 0.5;; esac; exec c++ "$@"',
    )
    handler = "import logging; logging.basicConfig(handlers=[logging.FileHandler('told', delay=True)])"
    assert sandbox.python(handler + CALL_SCALE_ADD, OPLOADER_CXX=slow).stderr == ""
    (line,) = (sandbox / "told").read_text().splitlines()
    assert line.startswith("WARNING:oploader:still compiling scale_add<f32")


def test_warnings_go_to_stderr_where_logging_is_not_set_up(sandbox):
    sandbox.copy_scale_add()
    for first, level, count in (("", None, 1), ("import logging", None, 1), ("", "warning", 1), ("", "off", 0)):
        printed = sandbox.python(
            first + CALL_SCALE_ADD, OPLOADER_CACHE_DIR="/dev/null/cache", OPLOADER_LOG=level
        ).stderr
        assert printed.count("oploader warning: compiled code cannot be cached") == count


def test_repr_and_completion():
    ops = oploader.load(SCALE_ADD)
    assert repr(ops) == "<oploader op set demo: scale_add>"
    assert repr(ops.scale_add).startswith("<op demo.scale_add(x: T[")
    completer = rlcompleter.Completer({"ops": oploader.load("llm")})
    assert completer.attr_matches("ops.rms") == ["ops.rms_norm("]
    assert completer.attr_matches("ops.rms_norm.su")[0].startswith("ops.rms_norm.supports")


def test_copies_and_pickles_work_after_the_original_is_gone():
    x = np.ones(2, "f4")
    op = oploader.load(SCALE_ADD).scale_add
    for clone in (copy.copy(op), copy.deepcopy(op), pickle.loads(pickle.dumps(op)), op.__call__):
        assert clone(x, x).tolist() == [2, 2]


def test_op_sets_and_ops_reach_spawned_workers_in_another_folder(sandbox):
    sandbox.copy_scale_add()
    program = """
        import array, json, multiprocessing, os, oploader

        def work(op):
            x = array.array("f", [1])
            return getattr(op, "scale_add", op)(x, x, 2.0, x)[0]

        if __name__ == "__main__":
            by_path, by_name = oploader.load("ops"), oploader.load("llm")
            os.chdir("ops")
            from_dict = oploader.load(json.load(open("manifest.json")))
            os.chdir("/")
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.map(work, [by_path, by_path.scale_add, from_dict, from_dict.scale_add]) == [3] * 4
                assert pool.apply(repr, [by_name]) == repr(by_name)
    """
    sandbox.run([sys.executable, sandbox.write("main.py", program)])
