#pragma once

#include "pack.h"
#include "threads.h"

// The threads along x go over a row twice, with a reduction in between. Each keeps its first kKept packs in registers,
// and reads a longer row's others again. A thread whose row is past the end comes with n = 0.
//
// Which thread gets an element depends only on n, so a sum does not depend on how the batch lies in memory.
template <class T, bool WIDE, int kKept>
class TwoPasses {
 public:
  __device__ explicit TwoPasses(long n) : n_(n), pitch_(WIDE || n % kPackSize<T> == 0 ? 1 : blockDim.x) {}

  // All of a thread's loads are in flight before it uses the first.
  template <class Read, class Use>
  __device__ void first(Read read, Use use) {
#pragma unroll
    for (int j = 0; j < kKept; ++j) {
      if (piece(j).exists()) kept_[j] = read(piece(j));
    }
    second(read, use);
  }

  template <class Read, class Use>
  __device__ void second(Read read, Use use) const {
#pragma unroll
    for (int j = 0; j < kKept; ++j) {
      if (piece(j).exists()) use(piece(j), kept_[j]);
    }
    for (long j = kKept; piece(j).exists(); ++j) use(piece(j), read(piece(j)));
  }

 private:
  __device__ Piece<WIDE> piece(long j) const {
    return {j * blockDim.x * kPackSize<T> + threadIdx.x * (pitch_ == 1 ? kPackSize<T> : 1), n_, pitch_};
  }

  long n_;
  unsigned pitch_;
  Pack<T> kept_[kKept];
};
