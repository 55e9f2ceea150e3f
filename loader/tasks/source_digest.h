#pragma once

#include "runtime/op_set.h"

namespace opl {

// Changes whenever the manifest, a source or a binary does.
std::string source_digest(OpSet& set);

}  // namespace opl
