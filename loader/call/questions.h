// What can be asked of a call without making it. Each plans as the call would.
#pragma once

#include "call/plan.h"

namespace opl {

void supports(const Call& call);
void prepare(const Call& call);
std::string explain(const Call& call);

}  // namespace opl
