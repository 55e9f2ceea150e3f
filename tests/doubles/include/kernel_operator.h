// Stands in for the part of Ascend C that oploader's kernels use, and runs it on the CPU. A kernel faults if it
// overruns a local tensor, takes more local memory than a core has, or reads a vector call's result without waiting.
#pragma once

#include <math.h>

#include "../../../loader/support/small_float.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __global__ __attribute__((used))
#define __aicore__
#define __vector__
#define __gm__
// NOLINTEND(bugprone-reserved-identifier)
#define GM_ADDR uint8_t*
#define STAND_IN_ALIGNMENT 8
#define STAND_IN_LAUNCH(record, blocks, unused, stream, values) stand_in_launch(&(record), blocks, stream, values)
extern "C" int stand_in_launch(const void* record, unsigned blocks, void* stream, const void* const* values);
extern "C" long stand_in_block(bool count);
#include "stand_in_kernel.h"

using half = opl::Half;
using bfloat16_t = opl::BFloat16;
using event_t = int;
enum pipe_t { PIPE_V, PIPE_ALL };

namespace AscendC {

enum class TPosition { VECIN, VECOUT, VECCALC };
enum class RoundMode { CAST_NONE, CAST_RINT };
enum class HardEvent { V_S, S_V };
enum class CacheLine { SINGLE_CACHE_LINE };

inline int64_t GetBlockIdx() { return stand_in_block(false); }
inline int64_t GetBlockNum() { return stand_in_block(true); }

inline void require(bool holds, const char* fault) {
  if (!holds) throw fault;
}

// What the latest vector call wrote, until the vector unit, or the scalar unit, has waited for it.
inline thread_local const void* unseen_by_vector = nullptr;
inline thread_local const void* unseen_by_scalar = nullptr;

template <pipe_t>
void PipeBarrier() {
  unseen_by_vector = nullptr;
}
template <HardEvent>
void SetFlag(event_t) {}
template <HardEvent Event>
void WaitFlag(event_t) {
  if (Event == HardEvent::V_S) unseen_by_vector = unseen_by_scalar = nullptr;
}

template <class T>
struct GlobalTensor {
  T* data = nullptr;
  void SetGlobalBuffer(T* address) { data = address; }
  T GetValue(uint64_t at) const { return data[at]; }
  void SetValue(uint64_t at, T value) { data[at] = value; }
};

template <class T, CacheLine>
void DataCacheCleanAndInvalid(const GlobalTensor<T>&) {}

template <class T>
struct LocalTensor {
  T* data;
  size_t size;
  LocalTensor operator[](size_t at) const {
    require(at < size && at * sizeof(T) % 32 == 0, "a-local-tensor-is-misaligned");
    return {data + at, size - at};
  }
  T GetValue(size_t at) const { return require(data != unseen_by_scalar, "no-wait-before-GetValue"), data[at]; }
  T* first(size_t count) const { return require(count <= size, "a-local-tensor-is-overrun"), data; }
};

struct Buffers {
  char* memory = nullptr;
  size_t bytes = 0;
  int count = 0;
};

template <TPosition>
struct TBuf : Buffers {
  template <class T>
  LocalTensor<T> Get() {
    return {reinterpret_cast<T*>(memory), bytes / sizeof(T)};
  }
};

template <TPosition, int Depth>
struct TQue : Buffers {
  int taken = 0;
  int turn = 0;
  void* queued = nullptr;

  template <class T>
  LocalTensor<T> AllocTensor() {
    require(++taken <= count, "a-queue-has-no-free-buffer");
    return {reinterpret_cast<T*>(memory + turn++ % count * bytes), bytes / sizeof(T)};
  }
  template <class T>
  void EnQue(const LocalTensor<T>& tensor) {
    require(!std::exchange(queued, tensor.data), "a-queue-is-full");
  }
  template <class T>
  LocalTensor<T> DeQue() {
    require(queued != nullptr, "a-queue-is-empty");
    return {static_cast<T*>(std::exchange(queued, nullptr)), bytes / sizeof(T)};
  }
  template <class T>
  void FreeTensor(const LocalTensor<T>&) {
    --taken;
  }
};

class TPipe {
 public:
  void InitBuffer(Buffers& buffers, int count, size_t bytes) {
    buffers = {memory_ + used_, (bytes + 31) / 32 * 32, count};
    used_ += count * buffers.bytes;
    require(used_ <= sizeof memory_, "out-of-local-memory");
    memset(buffers.memory, 0xFF, count * buffers.bytes);
  }
  void InitBuffer(Buffers& buffers, size_t bytes) { InitBuffer(buffers, 1, bytes); }
  int FetchEventID(HardEvent) { return 0; }

 private:
  alignas(32) char memory_[184 << 10];
  size_t used_ = 0;
};

struct DataCopyExtParams {
  uint16_t blockCount;
  uint32_t blockLen, srcStride, dstStride, rsv;
};

template <class T>
struct DataCopyPadExtParams {
  bool isPad;
  uint8_t leftPadding, rightPadding;
  T paddingValue;
};

template <class T>
void DataCopyPad(const LocalTensor<T>& to, const GlobalTensor<T>& from, DataCopyExtParams extent,
                 DataCopyPadExtParams<T>) {
  memcpy(to.first(extent.blockLen / sizeof(T)), from.data, extent.blockLen);
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& to, const LocalTensor<T>& from, DataCopyExtParams extent) {
  memcpy(to.data, from.first(extent.blockLen / sizeof(T)), extent.blockLen);
}

template <class To, class From, class Formula>
void vector_call(const LocalTensor<To>& to, const LocalTensor<From>& a, const LocalTensor<From>& b, int count,
                 Formula formula) {
  require(a.data != unseen_by_vector && b.data != unseen_by_vector, "no-barrier-between-vector-calls");
  for (int i = 0; i < count; ++i) to.first(count)[i] = formula(a.first(count)[i], b.first(count)[i]);
  unseen_by_vector = unseen_by_scalar = to.data;
}

// Arithmetic is declared for floats alone, which is all that every family has.
using Tile = const LocalTensor<float>&;
inline void Mul(Tile to, Tile a, Tile b, int count) {
  vector_call(to, a, b, count, [](float x, float y) { return x * y; });
}
inline void Div(Tile to, Tile a, Tile b, int count) {
  vector_call(to, a, b, count, [](float x, float y) { return x / y; });
}
inline void Muls(Tile to, Tile a, float y, int count) {
  vector_call(to, a, a, count, [=](float x, float) { return x * y; });
}
inline void Adds(Tile to, Tile a, float y, int count) {
  vector_call(to, a, a, count, [=](float x, float) { return x + y; });
}
inline void Exp(Tile to, Tile a, int count) {
  vector_call(to, a, a, count, [](float x, float) { return expf(x); });
}

inline void ReduceSum(Tile to, Tile from, Tile work, int count) {
  double sum = 0;
  vector_call(work, from, from, count, [&](float x, float) { return sum += x, NAN; });
  to.first(1)[0] = static_cast<float>(sum);
  unseen_by_vector = unseen_by_scalar = to.data;
}

template <class To, class From>
void Cast(const LocalTensor<To>& to, const LocalTensor<From>& from, RoundMode mode, int count) {
  require((sizeof(To) > sizeof(From)) == (mode == RoundMode::CAST_NONE), "a-cast-has-the-wrong-mode");
  vector_call(to, from, from, count, [](float x, float) { return x; });
}

}  // namespace AscendC
