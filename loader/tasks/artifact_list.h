// Looks over what a bundle or the cache holds.
#pragma once

#include <set>

#include "runtime/op_set.h"
#include "store/bundle.h"
#include "store/cache.h"

namespace opl {

struct ArtifactReport {
  enum class Status { Ok, Stale, Damaged, Missing };

  std::string file;
  std::string target;
  Status status;
  std::string reason;
  std::optional<std::string> op{};
  std::optional<std::string> variant{};
  std::optional<std::string> compiler{};
  std::optional<size_t> bytes{};
};

struct BundleReport {
  std::string folder;
  std::string oploader;
  std::set<std::string> targets;
  std::set<std::string> toolchains;
  std::set<std::string> commits;
  std::map<std::string, std::set<std::string>> sources;
  bool ok;
  std::vector<ArtifactReport> artifacts;
};

struct CacheContents {
  std::string folder;
  int64_t bytes;
  int64_t limit;
  bool ok;
  std::vector<ArtifactReport> artifacts;
};

// These read and check every artifact, or those that run on one of `targets`. With an op set, its own may be stale.
BundleReport verify_bundle(const Bundle& bundle, OpSet* set, const Strings& targets, const Poll& poll);
CacheContents verify_cache(OpSet* set, const Poll& poll);

// `limit` is a size, such as "500M", or empty for the cache's own.
Cache::Usage prune_cache(const std::string& limit);

}  // namespace opl
