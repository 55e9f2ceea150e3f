#pragma once

#include "common/backend.h"

namespace opl::plugin {

inline size_t size_of(OplParamType type) { return (type.flags & OPL_TYPE_POINTER) != 0 ? sizeof(void*) : type.bytes; }

// Fails with a compile error unless the code's own parameters have the sizes that the host will pass.
void check_param_sizes(const std::string& symbol, const std::vector<size_t>& sizes, const OplCode& code);

// For a device whose grid and block are one number each, and that has no dynamic shared memory.
void check_flat_geometry(const OplLaunch& launch, int64_t most_blocks, int64_t most_threads);

}  // namespace opl::plugin
