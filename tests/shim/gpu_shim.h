// Runs a GPU kernel's source on the CPU, for tests of its arithmetic. Each thread of a block is a fiber, which
// yields at barriers and shuffles. OPL_WARP_SIZE is given by the test.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <vector>

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names
#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)

struct Dim3 {
  unsigned x, y, z;
};
inline Dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace shim {

enum class State { Running, AtBarrier, AtShuffle, Done };

struct Fiber {
  ucontext_t context;
  State state;
  Dim3 index;
  unsigned long long offered, received;
  unsigned source;
};

inline std::vector<Fiber> fibers;
inline ucontext_t scheduler;
inline Fiber* current;
inline std::function<void()> body;

inline void wait(State state) {
  current->state = state;
  swapcontext(&current->context, &scheduler);
}

// Releases those of [first, last) that wait in `state`, if all that are left do.
inline bool release(Fiber* first, Fiber* last, State state) {
  bool any = false;
  for (Fiber* fiber = first; fiber != last; ++fiber) {
    if (fiber->state != state && fiber->state != State::Done) return false;
    any = any || fiber->state == state;
  }
  for (Fiber* fiber = first; fiber != last; ++fiber) {
    if (fiber->state != State::AtShuffle) continue;
    if (first + fiber->source >= last || first[fiber->source].state == State::Done)
      throw std::runtime_error("a shuffle reads a lane that is not there");
    fiber->received = first[fiber->source].offered;
  }
  for (Fiber* fiber = first; fiber != last; ++fiber)
    fiber->state = fiber->state == state ? State::Running : fiber->state;
  return any;
}

inline void start_fibers() {
  constexpr size_t kStack = 32 << 10;
  static std::vector<char> stacks(1024 * kStack);
  fibers.resize(size_t{blockDim.x} * blockDim.y * blockDim.z);
  if (fibers.empty() || fibers.size() > 1024) throw std::runtime_error("a block has 1 to 1024 threads");
  for (unsigned i = 0; i < fibers.size(); ++i) {
    Fiber& fiber = fibers[i];
    fiber.state = State::Running;
    fiber.index = {i % blockDim.x, i / blockDim.x % blockDim.y, i / blockDim.x / blockDim.y};
    getcontext(&fiber.context);
    fiber.context.uc_stack = {&stacks[i * kStack], 0, kStack};
    fiber.context.uc_link = &scheduler;
    makecontext(
        &fiber.context, [] { body(), current->state = State::Done; }, 0);
  }
}

// A warp runs as far as it can before the next does, the last first, so that a missing barrier gives a wrong result.
inline void run_block() {
  start_fibers();
  Fiber* const end = fibers.data() + fibers.size();
  do {
    for (size_t warp = (fibers.size() - 1) / OPL_WARP_SIZE + 1; warp-- > 0;) {
      Fiber* const first = &fibers[warp * OPL_WARP_SIZE];
      Fiber* const last = end - first > OPL_WARP_SIZE ? first + OPL_WARP_SIZE : end;
      do {
        for (current = first; current != last; ++current) {
          threadIdx = current->index;
          if (current->state == State::Running) swapcontext(&scheduler, &current->context);
        }
      } while (release(first, last, State::AtShuffle));
    }
  } while (release(fibers.data(), end, State::AtBarrier));
  for (const Fiber& fiber : fibers) {
    if (fiber.state != State::Done) throw std::runtime_error("the block's threads wait at different points");
  }
}

template <auto Kernel>
struct Launch;
template <class... Params, void (*Kernel)(Params...)>
struct Launch<Kernel> {
  static void run(unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, Params... params) {
    gridDim = {gx, gy, gz};
    blockDim = {bx, by, bz};
    body = [&] { Kernel(params...); };
    for (unsigned block = 0; block < gx * gy * gz; ++block) {
      blockIdx = {block % gx, block / gx % gy, block / gx / gy};
      run_block();
    }
  }
};

}  // namespace shim

inline void __syncthreads() { shim::wait(shim::State::AtBarrier); }

template <class Value>
Value __shfl_sync(unsigned /*mask*/, Value value, int lane) {
  static_assert(sizeof value <= sizeof(shim::Fiber::offered));
  shim::Fiber& fiber = *shim::current;
  std::memcpy(&fiber.offered, &value, sizeof value);
  fiber.source = lane;
  shim::wait(shim::State::AtShuffle);
  std::memcpy(&value, &fiber.received, sizeof value);
  return value;
}

template <class Value>
Value __shfl_xor_sync(unsigned mask, Value value, int distance) {
  return __shfl_sync(mask, value, static_cast<int>((shim::current - shim::fibers.data()) % OPL_WARP_SIZE) ^ distance);
}

inline float rsqrtf(float value) { return 1 / std::sqrt(value); }
inline float __fdividef(float a, float b) { return a / b; }
inline int __float2int_rn(float value) { return static_cast<int>(std::lrint(value)); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
#define __expf expf
#define __logf logf
using std::max, std::min;

template <class Value>
Value atomicAdd(Value* address, Value value) {
  return (*address += value) - value;
}
// NOLINTEND(bugprone-reserved-identifier)
