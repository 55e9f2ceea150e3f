#pragma once

#include <atomic>
#include <cstdint>

namespace opl {

// What this process has done to get its code.
struct Counters {
  std::atomic<int64_t> compiles{0};
  std::atomic<int64_t> compile_failures{0};
  std::atomic<int64_t> compile_microseconds{0};
  std::atomic<int64_t> cache_hits{0};
  std::atomic<int64_t> bundle_hits{0};
};

inline constinit Counters counters;

}  // namespace opl
