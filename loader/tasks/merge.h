#pragma once

#include "support/error.h"

namespace opl {

// Adds to `output` what it lacks, once all the inputs are seen to be whole. Returns how many artifacts that was.
size_t merge_bundles(const std::string& output, const Strings& inputs, const Poll& poll);

}  // namespace opl
