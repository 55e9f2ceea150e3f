#pragma once

#include <cstdint>
#include <string>

namespace opl::plugin::cuda {

// The threads that a kernel's __launch_bounds__ allow, by its cubin or PTX; else those that any kernel may have.
int64_t launch_bound(std::string_view image, const std::string& symbol);

}  // namespace opl::plugin::cuda
