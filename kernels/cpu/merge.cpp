#include "functions.h"
#include "writer.h"

// Of values from 1 to 2.
INLINE Floats logarithm(Floats x) {
  const Floats s = (x - 1) / (x + 1);
  Floats series = {};
  for (int k = 13; k > 0; k -= 2) series = series * (s * s) + 2.0F / float(k);
  return series * s;
}

template <class T>
void merge_attn_states(T* out, long out_stride, long out_head_stride, float* lse, const T* a, long a_stride,
                       long a_head_stride, const float* a_lse, long a_lse0, long a_lse1, const T* b, long b_stride,
                       long b_head_stride, const float* b_lse, long b_lse0, long b_lse1, long tokens, long heads,
                       long head, long begin, long end) {
  const Writer writer(tokens * heads * head * sizeof(T));
  const auto gather = [](const float* from, long stride, long count) {
    if (stride == 1 && count == kLanes) return load(from);
    Floats values = {};
    for (long k = 0; k < count; ++k) values[k] = from[k * stride];
    return values;
  };
  for (long token = begin; token < end; ++token) {
    for (long first = 0; first < heads; first += kLanes) {
      const long count = smaller(long{kLanes}, heads - first);
      const auto shares = merge_shares(
          gather(a_lse + token * a_lse0 + first * a_lse1, a_lse1, count),
          gather(b_lse + token * b_lse0 + first * b_lse1, b_lse1, count),
          [](Floats x) { return power_of_two(x * kLog2E); }, logarithm);
      for (long h = first; h < first + count; ++h) {
        lse[token * heads + h] = shares.lse[h - first];
        const float a_share = shares.a[h - first];
        const float b_share = shares.b[h - first];
        const T* from_a = a + token * a_stride + h * a_head_stride;
        const T* from_b = b + token * b_stride + h * b_head_stride;
        // An empty part may hold anything, NaN included.
        const Words a_mask = (a_share == 0 ? 0 : ~0U) + Words{};
        const Words b_mask = (b_share == 0 ? 0 : ~0U) + Words{};
        const auto value = [&](long i, auto lanes) {
          return Floats(Words(load(from_a + i, lanes)) & a_mask) * a_share +
                 Floats(Words(load(from_b + i, lanes)) & b_mask) * b_share;
        };
        writer.values(out + token * out_stride + h * out_head_stride, head, value, from_a, from_b);
      }
    }
  }
}
