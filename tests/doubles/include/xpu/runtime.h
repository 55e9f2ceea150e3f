// Stands in for XRE's header, as far as code built by the tests needs it.
#pragma once

#include <cstddef>

using XPUStream = void*;
extern "C" {
int xpu_launch_config(int clusters, int cores, XPUStream stream);
int xpu_launch_argument_set(const void* value, size_t bytes, size_t offset);
int xpu_launch_async(void* function);
}
