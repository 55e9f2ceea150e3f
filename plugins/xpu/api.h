// The part of XRE's runtime API that the plugin uses, so that it builds without XRE.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opl::plugin::xpu {

enum DeviceAttribute { kModel = 4, kMemory = 5, kClusters = 7 };
enum CopyKind { kDeviceToHost = 0, kHostToDevice = 1 };
enum { kMainMemory = 0, kFirstSimulatorDevice = 64 };

// What xpu_launch_async() takes. The runtime writes to it, and keeps its address.
struct Descriptor {
  uint16_t type;   // 0 for a cluster kernel, 1 for the matrix engine's
  uint16_t place;  // 0 if the code is in host memory
  const void* code;
  uint32_t code_bytes;
  uint32_t start;
  uint32_t param_words;
  uint64_t hash;  // the key of the runtime's cache of code
  const char* name;
  void* runtime_state;
  uint64_t printf_offset;
};
static_assert(sizeof(Descriptor) == 64 && offsetof(Descriptor, code) == 8 && offsetof(Descriptor, hash) == 32);

// X(exported name, parameters). Each returns 0, or an error code that may be negated.
#define OPL_XPU_CALLS(X)                                                       \
  X(xpu_device_count, (int* count))                                            \
  X(xpu_device_list, (int* ids))                                               \
  X(xpu_current_device, (int* device))                                         \
  X(xpu_set_device, (int device))                                              \
  X(xpu_device_get_attr, (uint64_t * value, int attribute, int device))        \
  X(xpu_get_runtime_version, (uint32_t * major, uint32_t * minor))             \
  X(xpu_get_driver_version, (uint32_t * major, uint32_t * minor))              \
  X(xpu_malloc, (void** address, uint64_t bytes, int kind))                    \
  X(xpu_free, (void* address))                                                 \
  X(xpu_memcpy, (void* to, const void* from, uint64_t bytes, int kind))        \
  X(xpu_wait, (void* stream))                                                  \
  X(xpu_launch_config, (int clusters, int cores, void* stream))                \
  X(xpu_launch_argument_set, (const void* value, size_t bytes, size_t offset)) \
  X(xpu_launch_async, (void* descriptor))

// The first is XRE 5's, and the others XRE 4's.
#define OPL_XPU_FUNCTION_PARAMETERS                                                                     \
  (void** function, uint64_t code, uint32_t bytes, uint32_t start, uint32_t param_words, uint64_t hash, \
   const char* name, bool on_device)
#define OPL_XPU_OPTIONAL_CALLS(X)                                                           \
  X(xpu_memcpy_async, (void* to, const void* from, uint64_t bytes, int kind, void* stream)) \
  X(xpu_create_cl_func, OPL_XPU_FUNCTION_PARAMETERS)                                        \
  X(xpu_create_sd_func, OPL_XPU_FUNCTION_PARAMETERS)

struct Api {
#define OPL_DECLARE(name, parameters) int(*name) parameters = nullptr;  // NOLINT(bugprone-macro-parentheses)
  OPL_XPU_CALLS(OPL_DECLARE)
  OPL_XPU_OPTIONAL_CALLS(OPL_DECLARE)
#undef OPL_DECLARE
};

}  // namespace opl::plugin::xpu
