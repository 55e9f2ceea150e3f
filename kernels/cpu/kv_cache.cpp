#include "writer.h"

// [blocks, block, heads, head], of which the last is dense.
template <class T>
struct Cache {
  T* data;
  long block_stride, slot_stride, head_stride;

  T* at(long block, long slot) const { return data + block * block_stride + slot * slot_stride; }
};

// The next source and destination lie anywhere, and so are not prefetched by the hardware.
template <class T>
INLINE void copy_heads(const Writer& writer, T* to, long to_stride, const T* from, long from_stride, long heads,
                       long head, const T* next_to, const T* next_from) {
  constexpr long kStep = sizeof(Floats) / sizeof(T);
  const bool dense = to_stride == head && from_stride == head;
  for (long h = 0; h < (dense ? 1 : heads); ++h) {
    const auto read = [&](long i, auto count, auto& lanes) __attribute__((always_inline)) {
      constexpr long kCount = sizeof lanes / sizeof lanes[0];
      const long items = __is_same(decltype(count), Whole) ? kStep : long(count);
      prefetch_run(next_from + h * from_stride + i, kCount * kStep);
      for (long k = 0; k < kCount; ++k) lanes[k] = read_lanes<Floats>(from + h * from_stride + i + k * kStep, items);
    };
    writer.row<Floats, 2>(to + h * to_stride, dense ? heads * head : head, read, next_to + h * to_stride);
  }
}

template <class T>
void reshape_and_cache(const T* key, long key_stride, long key_head_stride, const T* value, long value_stride,
                       long value_head_stride, T* key_cache, long k0, long k1, long k2, T* value_cache, long v0,
                       long v1, long v2, const long* slots, long slot_stride, long tokens, long block, long heads,
                       long head, long begin, long end) {
  const Cache<T> keys{key_cache, k0, k1, k2};
  const Cache<T> values{value_cache, v0, v1, v2};
  const Writer writer(2 * tokens * heads * head * sizeof(T));
  for (long token = begin; token < end; ++token) {
    const long slot = slots[token * slot_stride];
    if (slot < 0) continue;
    const long later = larger(slots[smaller(token + 2, end - 1) * slot_stride], 0L);
    copy_heads(writer, keys.at(slot / block, slot % block), k2, key + token * key_stride, key_head_stride, heads, head,
               keys.at(later / block, later % block), key + (token + 2) * key_stride);
    copy_heads(writer, values.at(slot / block, slot % block), v2, value + token * value_stride, value_head_stride,
               heads, head, values.at(later / block, later % block), value + (token + 2) * value_stride);
  }
}

template <class T>
void copy_blocks(T* key_cache, long k0, long k1, long k2, T* value_cache, long v0, long v1, long v2, const long* pairs,
                 long pair_stride, long item_stride, long count, long block, long heads, long head, long begin,
                 long end) {
  const Cache<T> caches[] = {{key_cache, k0, k1, k2}, {value_cache, v0, v1, v2}};
  const Writer writer(2 * count * block * heads * head * sizeof(T));
  for (long pair = begin; pair < end; ++pair) {
    const long* own = pairs + pair * pair_stride;
    for (int which = 0; which < 2 && own[0] != own[item_stride]; ++which) {
      const Cache<T>& cache = caches[which];
      const Cache<T>& next_cache = caches[1 - which];
      const long* next = pairs + smaller(pair + which, end - 1) * pair_stride;
      const bool dense = cache.slot_stride == heads * cache.head_stride;
      for (long slot = 0; slot < (dense ? 1 : block); ++slot) {
        copy_heads(writer, cache.at(own[item_stride], slot), cache.head_stride, cache.at(own[0], slot),
                   cache.head_stride, dense ? block * heads : heads, head, next_cache.at(next[item_stride], slot),
                   next_cache.at(next[0], slot));
      }
    }
  }
}
