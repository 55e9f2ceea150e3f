#include "pack.h"
#include "threads.h"

// A thread for each two packs of a head: a pack's worth of pairs.
template <class T, bool WIDE>
__global__ void rotary_embedding(const long* positions, long position_stride, T* query, long query_stride,
                                 long query_head_stride, long heads, T* key, long key_stride, long key_head_stride,
                                 long kv_heads, const T* cos_sin, long table_stride, long half, bool neox, long max_pos,
                                 long tokens, long packs) {
  constexpr int kSize = kPackSize<T>;
  ThreadIndex index;
  const long i = index.take(packs) * kSize;
  const long h = index.take(heads + kv_heads);
  const long token = index.rest;
  if (token >= tokens) return;
  T* head = h < heads ? query + token * query_stride + h * query_head_stride
                      : key + token * key_stride + (h - heads) * key_head_stride;

  const Piece<WIDE> pairs{i, half};
  const Piece<WIDE> first = neox ? pairs : Piece<WIDE>{2 * i, 2 * half};
  const Piece<WIDE> second{neox ? half + i : 2 * i + kSize, 2 * half};
  const Pack<T> a = first.load(head);
  const Pack<T> b = second.load(head);

  // Nothing can check a position before the launch, so one outside the table gives NaN.
  const long position = positions[token * position_stride];
  const bool known = position >= 0 && position < max_pos;
  const Pack<T> nan = make_pack<T>([](int) { return NAN; });
  const Pack<T> cos = known ? pairs.load(cos_sin + position * table_stride) : nan;
  const Pack<T> sin = known ? pairs.load(cos_sin + position * table_stride + half) : nan;

  const auto rotated = [&](float own, float other, int pair, bool is_second) {
    return fmaf(own, cos[pair], (is_second ? other : -other) * sin[pair]);
  };
  if (neox) {
    first.store(head, make_pack<T>([&](int k) { return rotated(a[k], b[k], k, false); }));
    second.store(head, make_pack<T>([&](int k) { return rotated(b[k], a[k], k, true); }));
  } else {
    first.store(head, make_pack<T>([&](int k) { return rotated(a[k], a[k ^ 1], k / 2, k % 2); }));
    second.store(head, make_pack<T>([&](int k) { return rotated(b[k], b[k ^ 1], (kSize + k) / 2, k % 2); }));
  }
}
