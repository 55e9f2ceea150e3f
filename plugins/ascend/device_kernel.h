#pragma once

#include "ascend/driver.h"

namespace opl::plugin::ascend {

// The words of the launch setting `core`.
constexpr const char* kCores[] = {"mix", "vector", "cube", nullptr};

// Loads a device ELF on the current device.
Kernel* load_device_kernel(const AclDriver& driver, const OplCode& code);

}  // namespace opl::plugin::ascend
