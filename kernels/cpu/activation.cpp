#include "functions.h"
#include "rows.h"
#include "writer.h"
// After the functions that it uses.
#include "../common/activation.h"

template <class T, int KIND>
void activate_and_mul(T* out, long out_stride, const T* x, long x_stride, long x_outer, long x_inner, long rows, long d,
                      long begin, long end) {
  Rows<const T> xs(x, x_stride, x_outer, x_inner, begin);
  const Writer writer(rows * d * sizeof(T));
  for (long row = begin; row < end; ++row) {
    const T* gates = xs.next();
    const T* ups = gates + d;
    writer.values(
        out + row * out_stride, d,
        [&](long i, auto count) { return activate<KIND>(load(gates + i, count)) * load(ups + i, count); }, gates, ups);
  }
}
