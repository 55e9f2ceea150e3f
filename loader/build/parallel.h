#pragma once

#include <cstddef>
#include <functional>

#include "support/error.h"

namespace opl {

// As many compiles as the CPUs and the memory allow.
int default_jobs();

// Runs `work` for each index below `count` on up to `jobs` threads. `finished` and `poll` run on the calling thread.
// If any of them throws, the Poll given to `work` does too, and the first exception is passed on.
void run_parallel(size_t count, int jobs, const std::function<void(size_t, const Poll&)>& work,
                  const std::function<void(size_t)>& finished, const Poll& poll);

}  // namespace opl
