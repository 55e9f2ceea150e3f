#pragma once

#include "runtime/op_set.h"

namespace opl {

// Gets a variant's code onto a device, checks it against the params, and remembers the outcome in the op. A failure
// that lasts, or an optional impl's lack of code, is in the result; any other is thrown.
const Loaded& load_variant(const LiveOp& op, const Placement& placement, const Route& route, const Variant& variant,
                           const Poll& poll);

}  // namespace opl
