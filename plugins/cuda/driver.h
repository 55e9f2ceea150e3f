#pragma once

#include "gpu/driver.h"

namespace opl::plugin::cuda {

// 1000 * major + 10 * minor, or 0 if there is no usable driver. Does not start it.
int driver_version();

std::unique_ptr<Driver> start_driver();

}  // namespace opl::plugin::cuda
