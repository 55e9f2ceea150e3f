#include "pack.h"
#include "threads.h"

// A thread for each pack of the output.
template <class T, bool WIDE>
__global__ void merge_attn_states(T* out, long out_stride, long out_head_stride, float* lse, const T* a, long a_stride,
                                  long a_head_stride, const float* a_lse, long a_lse0, long a_lse1, const T* b,
                                  long b_stride, long b_head_stride, const float* b_lse, long b_lse0, long b_lse1,
                                  long heads, long head, long tokens, long packs) {
  ThreadIndex index;
  const auto piece = piece_of_row<WIDE, T>(index.take(packs), packs, head);
  const long h = index.take(heads);
  const long token = index.rest;
  if (token >= tokens) return;
  const Pack<T> from_a = piece.load(a + token * a_stride + h * a_head_stride);
  const Pack<T> from_b = piece.load(b + token * b_stride + h * b_head_stride);
  const auto shares = merge_shares(
      a_lse[token * a_lse0 + h * a_lse1], b_lse[token * b_lse0 + h * b_lse1], [](float x) { return __expf(x); },
      [](float x) { return __logf(x); });
  if (piece.first == 0) lse[token * heads + h] = shares.lse;
  // An empty part may hold anything, NaN included.
  const auto value = [&](int k) {
    return fmaf(shares.a == 0 ? 0 : from_a[k], shares.a, (shares.b == 0 ? 0 : from_b[k]) * shares.b);
  };
  piece.store(out + token * out_stride + h * out_head_stride, make_pack<T>(value));
}
