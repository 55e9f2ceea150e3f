#pragma once

#include "common/host_library.h"

namespace opl::plugin::cpu {

void read_thread_setting();

// How many threads a large call uses.
int team_size();

// Divides the launch's split among threads, and returns the result of the earliest part that has one. The threads
// are those of the OpenMP runtime that the process has, if any, since two teams would fight over the cores.
int run_split(const HostLibrary& code, const OplLaunch& launch, int64_t cost);

}  // namespace opl::plugin::cpu
