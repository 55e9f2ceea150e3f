#include "../common/sampling.h"

#include "functions.h"

void apply_penalties(float* logits, long logit_stride, const int* counts, long count_stride, const float* repetitions,
                     long r_stride, const float* frequencies, long f_stride, const float* presences, long p_stride,
                     long vocab, long begin, long end) {
  for (long seq = begin; seq < end; ++seq) {
    float* row = logits + seq * logit_stride;
    const float repetition = repetitions[seq * r_stride];
    const float frequency = frequencies[seq * f_stride];
    const float presence = presences[seq * p_stride];
    const int* own_counts = counts + seq * count_stride;
    const auto penalize = [&](long i, auto count) {
      const Ints seen = read_lanes<Ints>(own_counts + i, count);
      const Floats logit = load(row + i, count);
      const Floats penalized = (logit > 0 ? logit / repetition : logit * repetition) -
                               (frequency * __builtin_convertvector(seen, Floats) + presence);
      store(row + i, seen > 0 ? penalized : logit, count);
    };
    // Few tokens have been seen. Their vectors are listed without a branch, and fetched while the next batch is listed.
    constexpr int kBatch = 128;
    int listed[2][kBatch];
    int found[2] = {};
    long i = 0;
    for (int turn = 0; i + kLanes <= vocab || found[turn ^ 1] != 0; turn ^= 1) {
      int count = 0;
      for (const long last = smaller(i + kBatch * kLanes, vocab - kLanes + 1); i < last; i += kLanes) {
        prefetch_ahead(kLanes, own_counts + i);
        listed[turn][count] = int(i / kLanes);
        count += any_positive(read_lanes<Ints>(own_counts + i, Whole()));
      }
      found[turn] = count;
      for (int k = 0; k < count; ++k) prefetch(row + long{listed[turn][k]} * kLanes);
      for (int k = 0; k < found[turn ^ 1]; ++k) penalize(long{listed[turn ^ 1][k]} * kLanes, Whole());
    }
    if (i < vocab) penalize(i, vocab - i);
  }
}

constexpr int kDigitBits = 11;
constexpr int kParts = 64;

template <class T>
class Logits {
 public:
  Logits(const T* row, long vocab, float temperature) : row_(row), vocab_(vocab), sharpness_(kLog2E / temperature) {
    Words top = {};
    for_each_vector(vocab, [&](long i, auto count) { top = larger(top, keys(i, count)); });
    top_key_ = across_lanes(top, larger)[0];
  }

  unsigned top_key() const { return top_key_; }
  Mass weight_of(unsigned key) const { return key == 0 ? 0 : weights(logit_of(key))[0]; }

  template <bool kByWeight>
  auto histogram(const Cut& within, unsigned prefix, int known, int bits) {
    const unsigned mask = known == 0 ? 0 : ~0U << (32 - known);
    const auto bin = [&](unsigned key) -> Mass& { return bins_[key << known >> (32 - bits)]; };
    __builtin_memset(bins_, 0, sizeof bins_);
    if ((within.key & mask) == prefix) bin(within.key) = within.ties * weight_of(within.key);
    for_each_vector(vocab_, [&](long i, auto count) {
      const Words key = keys(i, count);
      const Ints counted = (key > within.key) & ((key & mask) == prefix);
      if (!any_lane(counted)) return;
      const Ints measure = counted & (kByWeight ? weights(orderly(load(row_ + i, count))) : 1 + Ints{});
      for (int k = 0; k < kLanes; ++k) bin(key[k]) += measure[k];
    });
    return [this](unsigned digit) { return bins_[digit]; };
  }

  auto tallies(const Cut& cut, long first, long end, long step) {
    for (Tally& part : parts_) {
      // Weights are summed in two halves, so that no lane overflows before 2^16 vectors.
      part = {0, 0};
      for (const long stop = smaller(first + step, end); first < stop; first = smaller(first + kLongestRun, stop)) {
        Words low = {};
        Words high = {};
        Ints ties = {};
        for_each_vector(smaller(kLongestRun, stop - first), [&](long i, auto count) {
          const Words key = keys(first + i, count);
          ties -= key == cut.key;
          if (!any_lane(key > cut.key)) return;
          const Words weight = Words((key > cut.key) & weights(orderly(load(row_ + first + i, count))));
          low += weight & 0xFFFF;
          high += weight >> 16;
        });
        for (int k = 0; k < kLanes; ++k) part = part + Tally{low[k] + (Mass{high[k]} << 16), Mass(ties[k])};
      }
    }
    return [this](int i) { return parts_[i]; };
  }

 private:
  static constexpr long kLongestRun = 1 << 16;

  static Floats logit_of(unsigned key) { return Floats(bits_of_key(key) + Words{}); }

  template <class Count>
  INLINE Words keys(long i, Count count) const {
    return first_lanes(key_of_bits(Words(orderly(load(row_ + i, count)))), count, 0U);
  }

  INLINE Ints weights(Floats logit) const {
    const Floats top = logit_of(top_key_);
    const Floats share = power_of_two(orderly((logit - top) * sharpness_));
    return __builtin_convertvector((logit == top ? 1.0F + Floats{} : share) * kWeightOfLikeliest + 0.5F, Ints);
  }

  const T* row_;
  long vocab_;
  float sharpness_;
  unsigned top_key_;
  Mass bins_[1 << kDigitBits];
  Tally parts_[kParts];
};

template <class T>
void sample(long* ids, const T* logits, long stride, const float* temperature, long t_stride, const int* top_k,
            long k_stride, const float* top_p, long p_stride, const float* uniform, long u_stride, long vocab,
            long begin, long end) {
  for (long seq = begin; seq < end; ++seq) {
    Logits<T> row(logits + seq * stride, vocab, temperature[seq * t_stride]);
    const Cut cut = kept_tokens<kDigitBits>(row, row.top_key(), vocab, temperature[seq * t_stride],
                                            top_k[seq * k_stride], top_p[seq * p_stride]);
    const auto tallies = [&](long first, long stop, long step) { return row.tallies(cut, first, stop, step); };
    ids[seq] = draw<kParts>(tallies, vocab, cut, row.weight_of(cut.key), uniform[seq * u_stride]);
  }
}
