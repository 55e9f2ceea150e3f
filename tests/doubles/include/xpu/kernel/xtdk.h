// Stands in for the part of XTDK that oploader's kernels use. The stand-in runtime runs a cluster's cores in turn, and
// makes a copy only at the next mfence().
#pragma once

#include <cstdint>

#include "../runtime.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __global__
#define __device__
#define __local__
#define __shared__ static
// NOLINTEND(bugprone-reserved-identifier)

extern "C" {
int core_id();
int core_num();
int cluster_id();
int cluster_num();
void sync_cluster();
void mfence();
void GM2LM_ASYNC(const void* from, void* to, int bytes);
void LM2GM_ASYNC(const void* from, void* to, int bytes);
}

namespace stand_in {

// As with the real compiler, errors go nowhere. An image of no bytes is the address of a KernelRecord.
template <class Record>
void launch_on_xpu(const Record& record, int clusters, int cores, void* stream, const void* const* values) {
  uint64_t descriptor[8] = {};
  descriptor[1] = descriptor[4] = reinterpret_cast<uint64_t>(&record);
  xpu_launch_config(clusters, cores, stream);
  for (size_t i = 0; i < record.count; ++i) xpu_launch_argument_set(values[i], record.sizes[i], record.offset(i));
  xpu_launch_async(descriptor);
}

}  // namespace stand_in

#ifdef __XPU3__
#define STAND_IN_ALIGNMENT 8
#else
#define STAND_IN_ALIGNMENT 4
#endif
#define STAND_IN_LAUNCH(...) launch_on_xpu(__VA_ARGS__)
#include "../../stand_in_kernel.h"
