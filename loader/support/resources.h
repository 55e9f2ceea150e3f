#pragma once

#include <cstdint>

namespace opl {

// The CPUs that this process may keep busy: the least of its affinity and its cgroups' quotas.
int usable_cpus();

// The least of the machine's memory and the cgroups' limits, in bytes.
int64_t usable_memory();

}  // namespace opl
