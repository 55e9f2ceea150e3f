#include "functions.h"
#include "rows.h"
#include "writer.h"

using Bytes = Vector<unsigned char>;

INLINE Bytes low_bytes(Words words) {
#ifdef __AVX512F__
  Bytes bytes;
  asm("vpmovdb %1, %0" : "=v"(bytes) : "v"(words));
  return bytes;
#else
  return __builtin_convertvector(__builtin_convertvector(words, Halves), Bytes);
#endif
}

// Adding a large power of two rounds a value to that number's last place, and leaves the count in the low bits.
template <class Q>
INLINE Bytes quantized(Floats x) {
  if constexpr (kIsInteger<Q>) {
    return low_bytes(x == x ? Words(clamp(x, -127, 127) + 0x1.8p23F) : Words{});
  } else {
    constexpr unsigned kLeastNormal = 121 << 23;
    const Words size = Words(clamp(Floats(Words(x) & 0x7FFFFFFF), 0, 448));
    const Words exponent = larger(size & 0x7F800000, kLeastNormal + Words{});
    const Words steps = Words(Floats(size) + Floats(exponent + (20 << 23)));
    const Words magnitude = x == x ? ((exponent - kLeastNormal) >> 20) + steps : 0x7F + Words{};
    return low_bytes(magnitude | (Words(x) >> 24 & 0x80));
  }
}

// Each row has `groups` groups of `group` elements.
template <class T, class Q>
void quantize(Q* q, float* scales, const T* x, long x_stride, long x_outer, long x_inner, long rows, long groups,
              long group, long begin, long end) {
  Rows<const T> xs(x, x_stride, x_outer, x_inner, begin);
  const Writer writer(rows * groups * group * sizeof(T));  // With its input, which is larger.
  q += begin * groups * group;
  for (long row = begin; row < end; ++row) {
    const T* in = xs.next();
    float* own_scales = scales + row * groups;
    // All the scales first, so that the groups' long chains of dependent steps overlap.
    for (long g = 0; g < groups; ++g) {
      // As integers, NaN is the largest.
      Ints largest = {};
      for_each_vector(group, [&](long i, auto count) {
        largest = larger(largest, Ints(load(in + g * group + i, count)) & 0x7FFFFFFF);
      });
      own_scales[g] = quantization_scale<Q>(Floats(across_lanes(largest, larger))[0]);
    }
    for (long g = 0; g < groups; ++g, q += group) {
      const float scale = own_scales[g];
      const auto fill = [&](long i, auto count, auto& lanes) __attribute__((always_inline)) {
        constexpr long kCount = sizeof lanes / sizeof lanes[0];
        prefetch_run(xs.upcoming() + g * group + i, kCount * kLanes);
        for (long k = 0; k < kCount; ++k) lanes[k] = quantized<Q>(load(in + g * group + i + k * kLanes, count) / scale);
      };
      writer.row<Bytes, 4>(q, group, fill, q + kPrefetchBytes);
    }
  }
}
