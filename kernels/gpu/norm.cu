#include "pack.h"
#include "threads.h"

// Packs that each thread keeps in registers between the two passes. A longer row's others are read again.
constexpr int kKept = 4;

// Normalises a row with the threads along x. first(i, count) gives its packs the first time, and `again` has them
// afterwards. A thread whose row is past the end comes with n = 0.
template <bool WIDE, class T, class First>
__device__ void normalize(T* out, First first, const T* again, const T* weight, float eps, long n) {
  constexpr int kSize = Pack<T>::kSize;
  const long start = threadIdx.x * kSize;
  const long step = blockDim.x * kSize;
  float squares = 0;
  const auto add_squares = [&](const Pack<T>& pack) {
#pragma unroll
    for (int k = 0; k < kSize; ++k) squares = fmaf(pack[k], pack[k], squares);
  };
  Pack<T> kept[kKept];
#pragma unroll
  for (int j = 0; j < kKept; ++j) {
    if (const long i = start + j * step; i < n) kept[j] = first(i, n - i);
  }
#pragma unroll
  for (int j = 0; j < kKept; ++j) {
    if (const long i = start + j * step; i < n) {
      add_squares(kept[j]);
      first.keep(i, kept[j], n - i);
    }
  }
  for (long i = start + kKept * step; i < n; i += step) {
    const Pack<T> pack = first(i, n - i);
    add_squares(pack);
    first.keep(i, pack, n - i);
  }

  const float scale = rsqrtf(sum_along_x(squares) / float(n) + eps);
  const auto finish = [&](long i, const Pack<T>& pack) {
    const Pack<T> weights = load<WIDE>(weight + i, n - i);
    store<WIDE>(out + i, make_pack<T>([&](int k) { return pack[k] * scale * weights[k]; }), n - i);
  };
#pragma unroll
  for (int j = 0; j < kKept; ++j) {
    if (const long i = start + j * step; i < n) finish(i, kept[j]);
  }
  for (long i = start + kKept * step; i < n; i += step) finish(i, load<WIDE>(again + i, n - i));
}

template <class T, bool WIDE>
struct Plain {
  const T* x;

  __device__ Pack<T> operator()(long i, long count) const { return load<WIDE>(x + i, count); }
  __device__ void keep(long /*i*/, const Pack<T>& /*pack*/, long /*count*/) const {}
};

// Storing is a step of its own, so that all of a thread's loads are in flight before its first store.
template <class T, bool WIDE>
struct Added {
  const T* x;
  T* residual;

  __device__ Pack<T> operator()(long i, long count) const {
    const Pack<T> a = load<WIDE>(x + i, count);
    const Pack<T> b = load<WIDE>(residual + i, count);
    return make_pack<T>([&](int k) { return a[k] + b[k]; });
  }
  __device__ void keep(long i, const Pack<T>& pack, long count) const { store<WIDE>(residual + i, pack, count); }
};

template <class T, bool WIDE>
__global__ void __launch_bounds__(1024)
    rms_norm(T* out, long out_stride, long out_outer, long out_inner, const T* x, long x_stride, long x_outer,
             long x_inner, const T* weight, float eps, long rows, long n) {
  const long row = long(blockIdx.x) * blockDim.y + threadIdx.y;
  x += row_offset(row, x_stride, x_outer, x_inner);
  out += row_offset(row, out_stride, out_outer, out_inner);
  normalize<WIDE>(out, Plain<T, WIDE>{x}, x, weight, eps, row < rows ? n : 0);
}

template <class T, bool WIDE>
__global__ void __launch_bounds__(1024)
    fused_add_rms_norm(T* x, long x_stride, long x_outer, long x_inner, T* residual, long residual_stride,
                       long residual_outer, long residual_inner, const T* weight, float eps, long rows, long n) {
  const long row = long(blockIdx.x) * blockDim.y + threadIdx.y;
  x += row_offset(row, x_stride, x_outer, x_inner);
  residual += row_offset(row, residual_stride, residual_outer, residual_inner);
  normalize<WIDE>(x, Added<T, WIDE>{x, residual}, residual, weight, eps, row < rows ? n : 0);
}
