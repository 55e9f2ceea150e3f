#pragma once

#include "call/layout.h"

namespace opl {

// Both are exact, but for layouts so tangled that a bounded search cannot tell, which count as overlapping.

// Whether two tensors share a byte, when b's first element lies `distance` bytes after a's.
bool overlap(const Layout& a, const Layout& b, int64_t distance);
bool overlaps_itself(const Layout& layout);

// Whether two tensors that start at one address are the same elements in the same order.
bool same_elements(const Layout& a, const Layout& b);

}  // namespace opl
