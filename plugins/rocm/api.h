// The part of HIP's runtime API that the plugin uses, so that it builds without ROCm. A test compares it with
// hip_runtime_api.h.
#pragma once

#include <cstddef>

namespace opl::plugin::rocm {

enum Result { kNoDevice = 100, kInvalidDevice = 101, kNoBinaryForGpu = 209, kIllegalAddress = 700 };
enum DeviceAttribute { kMultiprocessors = 63, kSharedPerBlock = 74, kWarpSize = 87 };
enum FunctionAttribute { kMaxThreads = 0, kStaticShared = 1 };

// Where gcnArchName lies in hipDeviceProp_t, which starts with the device's name.
constexpr size_t kArchNameSinceRocm6 = 1160;
constexpr size_t kArchNameBeforeRocm6 = 396;

// X(exported name, parameters). Each returns a Result.
#define OPL_HIP_CALLS(X)                                                                                               \
  X(hipGetDeviceCount, (int* count))                                                                                   \
  X(hipGetDevice, (int* device))                                                                                       \
  X(hipSetDevice, (int device))                                                                                        \
  X(hipDeviceGetAttribute, (int* value, int attribute, int device))                                                    \
  X(hipModuleLoadData, (void** module, const void* image))                                                             \
  X(hipModuleUnload, (void* module))                                                                                   \
  X(hipModuleGetFunction, (void** function, void* module, const char* name))                                           \
  X(hipFuncGetAttribute, (int* value, int attribute, void* function))                                                  \
  X(hipRuntimeGetVersion, (int* version))                                                                              \
  X(hipGetLastError, ())                                                                                               \
  X(hipModuleLaunchKernel, (void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y, \
                            unsigned z, unsigned shared, void* stream, void** params, void** extra))

struct Api {
#define OPL_DECLARE(name, parameters) int(*name) parameters = nullptr;  // NOLINT(bugprone-macro-parentheses)
  OPL_HIP_CALLS(OPL_DECLARE)
#undef OPL_DECLARE
  const char* (*hipGetErrorName)(int code) = nullptr;
  int (*hipGetDeviceProperties)(void* properties, int device) = nullptr;
};

}  // namespace opl::plugin::rocm
