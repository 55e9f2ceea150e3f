"""Each op's tests run on the CPU, on a GPU, and on the GPU's source through the CPU shim."""

from dataclasses import dataclass

import pytest
import shim
import torch

import oploader

TOLERANCES = {torch.float32: 4e-6, torch.float16: 1e-3, torch.bfloat16: 8e-3}


@dataclass
class Backend:
    name: str
    ops: oploader.OpSet
    dtype: torch.dtype

    @property
    def device(self):
        return "cuda" if self.name == "cuda" else "cpu"

    def random(self, *shape, scale=2.0):
        return (torch.randn(shape) * scale).to(self.device, self.dtype)

    def tensor(self, values, dtype=torch.float32):
        return torch.tensor(values, dtype=dtype, device=self.device)

    def check(self, got, expected):
        assert got.dtype == self.dtype
        tolerance = TOLERANCES[self.dtype]
        torch.testing.assert_close(got.double(), expected, rtol=tolerance, atol=tolerance, equal_nan=True)


@pytest.fixture(params=TOLERANCES, ids=["f32", "f16", "bf16"])
def dtype(request):
    return request.param


@pytest.fixture(params=["cpu", "shim32", "shim64", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request, dtype):
    torch.manual_seed(0)
    name = request.param
    return Backend(name, shim.load(int(name[4:])) if name.startswith("shim") else oploader.load("llm"), dtype)
