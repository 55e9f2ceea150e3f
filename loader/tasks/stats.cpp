#include "tasks/stats.h"

#include <algorithm>

#include "resolve/counters.h"
#include "runtime/kernels.h"

namespace opl {

StatsReport stats() {
  std::vector<KernelReport> loaded;
  for (const Kernel* kernel : all_kernels())
    loaded.push_back({kernel->op, origin_name(kernel->origin), kernel->path, kernel->target, kernel->label});
  std::sort(loaded.begin(), loaded.end());
  return {.compiles = counters.compiles,
          .compile_failures = counters.compile_failures,
          .compile_seconds = static_cast<double>(counters.compile_microseconds) / 1e6,
          .cache_hits = counters.cache_hits,
          .bundle_hits = counters.bundle_hits,
          .loaded = loaded};
}

}  // namespace opl
