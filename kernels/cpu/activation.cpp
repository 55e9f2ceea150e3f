#include "functions.h"
#include "rows.h"
// After the functions that it uses.
#include "../common/activation.h"

template <class T, int KIND>
void activate_and_mul(T* out, long out_stride, const T* x, long x_stride, long x_outer, long x_inner, long d,
                      long begin, long end) {
  Rows<const T> xs(x, x_stride, x_outer, x_inner, begin);
  for (long row = begin; row < end; ++row) {
    const T* gates = xs.next();
    const T* ups = gates + d;
    store_row(
        out + row * out_stride, d,
        [&](long i, auto count) { return activate<KIND>(load(gates + i, count)) * load(ups + i, count); }, gates, ups);
  }
}
