#pragma once

#include "plugin/plugin.h"

namespace opl {

struct Compiler {
  std::optional<Toolchain> toolchain;
  std::string why_none;
};

// A wrapper is asked what is behind it, once a process; `subject` is what a message says that was for.
Compiler find_compiler(const Plugin& plugin, const std::string& kind, const std::string& build_target,
                       const std::string& subject, const Poll& poll);

}  // namespace opl
