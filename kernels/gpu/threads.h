// Where a thread's work lies, and sums among threads. Right at warp sizes 32 and 64.
#pragma once

__device__ inline long thread_index() { return long(blockIdx.x) * blockDim.x + threadIdx.x; }

// For a tensor whose leading dimensions take up to two strides, such as q[tokens, heads] cut from qkv.
__device__ inline long row_offset(long row, long stride, long outer_stride, long inner_rows) {
  return row < inner_rows ? row * stride : row / inner_rows * outer_stride + row % inner_rows * stride;
}

__device__ inline float from_partner(float value, int distance) {
#ifdef __HIP__
  return __shfl_xor(value, distance);
#else
  return __shfl_xor_sync(0xFFFFFFFF, value, distance);
#endif
}

// The sum over the blockDim.x threads that share a threadIdx.y. The whole block must call it, once. blockDim.x is a
// power of two or a multiple of the warp size.
__device__ inline float sum_along_x(float value) {
  __shared__ float warp_sums[1024 / OPL_WARP_SIZE];
#pragma unroll
  for (int distance = OPL_WARP_SIZE / 2; distance > 0; distance /= 2) {
    if (unsigned(distance) < blockDim.x) value += from_partner(value, distance);
  }
  const unsigned warps = blockDim.x / OPL_WARP_SIZE;
  if (warps <= 1) return value;
  float* sums = warp_sums + threadIdx.y * warps;
  if (threadIdx.x % OPL_WARP_SIZE == 0) sums[threadIdx.x / OPL_WARP_SIZE] = value;
  __syncthreads();
  value = 0;
  for (unsigned warp = 0; warp < warps; ++warp) value += sums[warp];
  return value;
}
