#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opl::plugin::rocm {

// Whether the bytes are a whole code object, or a whole offload bundle of them. HIP takes no length.
bool is_whole_image(std::string_view image);

// The sizes of a kernel's parameters, from a code object's metadata. Nothing if that does not tell.
std::optional<std::vector<size_t>> param_sizes(std::string_view image, const std::string& symbol);

// The threads that the kernel's block may have.
std::optional<int64_t> launch_bound(std::string_view image, const std::string& symbol);

}  // namespace opl::plugin::rocm
