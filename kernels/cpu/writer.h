#pragma once

#include "vector.h"

// Writes rows of an output. One that is too large for the caches is streamed past them, which saves reading each line
// before it is written.
class Writer {
 public:
#ifdef __AVX2__
  explicit Writer(long output_bytes) : streams_(output_bytes >= kLargeBytes) {}
  ~Writer() {
    if (streams_) asm volatile("sfence" ::: "memory");
  }
#else
  explicit Writer(long /*output_bytes*/) {}
#endif

  // fill(i, count, lanes) makes the vectors from element i on: kTogether of them where it can, since the arithmetic of
  // one is a single long chain. `ahead` is as long a run of what will be written later.
  template <class Lanes, long kTogether, class T, class Fill>
  INLINE void row(T* out, long n, Fill fill, const T* ahead) const {
    constexpr long kEach = sizeof(Lanes) / sizeof(T);
    const auto part = [&](long from, long to) __attribute__((always_inline)) {
      Lanes lanes[1];
      for (; from + kEach <= to; from += kEach) fill(from, Whole(), lanes), write_lanes(out + from, lanes[0], kEach);
      if (from < to) fill(from, to - from, lanes), write_lanes(out + from, lanes[0], to - from);
    };
    const bool streams = streams_ && sizeof(Lanes) >= 16;
    long i = streams ? smaller(n, long(-reinterpret_cast<unsigned long>(out) % kLine / sizeof(T))) : 0;
    if (i != 0) part(0, i);
    for (; i + kTogether * kEach <= n; i += kTogether * kEach) {
      Lanes lanes[kTogether];
      fill(i, Whole(), lanes);
      if (streams) {
        for (long k = 0; k < kTogether; ++k) stream(out + i + k * kEach, lanes[k]);
      } else {
        prefetch_run(ahead + i, kTogether * kEach);
        for (long k = 0; k < kTogether; ++k) write_lanes(out + i + k * kEach, lanes[k], kEach);
      }
    }
    part(i, n);
  }

  // Stores value(i, count) along a row, which it computes from `inputs`.
  template <class T, class Value, class... Input>
  INLINE void values(T* out, long n, Value value, const Input*... inputs) const {
    const auto fill = [&](long i, auto count, auto& lanes) __attribute__((always_inline)) {
      constexpr long kCount = sizeof lanes / sizeof lanes[0];
      prefetch_ahead(kCount * kLanes, inputs + i...);
      for (long k = 0; k < kCount; ++k) lanes[k] = Stored<T>::encode(value(i + k * kLanes, count));
    };
    row<typename Stored<T>::Lanes, 4>(out, n, fill, out + kPrefetchBytes / sizeof(T));
  }

 private:
  static constexpr long kLargeBytes = 16 << 20;

  template <class Lanes>
  static INLINE void stream([[maybe_unused]] void* to, [[maybe_unused]] Lanes lanes) {
#ifdef __AVX2__
    if constexpr (sizeof lanes >= 16) asm("vmovntdq %1, %0" : "=m"(*static_cast<Lanes*>(to)) : "v"(lanes));
#endif
  }

  bool streams_ = false;
};
