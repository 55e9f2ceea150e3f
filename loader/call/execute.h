#pragma once

#include "call/arguments.h"
#include "call/plan.h"

namespace opl {

// What a plan leaves open: the tensors' addresses and contents, and the numbers that reach only params.
void check_and_patch_values(const Op& op, Plan& plan, Arguments arguments);

// Checks, then launches.
void execute(const Op& op, Plan& plan, Arguments arguments, const OplCaller& caller);

// Gets a planned output or scratch tensor from the caller. The result points into `planned`.
OplTensor allocate(const Op& op, Plan::Tensor& planned, OplDevice device, const OplCaller& caller);

}  // namespace opl
