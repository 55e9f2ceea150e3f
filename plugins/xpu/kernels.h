#pragma once

#include "xpu/driver.h"

namespace opl::plugin::xpu {

constexpr int64_t kMostClusters = 255;

// The words of the launch setting `engine`, in the order of a descriptor's types.
constexpr const char* kEngines[] = {"cluster", "sdnn", nullptr};

// XRE has no module loader. Code is a shared library that launches what is inside it, or one kernel's raw image.
Kernel* load_kernel(const XreDriver& driver, const OplCode& code);

}  // namespace opl::plugin::xpu
