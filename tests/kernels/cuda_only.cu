#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <limits>

// Writes the running sums of x, and their total.
template <class T>
__global__ void scan(float* sums, float* total, const T* x) {
  using Scan = cub::BlockScan<float, 128>;
  using Reduce = cub::BlockReduce<float, 128>;
  __shared__ typename Scan::TempStorage scan_storage;
  __shared__ typename Reduce::TempStorage reduce_storage;
  const float value = float(x[threadIdx.x]);
  Scan(scan_storage).InclusiveSum(value, sums[threadIdx.x]);
  const float sum = Reduce(reduce_storage).Sum(value);
  if (threadIdx.x == 0) *total = sum;
}
