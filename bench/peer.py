"""examples/scale_add through tvm-ffi, with the checks that oploader makes."""

SOURCE = r"""
#include "%s"

static bool apart(tvm::ffi::TensorView a, tvm::ffi::TensorView b, int64_t bytes) {
  const auto *p = static_cast<char*>(a.data_ptr()), *q = static_cast<char*>(b.data_ptr());
  return p == q || p + bytes <= q || q + bytes <= p;
}

void call(tvm::ffi::TensorView x, tvm::ffi::TensorView y, double a, tvm::ffi::TensorView out) {
  const DLDataType dtype = x.dtype();
  TVM_FFI_ICHECK(dtype.code == kDLFloat && dtype.bits >= 32 && y.dtype() == dtype && out.dtype() == dtype);
  TVM_FFI_ICHECK(x.device().device_type == kDLCPU && y.device().device_type == kDLCPU && out.device().device_type == kDLCPU);
  TVM_FFI_ICHECK(x.ndim() == 2 && y.ndim() == 2 && out.ndim() == 2);
  for (int k = 0; k < 2; ++k) TVM_FFI_ICHECK(y.size(k) == x.size(k) && out.size(k) == x.size(k));
  TVM_FFI_ICHECK(x.stride(1) == 1 && y.IsContiguous() && out.IsContiguous());
  const int64_t rows = x.size(0), n = x.size(1), bytes = rows * n * dtype.bits / 8;
  TVM_FFI_ICHECK(apart(out, x, bytes) && apart(out, y, bytes));
  if (dtype.bits == 32) {
    scale_add((float*)out.data_ptr(), (float*)x.data_ptr(), x.stride(0), (float*)y.data_ptr(), a, n, 0, rows);
  } else {
    scale_add((double*)out.data_ptr(), (double*)x.data_ptr(), x.stride(0), (double*)y.data_ptr(), a, n, 0, rows);
  }
}
"""


def load(folder):
    import tvm_ffi.cpp

    return tvm_ffi.cpp.load_inline("peer", cpp_sources=SOURCE % f"{folder}/scale_add.cpp", functions="call").call
