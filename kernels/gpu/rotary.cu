#include "pack.h"
#include "threads.h"

// A thread for each two packs of a head: a pack's worth of pairs.
template <class T, bool WIDE>
__global__ void rotary_embedding(const long* positions, long position_stride, T* query, long query_stride,
                                 long query_head_stride, long heads, T* key, long key_stride, long key_head_stride,
                                 long kv_heads, const T* cos_sin, long table_stride, long half, bool neox, long max_pos,
                                 long tokens, long packs) {
  constexpr int kSize = Pack<T>::kSize;
  const long token = thread_index() / packs / (heads + kv_heads);
  const long h = thread_index() / packs % (heads + kv_heads);
  const long i = thread_index() % packs * kSize;
  if (token >= tokens) return;
  T* head = h < heads ? query + token * query_stride + h * query_head_stride
                      : key + token * key_stride + (h - heads) * key_head_stride;

  const long first = neox ? i : 2 * i;
  const long second = neox ? half + i : 2 * i + kSize;
  const long first_count = neox ? half - i : 2 * half - first;
  const long second_count = 2 * half - second;
  const Pack<T> a = load<WIDE>(head + first, first_count);
  const Pack<T> b = load<WIDE>(head + second, second_count);

  // Nothing can check a position before the launch, so one outside the table gives NaN.
  const long position = positions[token * position_stride];
  const bool known = position >= 0 && position < max_pos;
  const Pack<T> nan = make_pack<T>([](int) { return NAN; });
  const Pack<T> cos = known ? load<WIDE>(cos_sin + position * table_stride + i, half - i) : nan;
  const Pack<T> sin = known ? load<WIDE>(cos_sin + position * table_stride + half + i, half - i) : nan;

  const auto rotated = [&](float own, float other, int pair, bool is_second) {
    return fmaf(own, cos[pair], (is_second ? other : -other) * sin[pair]);
  };
  if (neox) {
    store<WIDE>(head + first, make_pack<T>([&](int k) { return rotated(a[k], b[k], k, false); }), first_count);
    store<WIDE>(head + second, make_pack<T>([&](int k) { return rotated(b[k], a[k], k, true); }), second_count);
  } else {
    store<WIDE>(head + first, make_pack<T>([&](int k) { return rotated(a[k], a[k ^ 1], k / 2, k % 2); }), first_count);
    store<WIDE>(head + second, make_pack<T>([&](int k) { return rotated(b[k], b[k ^ 1], (kSize + k) / 2, k % 2); }),
                second_count);
  }
}
