#pragma once

#include <atomic>
#include <map>

#include "dispatch/signature.h"
#include "plugin/registry.h"

namespace opl {

// Code that is loaded on one device, for good.
struct Kernel {
  void* handle;
  Signature signature;
  std::string op;
  std::string label;
  std::string target;
  std::string origin;  // "bundle", "cache", "compiled" and so on
  fs::path path;
};

// What all of a process's op sets share. Members other than the counters need the state lock.
struct Runtime {
  static Runtime& get() {
    // Never destroyed: other threads may still be calling while the process exits.
    static auto* const runtime = new Runtime;
    return *runtime;
  }

  PluginRegistry plugins;
  std::map<std::string, Kernel> kernels;  // by key and device

  std::atomic<int64_t> compiles{0};
  std::atomic<int64_t> compile_failures{0};
  std::atomic<int64_t> compile_microseconds{0};
  std::atomic<int64_t> cache_hits{0};
  std::atomic<int64_t> bundle_hits{0};
  // Numbers ops, so that the plan of one that is gone is never taken for a new one's.
  std::atomic<int64_t> serial{0};
};

}  // namespace opl
