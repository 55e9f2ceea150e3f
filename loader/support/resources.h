#pragma once

#include <cstdint>

namespace opl {

// The CPUs that this process may keep busy, by the machine and its cgroups.
int cpu_quota();
// The same within the calling thread's affinity.
int usable_cpus();

// The least of the machine's memory and the cgroups' limits, in bytes.
int64_t usable_memory();

}  // namespace opl
