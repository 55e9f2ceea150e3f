// The elements of a row that one thread works on at a time: by default, 16 bytes of them.
#pragma once

template <class T>
constexpr int kPackSize = 16 / sizeof(T);

template <class T, int N = kPackSize<T>>
struct Pack {
  alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) T items[N];

  __device__ float operator[](int k) const { return float(items[k]); }
};

// Which elements of a row a pack holds: `first` and each `pitch` after it, as far as they are below `end`.
//
// With WIDE the pitch is 1 and the pack is whole and aligned, so it moves at once. Otherwise it moves element by
// element, which is only fast if neighbouring threads take neighbouring elements, and the missing ones are zero.
template <bool WIDE>
struct Piece {
  long first;
  long end;
  long pitch = 1;

  __device__ bool exists() const { return first < end; }

  template <class T, int N = kPackSize<T>>
  __device__ Pack<T, N> load(const T* row) const {
    Pack<T, N> pack;
    if (WIDE) {
      const auto words = *reinterpret_cast<const Words<sizeof pack>*>(row + first);
      memcpy(static_cast<void*>(&pack), &words, sizeof pack);
    } else {
#pragma unroll
      for (int k = 0; k < N; ++k) pack.items[k] = k * pitch < end - first ? row[first + k * pitch] : T(0.0F);
    }
    return pack;
  }

  template <class T, int N>
  __device__ void store(T* row, const Pack<T, N>& pack) const {
    if (WIDE) {
      Words<sizeof pack> words;
      memcpy(&words, &pack, sizeof pack);
      *reinterpret_cast<Words<sizeof pack>*>(row + first) = words;
    } else {
#pragma unroll
      for (int k = 0; k < N; ++k) {
        if (k * pitch < end - first) row[first + k * pitch] = pack.items[k];
      }
    }
  }

 private:
  // Compilers move a struct of small floats one at a time.
  template <int kBytes>
  struct alignas(kBytes < 16 ? kBytes : 16) Words {
    unsigned words[kBytes / 4];
  };
};

// Pack `index` of the `packs` that cover a row of n elements.
template <bool WIDE, class T>
__device__ Piece<WIDE> piece_of_row(long index, long packs, long n) {
  return {WIDE ? index * kPackSize<T> : index, n, packs};
}

// A pack of value(0), value(1) and so on.
template <class T, int N = kPackSize<T>, class Value>
__device__ Pack<T, N> make_pack(Value value) {
  Pack<T, N> pack;
#pragma unroll
  for (int k = 0; k < N; ++k) pack.items[k] = T(value(k));
  return pack;
}
