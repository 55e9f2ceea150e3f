#pragma once

#include "dispatch/caller.h"
#include "dispatch/op_set.h"
#include "support/json.h"

namespace opl {

// A request through opl_run_task().
struct Task {
  OpSet* set;  // may be null
  const Json& given;
  const OplCaller& caller;

  JsonObject options(const Strings& known) const { return {given, known, OPL_ARGUMENT_ERROR}; }
  OpSet& required_set() const {
    if (!set) fail(OPL_ARGUMENT_ERROR, "this task needs an op set");
    return *set;
  }
  void report_progress(size_t done, size_t total, const std::string& what) const {
    if (caller.progress) caller.progress(caller.user, done, total, what.c_str());
  }
};

// docs/c-api.md describes each one's options and report.
Json stats_task(const Task& task);
Json devices_task(const Task& task);
Json describe_task(const Task& task);
Json inspect_task(const Task& task);
Json warm_task(const Task& task);
Json preload_task(const Task& task);
Json digest_task(const Task& task);
Json bundle_verify_task(const Task& task);
Json bundle_merge_task(const Task& task);
Json cache_verify_task(const Task& task);
Json cache_prune_task(const Task& task);

}  // namespace opl
