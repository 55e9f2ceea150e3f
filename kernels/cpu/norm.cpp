#include "rows.h"
#include "vector.h"

// Sums the squares of value(i, count) over a row, in four chains so that each add need not wait for the last.
template <class Value>
INLINE float sum_of_squares(long n, Value value) {
  Floats sums[4] = {};
  long i = 0;
  for (; i + 4 * kLanes <= n; i += 4 * kLanes) {
    for (int k = 0; k < 4; ++k) {
      const Floats v = value(i + k * kLanes, Whole());
      sums[k] += v * v;
    }
  }
  for_each_vector(n - i, [&](long j, auto count) {
    const Floats v = value(i + j, count);
    sums[0] += v * v;
  });
  return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

template <class T>
INLINE void normalize(T* out, const T* x, const T* weight, float squares, float eps, long n, const T* upcoming) {
  const float scale = 1 / __builtin_sqrtf(squares / float(n) + eps);
  for_each_vector(n, [&](long i, auto count) {
    prefetch(upcoming + i);
    store(out + i, load(x + i, count) * scale * load(weight + i, count), count);
  });
}

template <class T>
void rms_norm(T* out, long out_stride, long out_outer, long out_inner, const T* x, long x_stride, long x_outer,
              long x_inner, const T* weight, float eps, long n, long begin, long end) {
  Rows<T> outs(out, out_stride, out_outer, out_inner, begin);
  Rows<const T> xs(x, x_stride, x_outer, x_inner, begin);
  for (long row = begin; row < end; ++row) {
    const T* in = xs.next();
    T* result = outs.next();
    const float squares = sum_of_squares(n, [&](long i, auto count) {
      prefetch(result + i);
      return load(in + i, count);
    });
    normalize(result, in, weight, squares, eps, n, xs.upcoming());
  }
}

template <class T>
void fused_add_rms_norm(T* x, long x_stride, long x_outer, long x_inner, T* residual, long residual_stride,
                        long residual_outer, long residual_inner, const T* weight, float eps, long n, long begin,
                        long end) {
  Rows<T> xs(x, x_stride, x_outer, x_inner, begin);
  Rows<T> residuals(residual, residual_stride, residual_outer, residual_inner, begin);
  for (long row = begin; row < end; ++row) {
    T* in = xs.next();
    T* sum = residuals.next();
    const float squares = sum_of_squares(
        n, [&](long i, auto count) { return store(sum + i, load(sum + i, count) + load(in + i, count), count); });
    normalize(in, sum, weight, squares, eps, n, xs.upcoming());
  }
}
