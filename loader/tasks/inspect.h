// The members of these reports are described in docs/commands.md, under the same names.
#pragma once

#include <set>

#include "runtime/op_set.h"

namespace opl {

struct DeviceReport {
  std::string backend;
  int ordinal;
  std::string name;
  std::string target;
  int64_t units;
  int64_t warp;
  int64_t shared;
};

struct ToolchainReport {
  std::string kind;
  std::optional<std::string> path{};
  std::optional<std::string> id{};
  std::optional<std::string> error{};
};

struct PluginReport {
  std::string name;
  Strings passed_over;
  std::optional<std::string> path{};
  std::optional<std::string> evidence{};
  std::vector<DeviceReport> devices{};
  std::optional<std::string> no_devices{};
  std::vector<ToolchainReport> toolchains{};
};

struct CacheReport {
  std::optional<std::string> folder;
  int64_t entries;
  int64_t bytes;
  int64_t limit;
};

// From best to worst, after NoImpl; an op has that of its worst variant.
enum class Availability { NoImpl, Precompiled, Cached, Compilable, Unavailable };

struct VariantCounts {
  int precompiled = 0;
  int cached = 0;
  int compilable = 0;
  int unavailable = 0;
};

struct OpOnTargetReport {
  std::string target;
  Availability status = Availability::NoImpl;
  VariantCounts variants{};
  std::optional<std::string> reason{};
  std::set<std::string> changed{};
  Strings uncovered{};
};

struct OpReport {
  std::string name;
  std::optional<std::string> error{};
  std::vector<OpOnTargetReport> targets{};
};

struct BundlePlaceReport {
  std::string folder;
  bool exists;
};

struct OpSetReport {
  std::string name;
  std::string folder;
  std::vector<BundlePlaceReport> bundles{};
  std::vector<OpReport> ops{};
};

struct InspectReport {
  int format = 1;
  std::string version = OPL_VERSION;
  bool jit = false;
  Strings problems;
  Strings targets;
  Strings plugin_folders;
  CacheReport cache{};
  std::vector<PluginReport> plugins;
  std::optional<OpSetReport> opset;
};

// `set` may be null.
InspectReport inspect(OpSet* set, const Strings& targets, const Poll& poll);

// Starts their drivers.
std::vector<DeviceReport> list_devices();

}  // namespace opl
