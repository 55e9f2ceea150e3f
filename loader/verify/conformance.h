#pragma once

#include "tasks/task.h"

namespace opl {

// Checks a plugin against the ABI's contract and its own assumptions, and runs its probes.
Json verify_plugin_task(const Task& task);

}  // namespace opl
