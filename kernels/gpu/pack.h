// The 16 bytes of a row that one thread works on at a time.
#pragma once

template <class T>
struct alignas(16) Pack {
  static constexpr int kSize = 16 / sizeof(T);
  T items[kSize];

  __device__ float operator[](int k) const { return float(items[k]); }
  __device__ void set(int k, float value) { items[k] = T(value); }
};

struct alignas(16) Sixteen {
  unsigned words[4];
};

// With WIDE, every pack is whole and aligned. Without, it moves element by element and those past `count` are zero.
// The arithmetic is the same, so a row's result does not depend on how the batch lies in memory.
template <bool WIDE, class T>
__device__ Pack<T> load(const T* from, long count) {
  Pack<T> pack;
  if (WIDE) {
    const Sixteen bytes = *reinterpret_cast<const Sixteen*>(from);
    memcpy(static_cast<void*>(&pack), &bytes, sizeof pack);
  } else {
#pragma unroll
    for (int k = 0; k < pack.kSize; ++k) pack.items[k] = k < count ? from[k] : T(0.0F);
  }
  return pack;
}

template <bool WIDE, class T>
__device__ void store(T* to, const Pack<T>& pack, long count) {
  if (WIDE) {
    Sixteen bytes;
    memcpy(&bytes, &pack, sizeof pack);
    *reinterpret_cast<Sixteen*>(to) = bytes;
  } else {
#pragma unroll
    for (int k = 0; k < pack.kSize; ++k) {
      if (k < count) to[k] = pack.items[k];
    }
  }
}

// A pack of value(0), value(1) and so on.
template <class T, class Value>
__device__ Pack<T> make_pack(Value value) {
  Pack<T> pack;
#pragma unroll
  for (int k = 0; k < pack.kSize; ++k) pack.set(k, value(k));
  return pack;
}
