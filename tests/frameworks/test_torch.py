"""What torch's tensors can be that their DLPack description does not show."""

import numpy as np
import pytest
import torch
from helpers import SCALE_ADD, make_op

import oploader


@pytest.fixture(scope="module")
def scale_add():
    return oploader.load(SCALE_ADD).scale_add


def without_storage():
    tensor = torch.ones(4)
    tensor.untyped_storage().resize_(0)
    return tensor


def fake():
    with torch._subclasses.FakeTensorMode():
        return torch.ones(4)


REFUSED = {
    "meta tensor": lambda: torch.ones(4, device="meta"),
    "is sparse": lambda: torch.ones(4).to_sparse(),
    "lazily negated": lambda: torch.ones(4, dtype=torch.cfloat).conj().imag,
    "resolve_neg": lambda: torch._neg_view(torch.ones(4)),
    "no memory": without_storage,
    "is a subclass": fake,
    "requires grad": lambda: torch.ones(4, requires_grad=True),
    "is complex64": lambda: torch.ones(4, dtype=torch.cfloat),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused_tensors(scale_add, message):
    plain = torch.ones(4)
    for _ in range(2):  # The second call knows these tensors' kind.
        scale_add(plain, plain)
        with pytest.raises(oploader.ArgumentError, match=f"y .*{message}"):
            scale_add(plain, REFUSED[message]())


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_parameters_work_without_grad_mode(scale_add, mode):
    weight = torch.nn.Parameter(torch.ones(4))
    with mode():
        out = scale_add(weight, torch.ones(4))
    assert type(out) is torch.Tensor
    assert out.tolist() == [2] * 4


def test_autograd_notices_a_write(scale_add):
    weight, x, y = torch.ones(4, requires_grad=True), torch.ones(4), torch.ones(4)
    loss = (weight * x).sum()
    scale_add(x, y)
    assert (x._version, y._version) == (0, 0)
    scale_add(x[:2], y[:2], out=x[:2])
    assert (x._version, y._version) == (1, 0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_two_frameworks_in_one_call(scale_add):
    with pytest.raises(oploader.ArgumentError, match="y is from numpy, but x is from torch"):
        scale_add(torch.ones(4), np.ones(4, np.float32))


def test_torch_without_the_exchange_table_or_the_shortcuts(sandbox):
    sandbox.copy_scale_add()
    sandbox.python("""
        import pytest, torch, oploader
        torch.Tensor.__dlpack_c_exchange_api__ = None
        del torch._C.DispatchKeySet.raw_repr
        op, x = oploader.load("ops").scale_add, torch.ones(2, 6)[:, :3]
        y = op(x, torch.ones(2, 3), 2)
        assert op(x, y, out=y).tolist() == [[4] * 3] * 2 and y._version == 1
        with pytest.raises(oploader.ArgumentError, match="requires grad"):
            op(x, y.requires_grad_())
    """)


def test_any_type_with_dlpack(scale_add):
    class Wrapped:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

        __dlpack__ = None

    x = np.ones(3, np.float32)
    assert scale_add(Wrapped(x), Wrapped(x)).tolist() == [2] * 3
    x.flags.writeable = False
    with pytest.raises(oploader.ArgumentError, match="out is read-only"):
        scale_add(Wrapped(x), Wrapped(x), out=Wrapped(x))


def test_every_dtype_goes_in_and_comes_out():
    names = [
        "float16",
        "bfloat16",
        "float32",
        "float64",
        "float8_e4m3fn",
        "float8_e4m3fnuz",
        "float8_e5m2",
        "float8_e5m2fnuz",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "bool",
    ]
    for name in names:
        out = make_op("void f() {}", [f"x: {name}[n]"], [], [f"out: {name}[2, n]"])(
            torch.empty(3, dtype=getattr(torch, name))
        )
        assert (out.dtype, out.shape, out.is_contiguous()) == (getattr(torch, name), (2, 3), True)


def test_outputs_are_what_new_empty_would_give(scale_add):
    class Subclass(torch.Tensor):
        pass

    x = torch.ones(2, 3)
    assert type(scale_add(x.as_subclass(Subclass), x)) is Subclass
    with torch.inference_mode():
        assert scale_add(x, x).is_inference()
    out = scale_add(x, x)
    assert not out.is_inference() and out._use_count() == 1 and out.resize_(100).numel() == 100
    with pytest.raises(RuntimeError, match="can't allocate memory"):
        make_op("void f() {}", ["x: f32[r, n]"], [], ["out: f32[n << 48]"])(x)
