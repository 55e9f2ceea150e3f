#include "functions.h"
#include "rows.h"

// One vector's arithmetic is a single long chain, so several are worked on at once.
constexpr long kTogether = 4;

template <class T>
void silu_and_mul(T* out, long out_stride, const T* x, long x_stride, long x_outer, long x_inner, long d, long begin,
                  long end) {
  Rows<const T> xs(x, x_stride, x_outer, x_inner, begin);
  for (long row = begin; row < end; ++row) {
    const T* gates = xs.next();
    const T* ups = gates + d;
    T* results = out + row * out_stride;
    const auto value = [&](long i, auto count) {
      const Floats gate = load(gates + i, count);
      return gate / (1.0F + power_of_two(gate * -kLog2E)) * load(ups + i, count);
    };
    long i = 0;
    for (; i + kTogether * kLanes <= d; i += kTogether * kLanes) {
      prefetch_ahead(kTogether * kLanes, gates + i, ups + i, results + i);
      Floats values[kTogether];
      for (long k = 0; k < kTogether; ++k) values[k] = value(i + k * kLanes, Whole());
      for (long k = 0; k < kTogether; ++k) store(results + i + k * kLanes, values[k]);
    }
    for_each_vector(d - i, [&](long j, auto count) { store(results + i + j, value(i + j, count), count); });
  }
}
