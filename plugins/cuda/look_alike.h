// Kunlunxin's runtime installs libraries under NVIDIA's names. Calling one, or loading a second copy of one, can break
// the framework that uses them.
#pragma once

#include "support/library.h"

namespace opl::plugin::cuda {

// The file that `name` is, or would be loaded as, if that is a look-alike; else an empty path. Loads nothing.
fs::path find_look_alike(const std::string& name);

// Opens NVIDIA's library of that name, which has `symbol`. Fails with OPL_NOT_AVAILABLE for a look-alike.
Library open_genuine(const std::string& name, const char* symbol);

}  // namespace opl::plugin::cuda
