// Scalar formulas that every backend must work out alike.
#pragma once

constexpr float kLog2E = 1.44269504F;
#ifdef INFINITY
constexpr float kInfinity = INFINITY;
#else
constexpr float kInfinity = __builtin_huge_valf();
#endif

// How much of each part goes into merge_attn_states' result. The share of an empty part is exactly 0.
struct Shares {
  float a, b, lse;
};

template <class Exp, class Log>
Shares merge_shares(float a_lse, float b_lse, Exp exp, Log log) {
  const float most = a_lse > b_lse ? a_lse : b_lse;
  if (a_lse == -kInfinity && b_lse == -kInfinity) return {0, 0, -kInfinity};
  const float a = exp(a_lse - most);
  const float b = exp(b_lse - most);
  return {a / (a + b), b / (a + b), most + log(a + b)};
}

// i8 is the only quantized type that is not a struct.
template <class Q>
constexpr bool kIsInteger = !__is_class(Q);

template <class Q>
float quantization_scale(float largest_size) {
  const float scale = largest_size / (kIsInteger<Q> ? 127.0F : 448.0F);
  return scale == 0 ? 1 : scale;
}

// paged_attention cuts a sequence into at most `most_parts` parts of whole `chunk`s. The cut depends only on the
// sequence, so its result does not depend on the batch.
inline long part_length(long length, long chunk, long most_parts) {
  const long chunks = (length + chunk * most_parts - 1) / (chunk * most_parts);
  return (chunks > 0 ? chunks : 1) * chunk;
}
