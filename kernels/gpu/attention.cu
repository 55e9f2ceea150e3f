// A length or a table entry that is out of range is never followed, and makes the sequence's rows NaN.
#include "pack.h"
#include "threads.h"

constexpr int kThreads = THREADS;
constexpr int kChunk = PART_CHUNK;
constexpr int kSlice = 8;  // the elements of a head that one thread holds

struct Sequence {
  const int* table;
  long entry_stride;
  long length;
  long blocks;
  int block;

  // The token's block, or -1.
  __device__ long block_of(int token) const {
    const int entry = table[token / block * entry_stride];
    return entry < blocks ? entry : -1;
  }
};

// Sums each of the COUNT values over LANES neighbouring threads. At each step a thread hands half of its values to a
// partner, so it takes a quarter of the shuffles of summing each alone. Returns the position of the sum that is left
// in values[0]; if COUNT > LANES, those after it follow.
template <int LANES, int COUNT>
__device__ int sum_each(float (&values)[COUNT]) {
  int position = 0;
  int left = COUNT;
#pragma unroll
  for (int distance = LANES / 2; distance > 0; distance /= 2) {
    if (left == 1) {
      values[0] += from_partner(values[0], distance);
      continue;
    }
    left /= 2;
    const bool upper = (threadIdx.x & distance) != 0;
    position += upper ? left : 0;
#pragma unroll
    for (int k = 0; k < COUNT / 2; ++k) {
      if (k < left)
        values[k] =
            (upper ? values[k + left] : values[k]) + from_partner(upper ? values[k] : values[k + left], distance);
    }
  }
  return position;
}

// A block attends to one part of a sequence with TILE query heads that share a key-value head. LANES threads share
// each token. Scores are in units of log 2.
template <class T, int LANES, int TILE>
struct Attention {
  static constexpr int kTogether = TILE == 8 || sizeof(T) == 4 ? 4 : 8;  // tokens whose loads a thread has in flight
  static constexpr int kStep = kThreads / LANES * kTogether;
  static constexpr int kHead = LANES * kSlice;
  static_assert(kChunk % kStep == 0);
  using Slice = Pack<T, kSlice>;

  alignas(16) float scores[kChunk * TILE];
  alignas(16) float queries[TILE * kHead];
  alignas(16) float totals[TILE * kHead];
  long offsets[kChunk];  // tokens past the end repeat the last
  float most[TILE], sum[TILE], shrink[TILE];
  bool bad;

  // Threads past the head's end read its start, and their queries are zero.
  __device__ static Piece<true> own_piece(int head) {
    return {int(threadIdx.x % LANES) * kSlice < head ? threadIdx.x % LANES * kSlice : 0, head};
  }

  __device__ void load_slices(Slice (&slices)[kTogether], const T* cache, int first, int head) const {
#pragma unroll
    for (int t = 0; t < kTogether; ++t)
      slices[t] = own_piece(head).template load<T, kSlice>(cache + offsets[first + t]);
  }

  __device__ void score(const T* keys, int tokens, int head) {
    float query[TILE][kSlice];
#pragma unroll
    for (int i = 0; i < TILE * kSlice; ++i)
      query[i / kSlice][i % kSlice] = queries[i / kSlice * kHead + threadIdx.x % LANES * kSlice + i % kSlice];
    for (int start = 0; start < tokens; start += kStep) {
      const int first = start + threadIdx.x / LANES * kTogether;
      Slice slices[kTogether];
      load_slices(slices, keys, first, head);
      float sums[kTogether * TILE];
#pragma unroll
      for (int i = 0; i < kTogether * TILE; ++i) {
        sums[i] = 0;
#pragma unroll
        for (int k = 0; k < kSlice; ++k) sums[i] = fmaf(query[i % TILE][k], slices[i / TILE][k], sums[i]);
      }
      const int position = first * TILE + sum_each<LANES>(sums);
#pragma unroll
      for (int k = 0; k * LANES < kTogether * TILE; ++k) scores[position + k] = sums[k];
    }
  }

  // Turns the scores into weights, a warp for each head.
  __device__ void weigh(int tokens) {
    for (int g = threadIdx.x / kWarp; g < TILE; g += kThreads / kWarp) {
      const float before = most[g];
      float top = before;
      for (int t = threadIdx.x % kWarp; t < tokens; t += kWarp) top = fmaxf(top, scores[t * TILE + g]);
      top = across_lanes(top, Larger());
      float total = 0;
      for (int t = threadIdx.x % kWarp; t < (tokens + kStep - 1) / kStep * kStep; t += kWarp) {
        total += scores[t * TILE + g] = t < tokens ? power_of_two(scores[t * TILE + g] - top) : 0;
      }
      total = across_lanes(total, Plus());
      if (threadIdx.x % kWarp != 0) continue;
      shrink[g] = power_of_two(before - top);
      sum[g] = sum[g] * shrink[g] + total;
      most[g] = top;
    }
  }

