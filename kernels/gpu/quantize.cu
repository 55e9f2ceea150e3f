#include "two_passes.h"

// The threads along x take one group. Each row has `groups` of them.
template <class T, class Q, bool WIDE>
__global__ void __launch_bounds__(1024) quantize(Q* q, float* scales, const T* x, long x_stride, long x_outer,
                                                 long x_inner, long groups, long group, long all_groups) {
  const long own = long(blockIdx.x) * blockDim.y + threadIdx.y;
  x += row_offset(own / groups, x_stride, x_outer, x_inner) + own % groups * group;
  TwoPasses<T, WIDE, 4> row(own < all_groups ? group : 0);
  const auto read = [&](Piece<WIDE> piece) { return piece.load(x); };
  // As integers, NaN is the largest.
  unsigned largest = 0;
  row.first(read, [&](Piece<WIDE>, const Pack<T>& pack) {
#pragma unroll
    for (int k = 0; k < kPackSize<T>; ++k) largest = Larger()(largest, __float_as_uint(pack[k]) & 0x7FFFFFFF);
  });
  const float scale = quantization_scale<Q>(__uint_as_float(along_x(largest, Larger())));
  if (own < all_groups && threadIdx.x == 0) scales[own] = scale;
  row.second(read, [&](Piece<WIDE> piece, const Pack<T>& pack) {
    piece.store(q + own * group, make_pack<Q, kPackSize<T>>([&](int k) {
                  const float value = pack[k] / scale;
                  if constexpr (kIsInteger<Q>) {
                    return value == value ? __float2int_rn(fminf(fmaxf(value, -127), 127)) : 0;
                  } else {
                    return value;
                  }
                }));
  });
}
