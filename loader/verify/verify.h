#pragma once

#include "tasks/task.h"

namespace opl {

// Runs every impl on every device, and compares what it writes with a reference.
Json verify_task(const Task& task);

}  // namespace opl
