// The plugins' GPU probes, built for the CPU. The stand-in GPU drivers run these in place of the real compilers' code.
#include <string>

#define __global__  // NOLINT(bugprone-reserved-identifier)
#define STAND_IN_ARCHITECTURE ""
#define STAND_IN_ALIGNMENT 8
#define STAND_IN_LAUNCH(...)
#include "double.h"
#include "include/stand_in_kernel.h"

namespace {
thread_local struct { unsigned x; } threadIdx, blockIdx, gridDim;
}  // namespace

#include "../../plugins/probes/probes.cu"  // NOLINT(bugprone-suspicious-include)

void stand_in::run_if_probe(const std::string& name, unsigned blocks, unsigned threads, void** params) {
  const KernelRecord* record = name == "parameters"          ? &Described<parameters>::kRecord
                               : name == "narrow_parameters" ? &Described<narrow_parameters>::kRecord
                               : name == "count_blocks"      ? &Described<count_blocks>::kRecord
                                                             : nullptr;
  if (!record) return;
  char buffer[64];
  for (size_t i = 0; i < record->count; ++i) std::memcpy(buffer + record->offset(i), params[i], record->sizes[i]);
  for (gridDim.x = blocks, blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) record->run(buffer);
  }
}
