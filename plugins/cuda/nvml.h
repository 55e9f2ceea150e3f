#pragma once

#include "support/text.h"

namespace opl::plugin::cuda {

// Of the GPUs that CUDA_VISIBLE_DEVICES may leave. NVML, unlike the driver, leaves the process free to fork.
Strings targets_from_nvml();

}  // namespace opl::plugin::cuda
