#include "pack.h"
#include "threads.h"

// A thread for each pack of the output.
template <class T, bool WIDE>
__global__ void silu_and_mul(T* out, long out_stride, const T* x, long x_stride, long x_outer, long x_inner, long rows,
                             long d, long packs) {
  const long row = thread_index() / packs;
  const long i = thread_index() % packs * Pack<T>::kSize;
  if (row >= rows) return;
  x += row_offset(row, x_stride, x_outer, x_inner);
  const Pack<T> gate = load<WIDE>(x + i, d - i);
  const Pack<T> up = load<WIDE>(x + d + i, d - i);
  store<WIDE>(out + row * out_stride + i,
              make_pack<T>([&](int k) { return __fdividef(gate[k], 1 + __expf(-gate[k])) * up[k]; }), d - i);
}
