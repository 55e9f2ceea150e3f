// The steps of `sample` that the backends share. Probabilities are integers, so sums are exact in any order.
//
// Logits are compared by keys: unsigned numbers in the same order. A cut is found a few bits of its key at a time,
// from a histogram of the tokens whose keys start with the bits found so far. Nothing is sorted.
#pragma once

#include "formulas.h"

using Mass = unsigned long long;

constexpr float kWeightOfLikeliest = 0x1p30F;

// Keeps the tokens whose key is above `key`, and the first `ties` that have it.
struct Cut {
  unsigned key;
  Mass ties;
};

constexpr Cut kKeepAll{0, 0};

// For an unsigned or a vector of them, given a logit's bits. The logit is not NaN or -0, so no key is 0.
template <class Bits>
Bits key_of_bits(Bits bits) {
  return bits ^ ((0U - (bits >> 31)) | 0x80000000U);
}

inline unsigned bits_of_key(unsigned key) { return key ^ ((key >> 31) != 0 ? 0x80000000U : 0xFFFFFFFFU); }

inline Mass share_of(Mass total, float fraction) {
  const double exact = double(total) * (fraction > 0 ? fraction : 0);
  return exact < double(total) ? Mass(exact) : total;
}

// Finds where the measure of the tokens, likeliest first, reaches goal(total). histogram(prefix, known, bits) returns
// a function from a digit to the measure of the tokens whose key has that digit of `bits` bits after the `known` bits
// of `prefix`. The result's `ties` is the measure that is still wanted of the tokens at its key.
template <int kDigitBits, class Histogram, class Goal>
Cut find_cut(Histogram histogram, Goal goal) {
  Cut cut{0, 0};
  for (int known = 0; known < 32; known += kDigitBits) {
    const int bits = 32 - known < kDigitBits ? 32 - known : kDigitBits;
    const auto measure = histogram(cut.key, known, bits);
    if (known == 0) {
      Mass total = 0;
      for (unsigned digit = 0; digit < 1U << bits; ++digit) total += measure(digit);
      cut.ties = goal(total);
    }
    unsigned digit = (1U << bits) - 1;
    for (; digit > 0 && measure(digit) < cut.ties; --digit) cut.ties -= measure(digit);
    cut.key |= digit << (32 - known - bits);
  }
  return cut;
}

// The tokens that may be drawn. `row` has histogram<by weight>(within, prefix, known, bits) and weight_of(key).
template <int kDigitBits, class Row>
Cut kept_tokens(Row& row, unsigned top_key, long vocab, float temperature, int top_k, float top_p) {
  if (!(temperature > 0) || top_k == 1) return {top_key, 1};
  Cut cut = kKeepAll;
  if (top_k > 0 && top_k < vocab) {
    const auto counts = [&](unsigned prefix, int known, int bits) {
      return row.template histogram<false>(kKeepAll, prefix, known, bits);
    };
    cut = find_cut<kDigitBits>(counts, [&](Mass) { return Mass(top_k); });
  }
  if (!(top_p < 1)) return cut;
  const auto weights = [&](unsigned prefix, int known, int bits) {
    return row.template histogram<true>(cut, prefix, known, bits);
  };
  const Cut nucleus = find_cut<kDigitBits>(weights, [&](Mass total) {
    const Mass less = share_of(total, top_p);
    return less == 0 || double(less) < double(total) * top_p ? less + 1 : less;
  });
  const Mass weight = row.weight_of(nucleus.key);
  return {nucleus.key, (nucleus.ties + weight - 1) / weight};
}

// What a range of tokens holds, as far as a cut goes.
struct Tally {
  Mass above;  // weight
  Mass ties;   // count

  Mass kept(const Cut& cut, Mass tie_weight) const { return above + (ties < cut.ties ? ties : cut.ties) * tie_weight; }
  Tally operator+(const Tally& other) const { return {above + other.above, ties + other.ties}; }
};

// Inverts the cumulative sum at `uniform`, narrowing the range kParts times at each round. tallies(first, end, step)
// returns a function from i to the Tally of the tokens from first + i * step, up to the next part or `end`.
template <int kParts, class Tallies>
long draw(Tallies tallies, long vocab, const Cut& cut, Mass tie_weight, float uniform) {
  Tally before{0, 0};
  Mass target = 0;
  long first = 0;
  for (long end = vocab; end - first > 1;) {
    const long step = (end - first + kParts - 1) / kParts;
    const auto part = tallies(first, end, step);
    if (end - first == vocab) {
      Tally all{0, 0};
      for (int i = 0; i < kParts; ++i) all = all + part(i);
      const Mass total = all.kept(cut, tie_weight);
      target = share_of(total, uniform) < total ? share_of(total, uniform) : total - 1;
    }
    for (int i = 0; first + step < end && (before + part(i)).kept(cut, tie_weight) <= target; ++i, first += step)
      before = before + part(i);
    end = first + step < end ? first + step : end;
  }
  return first;
}
