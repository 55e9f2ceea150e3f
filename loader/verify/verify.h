#pragma once

#include "tasks/task.h"

namespace opl {

// Runs every impl on every device, or on one plugin's, and compares what it writes with a reference. Returns a result
// for each.
Json verify_op(const LiveOp& op, const OplCaller& caller, const Plugin* only = nullptr);

Json verify_task(const Task& task);

}  // namespace opl
