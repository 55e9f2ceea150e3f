#pragma once

#include <string>

#include "support/text.h"

namespace opl::cli {

enum Exit {
  kSuccess = 0,
  kFound = 1,  // something is missing, stale or wrong
  kUsage = 2,  // also a bad manifest or record
  kBuildFailed = 3,
  kFileFailure = 4,  // a damaged bundle, a failed download, a full disk
  kInterrupted = 130,
};

// The command line. Each command reads its own part.
struct Options {
  std::string op_set;
  Strings targets;
  bool json = false;

  Strings records;
  Strings variants;
  std::string bundle;
  std::string shard;
  int jobs = 0;
  bool check = false;
  bool skip_unavailable = false;
  std::string commit;

  Strings ops;
  std::string plugin;
  Strings inputs;
  std::string source;
  std::string sha256;
  int timeout = 30;
  std::string max_size;
  std::string folder;
};

Exit inspect(const Options& options);
Exit warm(const Options& options);
Exit verify(const Options& options);
Exit create(const Options& options);
Exit bundle_list(const Options& options);
Exit bundle_verify(const Options& options);
Exit bundle_merge(const Options& options);
Exit bundle_fetch(const Options& options);
Exit cache_list(const Options& options);
Exit cache_verify(const Options& options);
Exit cache_prune(const Options& options);
Exit cache_clear(const Options& options);

}  // namespace opl::cli
