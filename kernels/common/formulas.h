// Scalar formulas that every backend must work out alike.
#pragma once

constexpr float kLog2E = 1.44269504F;
#ifdef INFINITY
constexpr float kInfinity = INFINITY;
#else
constexpr float kInfinity = __builtin_huge_valf();
#endif

// How much of each part goes into merge_attn_states' result. The share of an empty part is exactly 0.
template <class Value>
struct Shares {
  Value a, b, lse;
};

// For floats, or vectors of them.
template <class Value, class Exp, class Log>
Shares<Value> merge_shares(Value a_lse, Value b_lse, Exp exp, Log log) {
  const Value most = a_lse > b_lse ? a_lse : b_lse;
  const auto empty = a_lse == -kInfinity && b_lse == -kInfinity;
  const Value a = exp(a_lse - most);
  const Value b = exp(b_lse - most);
  return {empty ? Value{} : a / (a + b), empty ? Value{} : b / (a + b), empty ? most : most + log(a + b)};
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
