"""For seeded random ops and calls: the call, its fake, `supports`, and `prepare` followed by `freeze` all agree."""

import random

import pytest
import torch
from helpers import manifest
from torch._subclasses import FakeTensorMode

import oploader
import oploader.torch

DTYPES = {"f32": torch.float32, "f64": torch.float64}
# Each is also Python. The first can give a size, and the others only follow from sizes.
GIVING = ["{a}", "{a}", "2*{a}", "{a} + 3", "{a} + {b}", "k*{a} + 1", "{a}*{b}"]
FOLLOWING = ["ceil_div({a}, 2)", "{a} / 2", "max({a}, {b})", "{a} % 3", "next_pow2({a})", "twice", "sizeof(T)", "k"]
FUNCTIONS = {"ceil_div": lambda a, b: -(-a // b), "next_pow2": lambda a: 1 << max(a - 1, 0).bit_length()}
KERNEL = "template <int V> void f(long* mark) { *mark = V; }"


def random_op(rng):
    def dimensions():
        forms = rng.choices([*GIVING, *GIVING, *FOLLOWING], k=rng.randint(1, 2))
        return [form.format(**dict(zip("ab", rng.sample("nmp", 2), strict=True))) for form in forms]

    tensors = {
        name: {
            "type": rng.choice("TU"),
            "dimensions": dimensions(),
            "starred": rng.random() < 0.25,
            "optional": name in "cd" and rng.random() < 0.6,
        }
        for name in ("a", "b", "c", "d", "y", "z")
    }
    tensors["a"]["type"], tensors["b"]["optional"] = "T", False

    def declared(name):
        tensor = tensors[name]
        return f"{name}: {tensor['type']}[{', '.join(['*rows'] * tensor['starred'] + tensor['dimensions'])}]{'?' * tensor['optional']}"

    conditions = ["n > 2", "aligned(y, 256)", "has(c)", "T == f64", "k == 2"]
    impls = [
        {
            "backend": "cpu",
            "code": KERNEL,
            "entry": "f<V>",
            "params": ["mark"],
            "constants": {"V": f"{rng.choice(conditions)} ? {2 * i} : {2 * i + 1}"},
        }
        | ({"when": rng.choice(conditions)} if i == 0 or rng.random() < 0.3 else {})
        for i in range(2)
    ]
    op = {
        "types": {"T": list(DTYPES), "U": list(DTYPES)},
        "args": [*map(declared, "abcd"), "k: i32 = 1", *["dtype: type U = f64"] * (rng.random() < 0.3)],
        "outputs": [declared("y"), declared("z"), "mark: i64[1]"],
        "let": {"twice": "2*n"},
        "impls": impls,
    }
    return op, tensors


def random_call(rng, tensors):
    """The arguments, and whether they were made to fit."""
    values = {name: rng.randint(0, 5) for name in "nmp"} | {"k": rng.randint(1, 2)}
    types = {name: rng.choice(list(DTYPES.values())) for name in "TU"}
    values |= FUNCTIONS | {"twice": 2 * values["n"], "T": types["T"], "sizeof": lambda dtype: dtype.itemsize}
    leading, spoilt = [rng.randint(1, 2) for _ in range(rng.randint(0, 2))], rng.choice([None, None, None, "a", "b"])
    arguments = []
    for name in "abcd":
        tensor = tensors[name]
        shape = leading * tensor["starred"] + [
            eval(size.replace("/", "//"), dict(values)) for size in tensor["dimensions"]
        ]
        shape[-1] += name == spoilt
        arguments.append(
            None if tensor["optional"] and rng.random() < 0.5 else torch.zeros(shape, dtype=types[tensor["type"]])
        )
    return [*arguments, values["k"]]


def outcome(function, arguments):
    try:
        return [(list(tensor.shape), tensor.dtype) for tensor in function(*arguments)]
    except oploader.ArgumentError as error:
        return str(error)


def load_a_sound_one(rng):
    while True:
        declaration, tensors = random_op(rng)
        ops = oploader.load(manifest(declaration))
        try:
            return ops, ops.op, tensors
        except oploader.ManifestError as error:
            assert any(
                cause in str(error) for cause in ("no dimension determines", "unknown name", "no argument uses")
            ), declaration


@pytest.mark.parametrize("seed", range(4))
def test_every_way_of_asking_agrees(seed):
    rng, served, refused = random.Random(seed), 0, 0
    for number in range(40):
        ops, op, tensors = load_a_sound_one(rng)
        registered = oploader.torch.register(ops, f"random_{seed}_{number}").op.default
        for _ in range(12):
            arguments = random_call(rng, tensors)
            support = op.supports(*arguments)
            prepared = outcome(lambda *given, op=op: op.prepare(*given) or [], arguments)
            assert (prepared == []) == bool(support) == ("would fail" not in op.explain(*arguments))
            oploader.freeze()
            try:
                real = outcome(op, arguments)
                # Only where the outputs come to lie can make a call work that was not promised.
                assert isinstance(real, list) == bool(support) or "aligned(y" in str(support), (real, op.__doc__)
                assert (
                    isinstance(real, list) or "aligned(y" in real + support.reason or real == support.reason == prepared
                )
            except oploader.NotAvailableError:
                assert "aligned(y" in support.reason
                continue
            finally:
                oploader.configure(jit=None)
            if support:
                with FakeTensorMode() as mode:
                    fakes = [
                        mode.from_tensor(value) if isinstance(value, torch.Tensor) else value for value in arguments
                    ]
                    assert outcome(registered, fakes) == real, op.__doc__
                assert outcome(registered, arguments) == real
            served, refused = served + bool(support), refused + (not support)
    assert served > 60 and refused > 60
