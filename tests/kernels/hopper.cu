#include <cooperative_groups.h>

// Each block reads the rank of the next in its cluster out of that block's shared memory.
__global__ void neighbour(int* out) {
  __shared__ int rank;
  const auto cluster = cooperative_groups::this_cluster();
  rank = cluster.block_rank();
  cluster.sync();
  out[blockIdx.x] = *cluster.map_shared_rank(&rank, (cluster.block_rank() + 1) % cluster.num_blocks());
  cluster.sync();
}

// Waits a while for `dependent`, which can only start this early by a programmatic dependent launch.
__global__ void primary(volatile int* flags) {
  asm volatile("griddepcontrol.launch_dependents;");
  for (long start = clock64(); flags[0] == 0 && clock64() - start < 200000000;) {
  }
  flags[1] = flags[0];
}

__global__ void dependent(volatile int* flags) {
  flags[0] = 1;
  __threadfence();
  asm volatile("griddepcontrol.wait;");
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
__global__ void specific(int* out) {
  asm volatile("wgmma.fence.sync.aligned;");
  *out = 90;
}
#endif
