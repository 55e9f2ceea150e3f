// Where a thread's work lies, and combining values among threads. Right at warp sizes 32 and 64.
#pragma once

#include "../common/formulas.h"

constexpr int kWarp = OPL_WARP_SIZE;

__device__ inline float power_of_two(float x) { return exp2f(x); }
__device__ inline float divide(float a, float b) { return __fdividef(a, b); }
// So that NaN loses every comparison, and -0 is 0.
__device__ inline float orderly(float x) { return x == x ? x + 0.0F : -kInfinity; }

// Takes a flat thread index apart, innermost first.
struct ThreadIndex {
  long rest = long(blockIdx.x) * blockDim.x + threadIdx.x;

  __device__ long take(long count) {
    const long index = rest % count;
    rest /= count;
    return index;
  }
};

// For a tensor whose leading dimensions take up to two strides, such as q[tokens, heads] cut from qkv.
__device__ inline long row_offset(long row, long stride, long outer_stride, long inner_rows) {
  return row < inner_rows ? row * stride : row / inner_rows * outer_stride + row % inner_rows * stride;
}

// The whole warp must call this and the functions below it.
template <class Value>
__device__ Value from_partner(Value value, int distance) {
#ifdef __HIP__
  return __shfl_xor(value, distance);
#else
  return __shfl_xor_sync(0xFFFFFFFF, value, distance);
#endif
}

struct Plus {
  template <class Value>
  __device__ Value operator()(Value a, Value b) const {
    return a + b;
  }
};

struct Larger {
  template <class Value>
  __device__ Value operator()(Value a, Value b) const {
    return a > b ? a : b;
  }
};

// Over each `lanes` neighbouring threads: a power of two, or at least the warp.
template <class Value, class Combine>
__device__ Value across_lanes(Value value, Combine combine, unsigned lanes = kWarp) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    if (unsigned(distance) < lanes) value = combine(value, from_partner(value, distance));
  }
  return value;
}

// Over the blockDim.x threads that share a threadIdx.y: a power of two, or a multiple of the warp size. The whole
// block must call it, and pass a barrier before it calls it again.
template <class Value, class Combine>
__device__ Value along_x(Value value, Combine combine) {
  __shared__ Value of_warps[1024 / kWarp];
  value = across_lanes(value, combine, blockDim.x);
  const unsigned warps = blockDim.x / kWarp;
  if (warps <= 1) return value;
  Value* own = of_warps + threadIdx.y * warps;
  if (threadIdx.x % kWarp == 0) own[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = own[0];
  for (unsigned warp = 1; warp < warps; ++warp) value = combine(value, own[warp]);
  return value;
}
