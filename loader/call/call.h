#pragma once

#include "call/plan.h"

namespace opl {

void run_call(const Call& call);

}  // namespace opl
