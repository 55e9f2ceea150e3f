#pragma once

#include "support/library.h"

namespace opl::plugin::ascend {

// An install of CANN. Finding it loads nothing.
struct Cann {
  fs::path runtime;
  fs::path root;

  // The one whose runtime the process has loaded, else the first on disk. Fails with where it looked.
  static Cann find();

  // The first of these paths under the root that is a file; else an empty path.
  fs::path file(const Strings& paths) const;
  // Fails if the install lacks it. `purpose` ends "which is needed".
  fs::path library(const std::string& name, const char* purpose) const;
  // Opens one of its libraries. Fails with the remedy.
  Library open(const fs::path& path) const;
  // The text of every component's version file.
  std::string versions() const;
  std::string version() const;
};

}  // namespace opl::plugin::ascend
