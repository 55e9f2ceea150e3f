// Moves pieces of rows between device memory and a vector core, where they are floats. DTYPE is their type in memory.
#pragma once

#include "../common/rows.h"
#include "kernel_operator.h"

using Floats = AscendC::LocalTensor<float>;

constexpr int32_t kTile = 4096;

// A vector call may start before the one before it has finished, unless this comes between.
__aicore__ inline void vector_barrier() { AscendC::PipeBarrier<PIPE_V>(); }

__aicore__ inline int32_t tile_length(int64_t left) { return left < kTile ? static_cast<int32_t>(left) : kTile; }

template <class To, class From>
__aicore__ inline void convert(const AscendC::LocalTensor<To>& to, const AscendC::LocalTensor<From>& from,
                               int32_t count) {
  if constexpr (sizeof(To) == sizeof(From)) {
    AscendC::Muls(to, from, 1.0F, count);
  } else {
    AscendC::Cast(to, from, sizeof(To) > sizeof(From) ? AscendC::RoundMode::CAST_NONE : AscendC::RoundMode::CAST_RINT,
                  count);
  }
  vector_barrier();
}

// Each queue has two buffers, so a copy runs beside the arithmetic on the tile before it.
class Tiles {
 public:
  static constexpr int32_t kFloatTiles = 3;

  __aicore__ inline explicit Tiles(AscendC::TPipe& pipe) {
    pipe.InitBuffer(in_, 2, kTile * sizeof(DTYPE));
    pipe.InitBuffer(out_, 2, kTile * sizeof(DTYPE));
    pipe.InitBuffer(floats_, kFloatTiles * kTile * sizeof(float));
  }

  __aicore__ inline Floats floats(int32_t which) { return floats_.Get<float>()[which * kTile]; }

  // DataCopyPad, unlike DataCopy, takes any address and length.
  __aicore__ inline void read(const Floats& to, GM_ADDR tensor, int64_t start, int32_t count) {
    AscendC::LocalTensor<DTYPE> tile = in_.AllocTensor<DTYPE>();
    AscendC::DataCopyPad(tile, global(tensor, start), extent(count),
                         AscendC::DataCopyPadExtParams<DTYPE>{false, 0, 0, 0});
    in_.EnQue(tile);
    tile = in_.DeQue<DTYPE>();
    convert(to, tile, count);
    in_.FreeTensor(tile);
  }

  __aicore__ inline void write(GM_ADDR tensor, int64_t start, const Floats& from, int32_t count) {
    AscendC::LocalTensor<DTYPE> tile = out_.AllocTensor<DTYPE>();
    convert(tile, from, count);
    out_.EnQue(tile);
    tile = out_.DeQue<DTYPE>();
    AscendC::DataCopyPad(global(tensor, start), tile, extent(count));
    out_.FreeTensor(tile);
  }

 private:
  __aicore__ inline AscendC::GlobalTensor<DTYPE> global(GM_ADDR tensor, int64_t start) {
    AscendC::GlobalTensor<DTYPE> bound;
    bound.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE*>(tensor) + start);
    return bound;
  }

  __aicore__ inline AscendC::DataCopyExtParams extent(int32_t count) {
    return {1, static_cast<uint32_t>(count * sizeof(DTYPE)), 0, 0, 0};
  }

  AscendC::TQue<AscendC::TPosition::VECIN, 1> in_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> out_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> floats_;
};
