#pragma once

#include "common/backend.h"

namespace opl::plugin::rocm {

Toolchain find_hiprtc();
Built compile_with_hiprtc(const Build& build);

Toolchain find_hipcc();
Built compile_with_hipcc(const Build& build);

}  // namespace opl::plugin::rocm