  __device__ void add_values(const T* values, int tokens, int head) {
    float sums[TILE * kSlice] = {};
    for (int start = 0; start < tokens; start += kStep) {
      const int first = start + threadIdx.x / LANES * kTogether;
      Slice slices[kTogether];
      load_slices(slices, values, first, head);
#pragma unroll
      for (int t = 0; t < kTogether; ++t) {
        const auto weights = Piece<true>{(first + t) * TILE, 0}.template load<float, TILE>(scores);
#pragma unroll
        for (int i = 0; i < TILE * kSlice; ++i) sums[i] = fmaf(weights[i / kSlice], slices[t][i % kSlice], sums[i]);
      }
    }
#pragma unroll
    for (int distance = LANES; distance < kWarp; distance *= 2) {
#pragma unroll
      for (float& own : sums) own += from_partner(own, distance);
    }
    // The warps add theirs in turn, so the order is always the same.
    for (int warp = 0; warp < kThreads / kWarp; ++warp) {
      if (threadIdx.x / kWarp == unsigned(warp) && threadIdx.x % kWarp < LANES) {
#pragma unroll
        for (int i = 0; i < TILE * kSlice; ++i) {
          float& total = totals[i * LANES + threadIdx.x % LANES];
          total = total * (warp == 0 ? shrink[i / kSlice] : 1) + sums[i];
        }
      }
      __syncthreads();
    }
  }

  __device__ float total(int g, int i) const { return totals[(g * kSlice + i % kSlice) * LANES + i / kSlice]; }
};

// A sequence of one part gets its result here. Others get totals[seq, head, part, :], and softmaxes[seq, head, part]
// as their greatest score and sum of weights.
template <class T, int LANES, int TILE>
__global__ void __launch_bounds__(kThreads)
    attend_parts(T* out, float* totals, float* softmaxes, const T* query, long query_stride, long head_stride,
                 const T* key_cache, const T* value_cache, long c0, long c1, long c2, const int* tables,
                 long table_stride, long entry_stride, const int* lengths, long length_stride, float scale, int heads,
                 int group, int head, long blocks, int block, long capacity) {
  using Block = Attention<T, LANES, TILE>;
  __shared__ Block shared;
  const int tiles = (group + TILE - 1) / TILE;
  const int seq = blockIdx.x / (heads / group * tiles);
  const int kv_head = blockIdx.x / tiles % (heads / group);
  const int first_head = kv_head * group + blockIdx.x % tiles * TILE;
  const int count = min(TILE, (kv_head + 1) * group - first_head);
  const long given = lengths[seq * length_stride];
  const Sequence sequence{tables + seq * table_stride, entry_stride, given < 0 || given > capacity ? 0 : given, blocks,
                          block};
  const long part = part_length(sequence.length, kChunk, MOST_PARTS);
  const long begin = blockIdx.y * part;
  const long end = begin + part < sequence.length ? begin + part : sequence.length;
  if (begin >= end && blockIdx.y != 0) return;

  for (int i = threadIdx.x; i < TILE * Block::kHead; i += kThreads) {
    const bool real = i / Block::kHead < count && i % Block::kHead < head;
    shared.queries[i] =
        real ? float(query[seq * query_stride + (first_head + i / Block::kHead) * head_stride + i % Block::kHead]) *
                   (scale * kLog2E)
             : 0;
    shared.totals[i] = 0;
  }
  if (threadIdx.x < TILE) shared.most[threadIdx.x] = -FLT_MAX, shared.sum[threadIdx.x] = 0;
  if (threadIdx.x == 0) shared.bad = given != sequence.length;
  __syncthreads();
  for (long from = begin; from < end; from += kChunk) {
    const int tokens = int(end - from < kChunk ? end - from : kChunk);
    for (int t = threadIdx.x; t < kChunk; t += kThreads) {
      const int token = int(from) + min(t, tokens - 1);
      const long place = sequence.block_of(token);
      if (place < 0) shared.bad = true;
      shared.offsets[t] = place * c0 + token % block * c1 + kv_head * c2;
    }
    __syncthreads();
    if (shared.bad) break;
    shared.score(key_cache, tokens, head);
    __syncthreads();
    shared.weigh(tokens);
    __syncthreads();
    shared.add_values(value_cache, tokens, head);
  }

  for (int i = threadIdx.x; i < count * head; i += kThreads) {
    const int g = i / head;
    const long row = long(seq) * heads + first_head + g;
    const float total = shared.bad ? NAN : shared.total(g, i % head);
    if (sequence.length <= part) {
      out[row * head + i % head] = T(sequence.length == 0 ? total : total / shared.sum[g]);
      continue;
    }
    const long slot = row * gridDim.y + blockIdx.y;
    totals[slot * head + i % head] = total;
    if (i % head < 2) softmaxes[slot * 2 + i % head] = i % head == 0 ? shared.most[g] : shared.sum[g];
  }
}

