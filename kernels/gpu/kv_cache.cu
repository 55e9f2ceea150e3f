// A thread for each pack of a head, which it moves for the key and for the value. An index out of range moves nothing.
#include "pack.h"
#include "threads.h"

template <class T, bool WIDE>
__device__ void move_both(Piece<WIDE> piece, T* key_to, const T* key_from, T* value_to, const T* value_from) {
  const Pack<T> key = piece.load(key_from);
  const Pack<T> value = piece.load(value_from);
  piece.store(key_to, key);
  piece.store(value_to, value);
}

template <class T, bool WIDE>
__global__ void reshape_and_cache(const T* key, long key_stride, long key_head_stride, const T* value,
                                  long value_stride, long value_head_stride, T* key_cache, long k0, long k1, long k2,
                                  T* value_cache, long v0, long v1, long v2, const long* slots, long slot_stride,
                                  long block, long heads, long head, long blocks, long tokens, long packs) {
  ThreadIndex index;
  const auto piece = piece_of_row<WIDE, T>(index.take(packs), packs, head);
  const long h = index.take(heads);
  const long token = index.rest;
  const long slot = token < tokens ? slots[token * slot_stride] : -1;
  if (slot < 0 || slot >= blocks * block) return;
  move_both(piece, key_cache + slot / block * k0 + slot % block * k1 + h * k2,
            key + token * key_stride + h * key_head_stride,
            value_cache + slot / block * v0 + slot % block * v1 + h * v2,
            value + token * value_stride + h * value_head_stride);
}

template <class T, bool WIDE>
__global__ void copy_blocks(T* key_cache, long k0, long k1, long k2, T* value_cache, long v0, long v1, long v2,
                            const long* pairs, long pair_stride, long item_stride, long block, long heads, long head,
                            long blocks, long count, long packs) {
  ThreadIndex index;
  const auto piece = piece_of_row<WIDE, T>(index.take(packs), packs, head);
  const long h = index.take(heads);
  const long slot = index.take(block);
  if (index.rest >= count) return;
  const long from = pairs[index.rest * pair_stride];
  const long to = pairs[index.rest * pair_stride + item_stride];
  if (from < 0 || from >= blocks || to < 0 || to >= blocks) return;
  key_cache += slot * k1 + h * k2;
  value_cache += slot * v1 + h * v2;
  move_both(piece, key_cache + to * k0, key_cache + from * k0, value_cache + to * v0, value_cache + from * v0);
}
