#pragma once

#include <set>

#include "runtime/op_set.h"

namespace opl {

struct WarmOptions {
  Strings targets;
  Strings records;
  Strings variants;    // as one types them
  std::string bundle;  // empty for the cache
  int64_t shard = 0;
  int64_t shards = 1;
  std::optional<int64_t> jobs;
  bool check = false;
  bool skip_unavailable = false;
  std::string commit;
};

struct WarmedVariant {
  std::string op;
  std::string variant;
  std::string target;
  std::string reason;
};

struct UnimplementedOp {
  std::string op;
  std::string target;
};

struct WarmReport {
  bool ok = false;
  std::set<std::string> targets;
  std::vector<WarmedVariant> built;
  std::vector<WarmedVariant> present;
  std::vector<WarmedVariant> skipped;
  std::vector<WarmedVariant> missing;
  std::vector<WarmedVariant> failed;
  std::vector<UnimplementedOp> unimplemented;
  std::set<std::string> uncovered;
  Strings obsolete;
};

WarmReport warm(OpSet& set, const WarmOptions& options, const OplCaller& caller);

}  // namespace opl
