#pragma once

#include <string>
#include <string_view>

#include "support/text.h"

namespace opl {

constexpr size_t kDigestLength = 32;

// XXH3-128, as hex digits.
std::string digest(std::string_view bytes);

// Lists that differ only in where one item ends and the next begins get different digests.
std::string digest_list(const Strings& items);

}  // namespace opl
