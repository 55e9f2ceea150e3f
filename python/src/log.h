// Hands the library's messages to Python's logging. They may come from any thread while it holds a lock, where
// waiting for the GIL could deadlock. So they queue until some thread has it.
#pragma once

namespace opl::python {

void start_logging();

// Needs the GIL. Leaves a pending exception as it is.
void flush_log();

}  // namespace opl::python
