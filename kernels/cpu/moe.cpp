#include "functions.h"
#include "writer.h"

// Each pass finds the best expert after the last one found, so nothing needs marking.
template <class T>
void topk_softmax(float* weights, int* ids, const T* logits, long stride, long experts, long k, bool renormalize,
                  long begin, long end) {
  for (long token = begin; token < end; ++token) {
    const T* row = logits + token * stride;
    float* found = weights + token * k;
    float last = kInfinity;
    int last_id = -1;
    for (long j = 0; j < k; ++j) {
      Floats best = -kInfinity + Floats{};
      Ints best_id = __INT_MAX__ + Ints{};
      // Backwards, so that of equal values the first stays.
      const auto consider = [&](long i, auto count) {
        const Floats value = orderly(load(row + i, count));
        const Ints id = lane_numbers() + int(i);
        const Ints later = id > last_id ? value <= last : value < last;
        const Ints better = first_lanes(later & (value >= best), count, 0);
        best = better ? value : best;
        best_id = better ? id : best_id;
      };
      long i = experts / kLanes * kLanes;
      if (i < experts) consider(i, experts - i);
      while ((i -= kLanes) >= 0) consider(i, Whole());
      const Floats most = across_lanes(best, larger);
      found[j] = last = most[0];
      ids[token * k + j] = last_id = across_lanes(best == most ? best_id : __INT_MAX__ + Ints{}, smaller)[0];
    }

    const float most = found[0];
    const auto weight = [&](Floats logit) { return power_of_two((logit - most) * kLog2E); };
    Floats sums = {};
    if (renormalize) {
      for_each_vector(k, [&](long i, auto count) { sums += first_lanes(weight(load(found + i, count)), count, 0.0F); });
    } else {
      for_each_vector(experts, [&](long i, auto count) {
        sums += first_lanes(weight(orderly(load(row + i, count))), count, 0.0F);
      });
    }
    const float sum = sum_lanes(sums);
    for_each_vector(k, [&](long i, auto count) { store(found + i, weight(load(found + i, count)) / sum, count); });
  }
}

// A counting sort. `next` starts as zeros.
void moe_align_block_size(int* sorted_ids, int* block_experts, int* padded_count, int* next, const int* ids,
                          long stride, long tokens, int k, int experts, int block, int most) {
  for (long token = 0; token < tokens; ++token) {
    for (int j = 0; j < k; ++j) ++next[ids[token * stride + j]];
  }
  int blocks = 0;
  for (int expert = 0; expert < experts; ++expert) {
    const int own_blocks = (next[expert] + block - 1) / block;
    next[expert] = blocks * block;
    for (int i = 0; i < own_blocks; ++i) block_experts[blocks++] = expert;
  }
  *padded_count = blocks * block;
  for (long i = blocks; i * block < most; ++i) block_experts[i] = -1;
  for (int i = 0; i < most; ++i) sorted_ids[i] = int(tokens * k);
  for (long token = 0; token < tokens; ++token) {
    for (int j = 0; j < k; ++j) sorted_ids[next[ids[token * stride + j]]++] = int(token * k + j);
  }
}

template <class T>
void moe_sum(T* out, long out_stride, const T* x, long stride, long expert_stride, long tokens, long k, long n,
             long begin, long end) {
  const Writer writer(tokens * n * sizeof(T));
  for (long token = begin; token < end; ++token) {
    const T* rows = x + token * stride;
    const auto add_up = [&](long i, auto count, auto& lanes) __attribute__((always_inline)) {
      constexpr long kCount = sizeof lanes / sizeof lanes[0];
      Floats sums[kCount] = {};
      for (long j = 0; j < k; ++j) {
        // The next token's rows, in the order in which they most likely lie.
        prefetch_run(rows + stride + i * k + j * kCount * kLanes, kCount * kLanes);
        for (long v = 0; v < kCount; ++v) sums[v] += load(rows + j * expert_stride + i + v * kLanes, count);
      }
      for (long v = 0; v < kCount; ++v) lanes[v] = Stored<T>::encode(sums[v]);
    };
    writer.row<typename Stored<T>::Lanes, 8>(out + token * out_stride, n, add_up, out + (token + 1) * out_stride);
  }
}
