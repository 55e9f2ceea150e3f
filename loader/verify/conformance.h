#pragma once

#include "verify/verify.h"

namespace opl {

struct CheckResult {
  std::string check;
  Verdict status;
  std::string detail;
};

struct ConformanceReport {
  bool ok;
  std::string version;
  std::string system;
  std::string plugin;
  std::string path;
  std::string evidence;
  size_t devices;
  std::vector<CheckResult> checks;
};

// Checks a plugin against the ABI's contract and its own assumptions, and runs its probes.
ConformanceReport verify_plugin(const Plugin& plugin, const OplCaller& caller);

}  // namespace opl
