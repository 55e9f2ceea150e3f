#include "../common/sampling.h"
#include "pack.h"
#include "threads.h"

// A thread for each pack of a row. Most tokens have not been seen, and their logits are not touched.
template <bool WIDE>
__global__ void apply_penalties(float* logits, long logit_stride, const int* counts, long count_stride,
                                const float* repetitions, long r_stride, const float* frequencies, long f_stride,
                                const float* presences, long p_stride, long vocab, long seqs, long packs) {
  ThreadIndex index;
  const auto piece = piece_of_row<WIDE, float>(index.take(packs), packs, vocab);
  const long seq = index.rest;
  if (seq >= seqs) return;
  const Pack<int> seen = piece.load(counts + seq * count_stride);
  if (max(max(seen.items[0], seen.items[1]), max(seen.items[2], seen.items[3])) <= 0) return;
  const Pack<float> logit = piece.load(logits + seq * logit_stride);
  const float repetition = repetitions[seq * r_stride];
  const float frequency = frequencies[seq * f_stride];
  const float presence = presences[seq * p_stride];
  piece.store(logits + seq * logit_stride, make_pack<float>([&](int k) {
                return seen[k] > 0 ? (logit[k] > 0 ? logit[k] / repetition : logit[k] * repetition) -
                                         (frequency * seen[k] + presence)
                                   : logit[k];
              }));
}

constexpr int kThreads = 1024;
constexpr int kDigitBits = 8;
constexpr int kParts = kThreads / kWarp;
// Most logits share a few first digits, and atomics on one address take turns.
constexpr int kCopies = 16;

struct Shared {
  unsigned low[1 << kDigitBits][kCopies];
  unsigned high[1 << kDigitBits][kCopies];
  Mass bins[1 << kDigitBits];
  Tally parts[kParts];
};

// A row of logits, for a whole block. All its threads take the same decisions.
template <class T>
class Logits {
 public:
  __device__ Logits(const T* row, long vocab, float temperature, Shared& shared)
      : row_(row), vocab_(vocab), sharpness_(kLog2E / temperature), shared_(shared) {
    unsigned top = 0;
    for_each_key(threadIdx.x, vocab, kThreads, [&](unsigned key) { top = Larger()(top, key); });
    top_key_ = along_x(top, Larger());
  }

  __device__ unsigned top_key() const { return top_key_; }

  __device__ Mass weight_of(unsigned key) const {
    const float below = __uint_as_float(bits_of_key(key)) - __uint_as_float(bits_of_key(top_key_));
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative
    return unsigned((key == top_key_ ? 1 : power_of_two(orderly(below * sharpness_))) * kWeightOfLikeliest + 0.5F);
  }

  template <bool kByWeight>
  __device__ auto histogram(const Cut& within, unsigned prefix, int known, int bits) {
    const unsigned mask = known == 0 ? 0 : ~0U << (32 - known);
    const auto digit_of = [&](unsigned key) { return key << known >> (32 - bits); };
    for (int i = threadIdx.x; i < kCopies << kDigitBits; i += kThreads)
      shared_.low[i / kCopies][i % kCopies] = shared_.high[i / kCopies][i % kCopies] = 0;
    __syncthreads();
    for_each_key(threadIdx.x, vocab_, kThreads, [&](unsigned key) {
      if (key <= within.key || (key & mask) != prefix) return;
      // Only 32-bit atomics are fast, so the carry is added apart.
      const auto measure = unsigned(kByWeight ? weight_of(key) : 1);
      const unsigned before = atomicAdd(&shared_.low[digit_of(key)][threadIdx.x % kCopies], measure);
      if (before + measure < before) atomicAdd(&shared_.high[digit_of(key)][threadIdx.x % kCopies], 1U);
    });
    __syncthreads();
    if (const unsigned digit = threadIdx.x; digit < 1 << kDigitBits) {
      Mass sum =
          (within.key & mask) == prefix && digit_of(within.key) == digit ? within.ties * weight_of(within.key) : 0;
      for (int copy = 0; copy < kCopies; ++copy)
        sum += shared_.low[digit][copy] + (Mass{shared_.high[digit][copy]} << 32);
      shared_.bins[digit] = sum;
    }
    __syncthreads();
    return [this](unsigned digit) { return shared_.bins[digit]; };
  }

  // A warp for each part.
  __device__ auto tallies(const Cut& cut, long first, long end, long step) {
    first += threadIdx.x / kWarp * step;
    Tally own{0, 0};
    for_each_key(first + threadIdx.x % kWarp, first + step < end ? first + step : end, kWarp, [&](unsigned key) {
      own.ties += key == cut.key;
      if (key > cut.key) own.above += weight_of(key);
    });
    own = {across_lanes(own.above, Plus()), across_lanes(own.ties, Plus())};
    __syncthreads();
    if (threadIdx.x % kWarp == 0) shared_.parts[threadIdx.x / kWarp] = own;
    __syncthreads();
    return [this](int i) { return shared_.parts[i]; };
  }

 private:
  // Several loads are in flight at once, as one block has little else to hide their latency with.
  template <class Use>
  __device__ void for_each_key(long first, long end, int step, Use use) const {
    constexpr int kTogether = 8;
    for (long i = first; i < end; i += kTogether * step) {
      T logits[kTogether];
#pragma unroll
      for (int k = 0; k < kTogether; ++k) logits[k] = row_[i + k * step < end ? i + k * step : i];
#pragma unroll
      for (int k = 0; k < kTogether; ++k) {
        if (i + k * step < end) use(key_of_bits(__float_as_uint(orderly(float(logits[k])))));
      }
    }
  }

  const T* row_;
  long vocab_;
  float sharpness_;
  Shared& shared_;
  unsigned top_key_;
};

// A block for each row.
template <class T>
__global__ void __launch_bounds__(kThreads)
    sample(long* ids, const T* logits, long stride, const float* temperature, long t_stride, const int* top_k,
           long k_stride, const float* top_p, long p_stride, const float* uniform, long u_stride, long vocab) {
  __shared__ Shared shared;
  const long seq = blockIdx.x;
  Logits<T> row(logits + seq * stride, vocab, temperature[seq * t_stride], shared);
  const Cut cut = kept_tokens<kDigitBits>(row, row.top_key(), vocab, temperature[seq * t_stride], top_k[seq * k_stride],
                                          top_p[seq * p_stride]);
  const auto tallies = [&](long first, long end, long step) { return row.tallies(cut, first, end, step); };
  const long id = draw<kParts>(tallies, vocab, cut, row.weight_of(cut.key), uniform[seq * u_stride]);
  if (threadIdx.x == 0) ids[seq] = id;
}
