#include "pack.h"
#include "threads.h"
// After the functions that it uses.
#include "../common/activation.h"

// A thread for each pack of the output.
template <class T, int KIND, bool WIDE>
__global__ void activate_and_mul(T* out, long out_stride, const T* x, long x_stride, long x_outer, long x_inner,
                                 long rows, long d, long packs) {
  ThreadIndex index;
  const auto piece = piece_of_row<WIDE, T>(index.take(packs), packs, d);
  const long row = index.rest;
  if (row >= rows) return;
  x += row_offset(row, x_stride, x_outer, x_inner);
  const Pack<T> gate = piece.load(x);
  const Pack<T> up = piece.load(x + d);
  piece.store(out + row * out_stride, make_pack<T>([&](int k) { return activate<KIND>(gate[k]) * up[k]; }));
}
