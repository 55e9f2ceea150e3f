// Puts a planner's decisions into words.
#pragma once

#include "call/planner.h"

namespace opl {

// A line for each impl, and under the chosen one, where its code is.
Strings verdicts(Planner& planner);

[[noreturn]] void fail_without_impl(Planner& planner);

}  // namespace opl
