#pragma once

#include "dispatch/arguments.h"
#include "dispatch/plan.h"

namespace opl {

enum class Intent {
  Call,
  Prepare,  // loads the code even if the call would launch nothing
  Look,     // builds and loads nothing
};

// Binds, checks, chooses an impl and finds its code. `story`, if given, gets a line for each decision.
void make_plan(const LiveOp& op, Arguments arguments, const OplCaller& caller, Intent intent, Plan& plan,
               Strings* story = nullptr);

// Plans a call on the impl of that number, or with 0 on the first that fits. False if it does not fit.
bool make_plan_with(int impl, const LiveOp& op, Arguments arguments, const OplCaller& caller, Plan& plan);

}  // namespace opl
