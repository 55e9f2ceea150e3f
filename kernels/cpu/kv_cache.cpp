#include "vector.h"

// [blocks, block, heads, head], of which the last is dense.
template <class T>
struct Cache {
  T* data;
  long block_stride, slot_stride, head_stride;

  T* at(long block, long slot) const { return data + block * block_stride + slot * slot_stride; }
};

// `upcoming` is the next destination, which lies anywhere and so is not prefetched by the hardware.
template <class T>
INLINE void copy_heads(T* to, long to_stride, const T* from, long from_stride, long heads, long head,
                       const T* upcoming) {
  constexpr long kStep = sizeof(Floats) / sizeof(T);
  const bool dense = to_stride == head && from_stride == head;
  const long size = dense ? heads * head : head;
  for (long h = 0; h < (dense ? 1 : heads); ++h, to += to_stride, upcoming += to_stride, from += from_stride) {
    long i = 0;
    for (; i + kStep <= size; i += kStep) {
      prefetch(upcoming + i);
      prefetch_ahead(kStep, from + i);
      write_lanes(to + i, read_lanes<Floats>(from + i, kStep), kStep);
    }
    if (i < size) __builtin_memcpy(static_cast<void*>(to + i), from + i, (size - i) * sizeof(T));
  }
}

template <class T>
void reshape_and_cache(const T* key, long key_stride, long key_head_stride, const T* value, long value_stride,
                       long value_head_stride, T* key_cache, long k0, long k1, long k2, T* value_cache, long v0,
                       long v1, long v2, const long* slots, long slot_stride, long block, long heads, long head,
                       long begin, long end) {
  const Cache<T> keys{key_cache, k0, k1, k2};
  const Cache<T> values{value_cache, v0, v1, v2};
  for (long token = begin; token < end; ++token) {
    const long slot = slots[token * slot_stride];
    if (slot < 0) continue;
    const long later = larger(slots[smaller(token + 2, end - 1) * slot_stride], 0L);
    copy_heads(keys.at(slot / block, slot % block), k2, key + token * key_stride, key_head_stride, heads, head,
               keys.at(later / block, later % block));
    copy_heads(values.at(slot / block, slot % block), v2, value + token * value_stride, value_head_stride, heads, head,
               values.at(later / block, later % block));
  }
}

template <class T>
void copy_blocks(T* key_cache, long k0, long k1, long k2, T* value_cache, long v0, long v1, long v2, const long* pairs,
                 long pair_stride, long item_stride, long block, long heads, long head, long begin, long end) {
  const Cache<T> caches[] = {{key_cache, k0, k1, k2}, {value_cache, v0, v1, v2}};
  for (long pair = begin; pair < end; ++pair) {
    const long from = pairs[pair * pair_stride];
    const long to = pairs[pair * pair_stride + item_stride];
    for (const Cache<T>& cache : caches) {
      const bool dense = cache.slot_stride == heads * cache.head_stride;
      for (long slot = 0; from != to && slot < (dense ? 1 : block); ++slot) {
        copy_heads(cache.at(to, slot), cache.head_stride, cache.at(from, slot), cache.head_stride,
                   dense ? block * heads : heads, head, cache.at(to, slot) + 2048 / sizeof(T));
      }
    }
  }
}
