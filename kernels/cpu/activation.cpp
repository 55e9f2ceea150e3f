#include "functions.h"
#include "rows.h"

template <class T>
void silu_and_mul(T* out, long out_stride, const T* x, long x_stride, long x_outer, long x_inner, long d, long begin, long end) {
  Rows<const T> xs(x, x_stride, x_outer, x_inner, begin);
  for (long row = begin; row < end; ++row) {
    const T* in = xs.next();
    T* result = out + row * out_stride;
    for_each_vector(d, [&](long i, auto count) {
      const Floats gate = load(in + i, count);
      store(result + i, gate / (1.0F + exponential(-gate)) * load(in + d + i, count), count);
    });
  }
}
