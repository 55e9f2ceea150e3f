#pragma once

#include "dispatch/arguments.h"
#include "dispatch/plan.h"

namespace opl {

// The checks that depend on the tensors' addresses and contents.
void check_memory(const Op& op, Plan& plan, Arguments arguments);

// Checks, then launches.
void execute(const Op& op, Plan& plan, Arguments arguments, const OplCaller& caller);

// Gets a planned output or scratch tensor from the caller. The result points into `planned`.
OplTensor allocate(const Op& op, Plan::Tensor& planned, OplDevice device, const OplCaller& caller);

}  // namespace opl
