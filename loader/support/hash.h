#pragma once

#include <string>
#include <string_view>

#include "support/text.h"

namespace opl {

constexpr size_t kDigestLength = 32;

// XXH3-128, as hex digits.
std::string digest(std::string_view bytes);

// The same of all that can be read from a descriptor, which is never held in memory at once.
std::string digest_of_file(int descriptor);

// Lists that differ only in where one item ends and the next begins get different digests.
std::string digest_list(const Strings& items);

}  // namespace opl
