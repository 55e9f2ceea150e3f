#pragma once

#include "manifest/model.h"

namespace opl {

// Whether a param tells the kernel that stride of the argument in this call. `x.stride(0) * 2` does, and so does
// `x.stride(0) / 4` if nothing is left over; `x.stride(0) % 4 == 0` only tells something about it.
bool takes_stride(const Op& op, const Step& step, int argument, Slot::Kind kind, int dimension, Values& values);

}  // namespace opl