// A block for each head of each sequence.
template <class T>
__global__ void join_parts(T* out, const float* totals, const float* softmaxes, const int* lengths, long length_stride,
                           long parts, int heads, int head, long capacity) {
  const long length = lengths[blockIdx.x / heads * length_stride];
  const long part = part_length(length, kChunk, MOST_PARTS);
  if (length <= part || length > capacity) return;
  const int used = int((length + part - 1) / part);
  softmaxes += blockIdx.x * parts * 2;
  totals += blockIdx.x * parts * head;
  float most = -FLT_MAX;
  for (int p = 0; p < used; ++p) most = fmaxf(most, softmaxes[2 * p]);
  for (int i = threadIdx.x; i < head; i += blockDim.x) {
    float total = 0;
    float sum = 0;
#pragma unroll 8
    for (int p = 0; p < used; ++p) {
      const float share = power_of_two(softmaxes[2 * p] - most);
      total = fmaf(share, totals[p * head + i], total);
      sum = fmaf(share, softmaxes[2 * p + 1], sum);
    }
    out[long(blockIdx.x) * head + i] = T(total / sum);
  }
}

// For any head size and layout: a block for each head of each sequence, and a thread for each token of a chunk.
template <class T>
__global__ void attend_plainly(T* out, float* totals, const T* query, long query_stride, long head_stride,
                               const T* key_cache, long k0, long k1, long k2, const T* value_cache, long v0, long v1,
                               long v2, const int* tables, long table_stride, long entry_stride, const int* lengths,
                               long length_stride, float scale, int heads, int group, int head, long blocks, int block,
                               long capacity) {
  __shared__ float weights[kThreads];
  __shared__ const T* values[kThreads];
  const long seq = blockIdx.x / heads;
  const long h = blockIdx.x % heads;
  const long given = lengths[seq * length_stride];
  const Sequence sequence{tables + seq * table_stride, entry_stride, given < 0 || given > capacity ? 0 : given, blocks,
                          block};
  query += seq * query_stride + h * head_stride;
  totals += long(blockIdx.x) * head;
  for (int i = threadIdx.x; i < head; i += kThreads) totals[i] = given == sequence.length ? 0 : NAN;
  float most = -FLT_MAX;
  float sum = 0;
  for (long from = 0; from < sequence.length; from += kThreads) {
    const int tokens = int(sequence.length - from < kThreads ? sequence.length - from : kThreads);
    const int token = int(from) + min(int(threadIdx.x), tokens - 1);
    const long place = sequence.block_of(token);
    float score = 0;
    for (int i = 0; i < head && place >= 0; ++i)
      score = fmaf(float(query[i]), float(key_cache[place * k0 + token % block * k1 + h / group * k2 + i]), score);
    score *= scale * kLog2E;
    const float top = fmaxf(most, along_x(score, Larger()));
    const float shrink = power_of_two(most - top);
    most = top;
    weights[threadIdx.x] = power_of_two(score - top);
    values[threadIdx.x] = place < 0 ? nullptr : value_cache + place * v0 + token % block * v1 + h / group * v2;
    __syncthreads();
    sum *= shrink;
    for (int t = 0; t < tokens; ++t) sum += weights[t];
    for (int i = threadIdx.x; i < head; i += kThreads) {
      float total = totals[i] * shrink;
      for (int t = 0; t < tokens; ++t) total = fmaf(weights[t], values[t] ? float(values[t][i]) : NAN, total);
      totals[i] = total;
    }
    __syncthreads();
  }
  for (int i = threadIdx.x; i < head; i += kThreads)
    out[long(blockIdx.x) * head + i] = T(sequence.length == 0 ? totals[i] : totals[i] / sum);
}
