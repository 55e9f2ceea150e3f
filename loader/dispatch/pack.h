#pragma once

#include "dispatch/binding.h"
#include "dispatch/plan.h"

namespace opl {

// Works out a step's geometry and settings. False if there is nothing to launch.
bool plan_geometry(const StepRoute& route, Binding& binding, Plan::Launch& launch);

// Converts a step's params to the kernel's types. An integer that does not fit is an argument error.
void pack_params(const Step& step, const Kernel& kernel, Binding& binding, Plan::Launch& launch);

// A param of `allocator` is this function. It serves the call that the thread is running.
void* allocate_workspace(size_t bytes);

}  // namespace opl
