#pragma once

#include "common/backend.h"

namespace opl::plugin::cuda {

// Makes each launch an NVTX range of that name, if a profiler is attached. Otherwise returns the kernel itself.
Kernel* named_for_profilers(Kernel* kernel, const std::string& name);

}  // namespace opl::plugin::cuda
