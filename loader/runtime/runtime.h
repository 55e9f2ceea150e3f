#pragma once

#include <atomic>

#include "plugin/registry.h"

namespace opl {

// What all of a process's op sets share.
struct Runtime {
  static Runtime& get() {
    // Never destroyed: other threads may still be calling while the process exits.
    static auto* const runtime = new Runtime;
    return *runtime;
  }

  PluginRegistry plugins;
  // Numbers ops, so that the plan of one that is gone is never taken for a new one's.
  std::atomic<int64_t> serial{0};
};

// Rises whenever code that could not be had may have come within reach: a setting has changed, or a store has gained
// artifacts. Failures and plans from an earlier epoch no longer count.
inline constinit std::atomic<int64_t> epoch{0};

}  // namespace opl
