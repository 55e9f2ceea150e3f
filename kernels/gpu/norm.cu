#include "two_passes.h"

// `read` gives the row's packs the first time and `keep` sees each; after that they are at `again`.
template <bool WIDE, class T, class Read, class Keep>
__device__ void normalize(T* out, Read read, Keep keep, const T* again, const T* weight, float eps, long n) {
  TwoPasses<T, WIDE, KEPT> row(n);
  float squares = 0;
  row.first(read, [&](Piece<WIDE> piece, const Pack<T>& pack) {
    keep(piece, pack);
#pragma unroll
    for (int k = 0; k < kPackSize<T>; ++k) squares = fmaf(pack[k], pack[k], squares);
  });
  const float scale = rsqrtf(along_x(squares, Plus()) / float(n) + eps);
  row.second([&](Piece<WIDE> piece) { return piece.load(again); },
             [&](Piece<WIDE> piece, const Pack<T>& pack) {
               const Pack<T> weights = piece.load(weight);
               piece.store(out, make_pack<T>([&](int k) { return pack[k] * scale * weights[k]; }));
             });
}

template <class T, bool WIDE>
__global__ void __launch_bounds__(1024)
    rms_norm(T* out, long out_stride, long out_outer, long out_inner, const T* x, long x_stride, long x_outer,
             long x_inner, const T* weight, float eps, long rows, long n) {
  const long row = long(blockIdx.x) * blockDim.y + threadIdx.y;
  x += row_offset(row, x_stride, x_outer, x_inner);
  out += row_offset(row, out_stride, out_outer, out_inner);
  const auto read = [&](Piece<WIDE> piece) { return piece.load(x); };
  normalize<WIDE>(
      out, read, [](Piece<WIDE>, const Pack<T>&) {}, x, weight, eps, row < rows ? n : 0);
}

template <class T, bool WIDE>
__global__ void __launch_bounds__(1024)
    fused_add_rms_norm(T* x, long x_stride, long x_outer, long x_inner, T* residual, long residual_stride,
                       long residual_outer, long residual_inner, const T* weight, float eps, long rows, long n) {
  const long row = long(blockIdx.x) * blockDim.y + threadIdx.y;
  x += row_offset(row, x_stride, x_outer, x_inner);
  residual += row_offset(row, residual_stride, residual_outer, residual_inner);
  const auto read = [&](Piece<WIDE> piece) {
    const Pack<T> a = piece.load(x);
    const Pack<T> b = piece.load(residual);
    return make_pack<T>([&](int k) { return a[k] + b[k]; });
  };
  const auto keep = [&](Piece<WIDE> piece, const Pack<T>& sum) { piece.store(residual, sum); };
  normalize<WIDE>(x, read, keep, residual, weight, eps, row < rows ? n : 0);
}
