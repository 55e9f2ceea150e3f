#pragma once

#include "common/backend.h"

namespace opl::plugin::xpu {

Toolchain find_xtdk();
Built compile_with_xtdk(const Build& build);

}  // namespace opl::plugin::xpu
