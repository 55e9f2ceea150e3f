#include "functions.h"
#include "rows.h"

template <class T>
void merge_attn_states(T* out, long out_stride, long out_head_stride, float* lse, const T* a, long a_stride,
                       long a_head_stride, const float* a_lse, long a_lse0, long a_lse1, const T* b, long b_stride,
                       long b_head_stride, const float* b_lse, long b_lse0, long b_lse1, long heads, long head,
                       long begin, long end) {
  for (long token = begin; token < end; ++token) {
    for (long h = 0; h < heads; ++h) {
      const Shares shares = merge_shares(
          a_lse[token * a_lse0 + h * a_lse1], b_lse[token * b_lse0 + h * b_lse1],
          [](float x) { return __builtin_expf(x); }, [](float x) { return __builtin_logf(x); });
      lse[token * heads + h] = shares.lse;
      const T* from_a = a + token * a_stride + h * a_head_stride;
      const T* from_b = b + token * b_stride + h * b_head_stride;
      // An empty part may hold anything, NaN included.
      const auto value = [&](long i, auto count) {
        return (shares.a == 0 ? Floats{} : load(from_a + i, count)) * shares.a +
               (shares.b == 0 ? Floats{} : load(from_b + i, count)) * shares.b;
      };
      store_row(out + token * out_stride + h * out_head_stride, head, value, from_a, from_b);
    }
  }
}
