#include "vector.h"

template <int Odd>
constexpr int every_other(int lane) {
  return 2 * lane + Odd;
}
template <int Upper>
constexpr int alternating(int lane) {
  return (lane % 2) * kLanes + Upper * kLanes / 2 + lane / 2;
}

// Rotates the pairs (i, i + half).
template <class T, class Count>
INLINE void rotate_halves(T* head, long half, long i, Floats cos, Floats sin, Count count) {
  const Floats a = load(head + i, count);
  const Floats b = load(head + half + i, count);
  store(head + i, a * cos - b * sin, count);
  store(head + half + i, b * cos + a * sin, count);
}

// Rotates the pairs (2i, 2i + 1), which fill two vectors.
template <class T, class Count>
INLINE void rotate_neighbours(T* head, long i, Floats cos, Floats sin, Count count) {
  const long first = 2 * count < kLanes ? 2 * count : kLanes;
  const long second = 2 * count - first;
  const Floats low = load(head + 2 * i, first);
  const Floats high = load(head + 2 * i + first, second);
  const Floats a = shuffle<every_other<0>>(low, high);
  const Floats b = shuffle<every_other<1>>(low, high);
  const Floats new_a = a * cos - b * sin;
  const Floats new_b = b * cos + a * sin;
  store(head + 2 * i, shuffle<alternating<0>>(new_a, new_b), first);
  store(head + 2 * i + first, shuffle<alternating<1>>(new_a, new_b), second);
}

template <class T>
__attribute__((noinline)) void rotate_heads(T* head, long heads, long stride, const T* table, long half, bool neox) {
  for (long h = 0; h < heads; ++h, head += stride) {
    for_each_vector(half, [&](long i, auto count) {
      const Floats cos = load(table + i, count);
      const Floats sin = load(table + half + i, count);
      neox ? rotate_halves(head, half, i, cos, sin, count) : rotate_neighbours(head, i, cos, sin, count);
    });
  }
}

template <class T>
void rotary_embedding(const long* positions, long position_stride, T* query, long query_stride, long query_head_stride,
                      long heads, T* key, long key_stride, long key_head_stride, long kv_heads, const T* cos_sin,
                      long table_stride, long half, bool neox, long begin, long end) {
  for (long token = begin; token < end; ++token) {
    const T* table = cos_sin + positions[token * position_stride] * table_stride;
    rotate_heads(query + token * query_stride, heads, query_head_stride, table, half, neox);
    rotate_heads(key + token * key_stride, kv_heads, key_head_stride, table, half, neox);
  }
}
