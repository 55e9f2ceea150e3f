#pragma once

#include "common/backend.h"

namespace opl::plugin::ascend {

// `target` may be "".
Toolchain find_aclrtc(const std::string& target);
Built compile_with_aclrtc(const Build& build);

Toolchain find_bisheng();
Built compile_with_bisheng(const Build& build);

}  // namespace opl::plugin::ascend
