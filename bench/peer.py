"""examples/scale_add through the peers, with the checks that oploader makes."""

from measure import SCALE_ADD

KERNEL = f'#include "{SCALE_ADD}/scale_add.cpp"\n'
CHECKS = r"""
static bool apart(const void* a, const void* b, int64_t bytes) {
  const auto *p = static_cast<const char*>(a), *q = static_cast<const char*>(b);
  return p == q || p + bytes <= q || q + bytes <= p;
}

template <class Tensor>
static bool launch(const Tensor& x, const Tensor& y, double a, const Tensor& out, int64_t size) {
  const int64_t rows = x.size(0), n = x.size(1);
  for (int k = 0; k < 2; ++k) if (y.size(k) != x.size(k) || out.size(k) != x.size(k)) return false;
  if (x.stride(1) != 1 || !apart(out.data_ptr(), x.data_ptr(), rows * n * size) || !apart(out.data_ptr(), y.data_ptr(), rows * n * size)) return false;
  if (size == 4) scale_add((float*)out.data_ptr(), (float*)x.data_ptr(), x.stride(0), (float*)y.data_ptr(), a, n, 0, rows);
  if (size == 8) scale_add((double*)out.data_ptr(), (double*)x.data_ptr(), x.stride(0), (double*)y.data_ptr(), a, n, 0, rows);
  return true;
}
"""
TVM_FFI = r"""
using View = tvm::ffi::TensorView;

void call(View x, View y, double a, View out) {
  const DLDataType dtype = x.dtype();
  TVM_FFI_ICHECK(dtype.code == kDLFloat && dtype.bits >= 32 && y.dtype() == dtype && out.dtype() == dtype);
  TVM_FFI_ICHECK(x.device().device_type == kDLCPU && y.device().device_type == kDLCPU && out.device().device_type == kDLCPU);
  TVM_FFI_ICHECK(x.ndim() == 2 && y.ndim() == 2 && out.ndim() == 2 && y.IsContiguous() && out.IsContiguous());
  TVM_FFI_ICHECK(launch(x, y, a, out, dtype.bits / 8));
}
"""
TEN_ARGUMENTS = r"""
void ten(View a, View b, View c, View d, View e, View f, int64_t i, int64_t j, double p, double q) {
  for (const View& t : {a, b, c, d, e, f}) {
    TVM_FFI_ICHECK(t.dtype().code == kDLFloat && t.dtype().bits == 32 && t.device().device_type == kDLCPU);
    TVM_FFI_ICHECK(t.ndim() == 2 && t.size(0) == a.size(0) && t.size(1) == a.size(1) && t.IsContiguous());
  }
}
"""
TORCH = r"""
void call(const at::Tensor& x, const at::Tensor& y, double a, const at::Tensor& out) {
  TORCH_CHECK(x.is_floating_point() && x.itemsize() >= 4 && y.dtype() == x.dtype() && out.dtype() == x.dtype());
  TORCH_CHECK(x.is_cpu() && y.is_cpu() && out.is_cpu());
  TORCH_CHECK(x.dim() == 2 && y.dim() == 2 && out.dim() == 2 && y.is_contiguous() && out.is_contiguous());
  TORCH_CHECK(launch(x, y, a, out, x.itemsize()));
}

TORCH_LIBRARY(peer, library) { library.def("call(Tensor x, Tensor y, float a, Tensor(a!) out) -> ()", call); }
"""


def tvm_ffi(more=False):
    import tvm_ffi.cpp

    sources, functions = KERNEL + CHECKS + TVM_FFI + more * TEN_ARGUMENTS, ["call", "ten"][: 1 + more]
    return tvm_ffi.cpp.load_inline("peer", cpp_sources=sources, functions=functions)


def load_inline():
    """It also defines torch.ops.peer.call."""
    import torch.utils.cpp_extension

    return torch.utils.cpp_extension.load_inline(
        "peer", KERNEL + CHECKS + TORCH, functions="call", extra_cflags=["-O3"]
    )
