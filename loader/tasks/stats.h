#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace opl {

struct KernelReport {
  std::string op;
  std::string origin;
  std::string path;
  std::string target;
  std::string variant;

  auto operator<=>(const KernelReport&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct StatsReport {
  int64_t compiles;
  int64_t compile_failures;
  double compile_seconds;
  int64_t cache_hits;
  int64_t bundle_hits;
  std::vector<KernelReport> loaded;
};

StatsReport stats();

}  // namespace opl
