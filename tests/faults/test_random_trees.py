"""Random source trees give what g++ alone makes of them, before and after an edit to any one file.

Each header adds its number to a sum, in order, so the sum tells which files were read. OPLOADER_TEST_TREES sets how many
trees there are.
"""

import json
import os
import random
import re
import subprocess

import numpy as np
import pytest
from helpers import artifacts, let_stamps_settle, manifest, need_compiler, one_impl

import oploader

TREES = int(os.environ.get("OPLOADER_TEST_TREES", "12"))
FOLDERS = ["ops", "ops/src", "ops/src/a", "ops/inc", "ops/inc/a", "lib", "lib/a", "far", "far/a", "system", "system/a"]
NAMES = ["x.h", "y.h", "z.h", "w.txt"]
PREFIXES = ["", "", "", "a/", "../", "l/", "l/../", "a/../", "../inc/", "../../far/", "l/a/"]
SUM = "constexpr long sum() { long total = 0; for (long n : kRead) total = (total * 31 + n) % 1000000007; return total; }\n"


class Tree:
    def __init__(self, folder, seed, backend):
        self.folder, self.rng, self.backend = folder, random.Random(seed), backend
        self.numbers = iter(range(1, 10**6))
        for name in FOLDERS:
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name in self.rng.sample(FOLDERS, 5):
            self.link(f"{name}/l", self.rng.choice(FOLDERS))
        self.paths = [f"{name}/{file}" for name in FOLDERS for file in NAMES]
        self.files = self.rng.sample(self.paths, len(self.paths) // 2)
        for path in self.files:
            self.write(path)
        for path in self.rng.sample(sorted(set(self.paths) - set(self.files)), 3):
            self.link(path, self.rng.choice(self.files))
        self.dirs = self.rng.sample(["inc", {"path": "../lib", "version": "1"}, "../far"], self.rng.randint(1, 3))
        body = "".join(self.include() for _ in range(5))
        kernel = "__global__ " * (backend == "cuda")
        (folder / "ops/src/k.cpp").write_text(
            f"constexpr long kRead[] = {{0,\n{body}}};\n{SUM}{kernel}void f(long* out) {{ constexpr long kSum = sum(); *out = kSum; }}\n"
        )
        keys = {"grid": "1"} if backend == "cuda" else {}
        op = one_impl(None, ["mut out: i64[1]"], ["out"], backend=backend, source="src/k.cpp", **keys)
        (folder / "ops/manifest.json").write_text(json.dumps(manifest(op, include_dirs=self.dirs)))

    def link(self, name, target):
        path = self.folder / name
        path.unlink(missing_ok=True)
        path.symlink_to(os.path.relpath(self.folder / target, path.parent))

    def include(self):
        rng, number = self.rng, next(self.numbers)
        name = rng.choice(PREFIXES) + rng.choice(NAMES)
        operand = rng.choice([f'"{name}"', f'"{name}"', f"<{name}>"])
        text = ""
        if rng.random() < 0.2:
            text, operand = f"#define NAME{number} {operand}\n", f"NAME{number}"
        taken = f"#include {operand}" if rng.random() < 0.85 else f"{number},"
        return f"{text}#if __has_include({operand})\n{taken}\n#endif\n"

    def write(self, path):
        number = next(self.numbers)
        body = f"{number},\n" + "".join(self.include() for _ in range(self.rng.randint(0, 2)))
        guarded = (
            f"#pragma once\n{body}"
            if self.rng.random() < 0.5
            else f"#ifndef H{number}\n#define H{number}\n{body}#endif\n"
        )
        (self.folder / path).unlink(missing_ok=True)
        (self.folder / path).write_text(guarded)

    def edit(self, read):
        """Rewrites, adds or removes a file, or turns a link elsewhere."""
        path = self.rng.choice(read if read and self.rng.random() < 0.5 else self.paths)
        chance = self.rng.random()
        if chance < 0.15:
            self.link(f"{self.rng.choice(FOLDERS)}/l", self.rng.choice(FOLDERS))
        elif chance < 0.35:
            (self.folder / path).unlink(missing_ok=True)
        else:
            self.write(path)

    def by_the_compiler_alone(self):
        """The sum and the files that were read, or None and none."""
        dirs = [f"-Iops/{item['path'] if isinstance(item, dict) else item}" for item in self.dirs]
        system = ["-isystem", self.folder / "system"] * (self.backend == "cpu")
        result = subprocess.run(
            ["g++", "-E", *dirs, *system, "ops/src/k.cpp"], cwd=self.folder, capture_output=True, text=True
        )
        total = 0
        for number in re.findall(r"^ *(\d+),", result.stdout, re.M):
            total = (total * 31 + int(number)) % 1000000007
        read = {
            os.path.relpath(os.path.realpath(self.folder / name), self.folder)
            for name in re.findall(r'^# \d+ "(.*)"', result.stdout, re.M)
        }
        return (total, sorted(read & set(self.paths))) if result.returncode == 0 else (None, [])


def check(tree, edits, answer):
    for step in range(edits + 1):
        expected, read = tree.by_the_compiler_alone()
        try:
            assert expected is None or answer(step) == expected, f"after {step} edits"
        except oploader.CompileError as error:
            # A macro has led from one of the system's folders to a file that is in none.
            if "which the cache's key does not cover" not in str(error):
                raise
        tree.edit(read)


@pytest.mark.parametrize("seed", range(TREES))
def test_with_gcc(tmp_path, monkeypatch, seed):
    tree = Tree(tmp_path / "tree", seed, "cpu")
    monkeypatch.setenv("OPLOADER_CXX", f"g++ -isystem {tree.folder / 'system'}")

    def answer(step):
        out = np.zeros((2, 1), np.int64)
        oploader.load(tree.folder / "ops").op(out[0])
        # The second load is a hit, and leaves memos that the next step must see through.
        let_stamps_settle()
        compiles = oploader.stats()["compiles"]
        oploader.load(tree.folder / "ops").op(out[1])
        assert (out[1, 0], oploader.stats()["compiles"]) == (out[0, 0], compiles)
        return out[0, 0]

    check(tree, 8, answer)


@pytest.mark.parametrize("seed", range(1000, 1000 + TREES // 3))
def test_with_nvrtc(tmp_path, seed):
    need_compiler("cuda:compute_80")
    tree = Tree(tmp_path / "tree", seed, "cuda")

    def answer(step):
        """From the PTX that the cache gives to a new bundle."""
        oploader.warm(tree.folder / "ops", "cuda:compute_80")
        oploader.warm(tree.folder / "ops", "cuda:compute_80", bundle=tmp_path / str(step))
        (artifact,) = artifacts(tmp_path / str(step))
        return int(re.search(rb"mov\.[bu]64\s+%rd\d+, (\d+);", artifact.read_bytes())[1])

    check(tree, 4, answer)
