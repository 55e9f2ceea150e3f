// Vectors of floats, and loading and storing every dtype as them. Built on the compiler's own vector types, since
// immintrin.h alone would take five times as long to compile as a kernel does.
#pragma once

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

#define INLINE inline __attribute__((always_inline))

template <class Element>
struct VectorOf {
  typedef Element Type __attribute__((vector_size(kLanes * sizeof(Element))));  // NOLINT(modernize-use-using)
};
template <class Element>
using Vector = typename VectorOf<Element>::Type;
using Floats = Vector<float>;
using Ints = Vector<int>;
using Words = Vector<unsigned>;
using Halves = Vector<unsigned short>;

// A count of lanes that is known to be all of them.
struct Whole {
  constexpr operator long() const { return kLanes; }
};

// Calls body(i, count) for each vector of `n` elements. The last may be partial, but gets the same arithmetic.
template <class Body>
INLINE void for_each_vector(long n, Body body) {
  long i = 0;
  for (; i + kLanes <= n; i += kLanes) body(i, Whole());
  if (i < n) body(i, n - i);
}

// Lanes past `count` are zero.
template <class Lanes, class T, class Count>
INLINE Lanes read_lanes(const T* from, Count count) {
  Lanes lanes = {};
  __builtin_memcpy(&lanes, from, count * sizeof(T));
  return lanes;
}
template <class Lanes, class T, class Count>
INLINE void write_lanes(T* to, Lanes lanes, Count count) {
  __builtin_memcpy(static_cast<void*>(to), &lanes, count * sizeof(T));
}

// Compilers turn the portable forms of these into several instructions, or into a loop.
INLINE Words widen(Halves halves) {
#ifdef __AVX2__
  Words words;
  asm("vpmovzxwd %1, %0" : "=v"(words) : "vm"(halves));
  return words;
#else
  return __builtin_convertvector(halves, Words);
#endif
}

INLINE Halves narrow(Words words) {
#ifdef __AVX512F__
  Halves halves;
  asm("vpmovdw %1, %0" : "=v"(halves) : "v"(words));
  return halves;
#else
  return __builtin_convertvector(words, Halves);
#endif
}

// How a dtype's elements lie in memory, and the conversions from and to floats, which round to nearest even.
template <class T>
struct Stored {
  using Lanes = Floats;
  static INLINE Floats decode(Floats lanes) { return lanes; }
  static INLINE Floats encode(Floats values) { return values; }
};

template <>
struct Stored<opl_bf16> {
  using Lanes = Halves;
  static INLINE Floats decode(Halves lanes) { return Floats(widen(lanes) << 16); }
  static INLINE Halves encode(Floats values) {
    // Arithmetic gives only quiet NaNs, which stay NaN when cut short.
    const Words bits = Words(values);
    return narrow((values == values ? bits + 0x7FFF + (bits >> 16 & 1) : bits) >> 16);
  }
};

template <>
struct Stored<opl_f16> {
  using Lanes = Halves;
  static INLINE Floats decode(Halves lanes) {
    Floats values;
#if defined(__AVX2__)
    asm("vcvtph2ps %1, %0" : "=v"(values) : "vm"(lanes));
#elif defined(__aarch64__)
    asm("fcvtl %0.4s, %1.4h" : "=w"(values) : "w"(lanes));
#else
    opl_f16 half;
    for (int k = 0; k < kLanes; ++k) values[k] = (half.bits = lanes[k], half);
#endif
    return values;
  }
  static INLINE Halves encode(Floats values) {
    Halves lanes;
#if defined(__AVX2__)
    asm("vcvtps2ph $0, %1, %0" : "=v"(lanes) : "v"(values));
#elif defined(__aarch64__)
    asm("fcvtn %0.4h, %1.4s" : "=w"(lanes) : "w"(values));
#else
    for (int k = 0; k < kLanes; ++k) lanes[k] = opl_f16(values[k]).bits;
#endif
    return lanes;
  }
};

template <class T, class Count = Whole>
INLINE Floats load(const T* from, Count count = {}) {
  return Stored<T>::decode(read_lanes<typename Stored<T>::Lanes>(from, count));
}

// Returns the values as they were stored.
template <class T, class Count = Whole>
INLINE Floats store(T* to, Floats values, Count count = {}) {
  const auto lanes = Stored<T>::encode(values);
  write_lanes(to, lanes, count);
  return Stored<T>::decode(lanes);
}

// The hardware's own prefetching starts anew at each page, and rests while a kernel only writes.
template <class T>
INLINE void prefetch(const T* address) {
  __builtin_prefetch(address);
}

constexpr long kLine = 64;
constexpr long kPrefetchBytes = 2048;

template <class T>
INLINE void prefetch_run(const T* start, long count) {
  for (long at = 0; at < count * long(sizeof(T)); at += kLine) prefetch(reinterpret_cast<const char*>(start) + at);
}

// For a loop that moves along each of the streams by `count` elements.
template <class... T>
INLINE void prefetch_ahead(long count, const T*... streams) {
  (prefetch_run(streams + kPrefetchBytes / sizeof(T), count), ...);
}

template <int... Lane>
struct LaneList {};
template <int Count, int... Lane>
struct FirstLanes : FirstLanes<Count - 1, Count - 1, Lane...> {};
template <int... Lane>
struct FirstLanes<0, Lane...> : LaneList<Lane...> {};

// Lane k of the result is lane Pick(k) of a followed by b.
template <int (*Pick)(int), int... Lane>
INLINE Floats shuffle(Floats a, Floats b, LaneList<Lane...> /*lanes*/) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Pick(Lane)...);
#else
  return __builtin_shuffle(a, b, Ints{Pick(Lane)...});
#endif
}
template <int (*Pick)(int)>
INLINE Floats shuffle(Floats a, Floats b) {
  return shuffle<Pick>(a, b, FirstLanes<kLanes>());
}

template <int Distance>
constexpr int partner_lane(int lane) {
  return lane ^ Distance;
}

template <int... Lane>
INLINE Ints lane_numbers(LaneList<Lane...> /*lanes*/) {
  return Ints{Lane...};
}
INLINE Ints lane_numbers() { return lane_numbers(FirstLanes<kLanes>()); }

// Combines the lanes whose numbers are equal modulo `Apart`, leaving the result in each of them.
template <int Apart = 1, int Distance = kLanes / 2, class Lanes, class Combine>
INLINE Lanes across_lanes(Lanes values, Combine combine) {
  if constexpr (Distance < Apart) {
    return values;
  } else {
    const auto partners = Lanes(shuffle<partner_lane<Distance>>(Floats(values), Floats(values)));
    return across_lanes<Apart, Distance / 2>(combine(values, partners), combine);
  }
}

constexpr auto plus = [](auto a, auto b) { return a + b; };
constexpr auto larger = [](auto a, auto b) { return a > b ? a : b; };
constexpr auto smaller = [](auto a, auto b) { return a < b ? a : b; };

INLINE float sum_lanes(Floats values) { return across_lanes(values, plus)[0]; }

// Of a comparison.
INLINE bool any_lane(Ints mask) {
#ifdef __AVX512F__
  unsigned short bits = 0;
  asm("vpmovd2m %1, %0" : "=k"(bits) : "v"(mask));
  return bits != 0;
#else
  return across_lanes(mask, smaller)[0] != 0;
#endif
}

INLINE bool any_positive(Ints values) {
#ifdef __AVX512F__
  unsigned short bits = 0;
  asm("vpcmpgtd %2, %1, %0" : "=k"(bits) : "v"(values), "v"(Ints{}));
  return bits != 0;
#else
  return any_lane(values > 0);
#endif
}
