#include "pack.h"
#include "threads.h"

// The threads along x, at most a warp, take one token. Each pass finds the best expert after the last one found.
template <class T>
__global__ void topk_softmax(float* weights, int* ids, const T* logits, long stride, int experts, int k,
                             bool renormalize, long tokens) {
  const long own = long(blockIdx.x) * blockDim.y + threadIdx.y;
  const long token = own < tokens ? own : tokens - 1;
  logits += token * stride;
  const auto logit = [&](int expert) { return orderly(float(logits[expert])); };
  float last = kInfinity;
  float most = 0;
  float sum = 0;
  for (int j = 0, last_id = -1; j < k; ++j) {
    float best = -kInfinity;
    int best_id = INT_MAX;
    for (int expert = threadIdx.x; expert < experts; expert += blockDim.x) {
      const float value = logit(expert);
      if ((expert > last_id ? value <= last : value < last) && (value > best || best_id == INT_MAX))
        best = value, best_id = expert;
    }
    last = across_lanes(best, Larger(), blockDim.x);
    last_id = -across_lanes(best == last ? -best_id : -INT_MAX, Larger(), blockDim.x);
    if (j == 0) most = last;
    sum += __expf(last - most);
    if (own < tokens && j % blockDim.x == threadIdx.x) ids[token * k + j] = last_id;
  }
  if (!renormalize) {
    sum = 0;
    for (int expert = threadIdx.x; expert < experts; expert += blockDim.x) sum += __expf(logit(expert) - most);
    sum = across_lanes(sum, Plus(), blockDim.x);
  }
  for (int j = threadIdx.x; own < tokens && j < k; j += blockDim.x)
    weights[token * k + j] = __expf(logit(ids[token * k + j]) - most) / sum;
}

// moe_align_block_size is a counting sort in three launches, over chunks of a block's size. An id that is not an
// expert's is left out.
constexpr int kChunk = 512;

__device__ inline int expert_at(const int* ids, long stride, int k, long position, long count, int experts) {
  const int expert = position < count ? ids[position / k * stride + position % k] : -1;
  return expert >= 0 && expert < experts ? expert : -1;
}

// Counts into starts[chunk, expert], which is zeroed, and fills the outputs with their padding.
__global__ void count_experts(int* starts, int* sorted_ids, int* block_experts, const int* ids, long stride, int k,
                              int count, int experts, int block, int most) {
  const long i = ThreadIndex().rest;
  if (i < most) sorted_ids[i] = count;
  if (i * block < most) block_experts[i] = -1;
  if (const int expert = expert_at(ids, stride, k, i, count, experts); expert >= 0)
    atomicAdd(starts + long(blockIdx.x) * experts + expert, 1);
}

// One block turns the counts into where each chunk's ids start within their expert's, and finds where those start.
__global__ void place_experts(int* starts, int* expert_starts, int* padded_count, int chunks, int experts, int block) {
  __shared__ int padded[kChunk];
  int before = 0;
  for (int first = 0; first < experts; first += kChunk) {
    const int expert = first + threadIdx.x;
    int total = 0;
    for (long chunk = 0; expert < experts && chunk < chunks; ++chunk) {
      const int own = starts[chunk * experts + expert];
      starts[chunk * experts + expert] = total;
      total += own;
    }
    padded[threadIdx.x] = (total + block - 1) / block * block;
    __syncthreads();
    for (int i = 0; i < min(kChunk, experts - first); before += padded[i++]) {
      if (unsigned(i) == threadIdx.x) expert_starts[expert] = before;
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) *padded_count = before;
}

__global__ void place_ids(int* sorted_ids, int* block_experts, const int* starts, const int* expert_starts,
                          const int* ids, long stride, int k, int count, int experts, int block) {
  __shared__ int chunk[kChunk];
  const long i = ThreadIndex().rest;
  const int expert = chunk[threadIdx.x] = expert_at(ids, stride, k, i, count, experts);
  __syncthreads();
  if (expert < 0) return;
  int position = expert_starts[expert] + starts[long(blockIdx.x) * experts + expert];
  for (unsigned earlier = 0; earlier < threadIdx.x; ++earlier) position += chunk[earlier] == expert;
  sorted_ids[position] = int(i);
  if (position % block == 0) block_experts[position / block] = expert;
}

// A thread for each pack of the output.
template <class T, bool WIDE>
__global__ void moe_sum(T* out, long out_stride, const T* x, long stride, long expert_stride, int k, long n,
                        long tokens, long packs) {
  ThreadIndex index;
  const auto piece = piece_of_row<WIDE, T>(index.take(packs), packs, n);
  if (index.rest >= tokens) return;
  float sums[kPackSize<T>] = {};
#pragma unroll 4
  for (int j = 0; j < k; ++j) {
    const Pack<T> pack = piece.load(x + index.rest * stride + j * expert_stride);
#pragma unroll
    for (int i = 0; i < kPackSize<T>; ++i) sums[i] += pack[i];
  }
  piece.store(out + index.rest * out_stride, make_pack<T>([&](int i) { return sums[i]; }));
}
