#pragma once

#include "dispatch/binding.h"
#include "dispatch/route.h"

namespace opl {

// Whether an impl's `when` holds and each of its steps can take the tensors' strides. If not, and `why` is given,
// says why. Also shapes the impl's scratch.
bool fits(const Op& op, const Route& route, Binding& binding, std::string* why);

inline bool runs(const Step& step, Binding& binding) { return !step.when || binding.values().evaluate(step.when) != 0; }

}  // namespace opl
