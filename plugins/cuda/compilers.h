#pragma once

#include "common/backend.h"

namespace opl::plugin::cuda {

Toolchain find_nvrtc();
Built compile_with_nvrtc(const Build& build);

Toolchain find_nvcc();
Built compile_with_nvcc(const Build& build);

}  // namespace opl::plugin::cuda
