// Finds the parts of Kunlunxin's SDK, and loads nothing. Each function fails with where it looked.
#pragma once

#include "support/files.h"

namespace opl::plugin::xpu {

// XRE's libxpurt. A framework's copy comes first, since two copies in one process break each other.
fs::path find_runtime();

// The folder that holds xpu/runtime.h. Frameworks bundle the runtime without it.
fs::path find_runtime_headers(const fs::path& runtime);

// XTDK's clang++, which is never taken from PATH.
fs::path find_compiler(const fs::path& runtime);

}  // namespace opl::plugin::xpu
