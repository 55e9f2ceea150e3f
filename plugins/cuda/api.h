// The part of CUDA's driver API that the plugin uses, so that it builds without a toolkit. A test compares it with
// cuda.h.
#pragma once

#include <cstddef>

namespace opl::plugin::cuda {

enum Result {
  kInvalidValue = 1,
  kNotInitialized = 3,
  kStubLibrary = 34,
  kNoDevice = 100,
  kInvalidImage = 200,
  kNoBinaryForGpu = 209,
  kUnsupportedPtxVersion = 222,
  kNotFound = 500,
  kIllegalAddress = 700,
  kLaunchOutOfResources = 701,
  kAssert = 710,
  kLaunchFailed = 719,
  kSystemDriverMismatch = 803,
  kCompatNotSupportedOnDevice = 804,
  kCaptureInvalidated = 901,
  kCaptureImplicit = 906,
  kInvalidClusterSize = 912,
};

enum DeviceAttribute { kMultiprocessors = 16, kMajor = 75, kMinor = 76, kSharedOptIn = 97 };
enum FunctionAttribute {
  kMaxThreads = 0,
  kStaticShared = 1,
  kPtxVersion = 5,
  kMaxDynamicShared = 8,
  kNonPortableCluster = 14
};
enum LaunchAttributeId { kClusterDimension = 4, kProgrammaticSerialization = 6 };

struct LaunchAttribute {
  int id;
  alignas(8) unsigned value[16];
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared;
  void* stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

// X(exported name, parameters). Each returns a Result.
#define OPL_CUDA_CALLS(X)                                                                                           \
  X(cuInit, (unsigned flags))                                                                                       \
  X(cuGetErrorName, (int code, const char** name))                                                                  \
  X(cuDeviceGetCount, (int* count))                                                                                 \
  X(cuDeviceGet, (int* device, int ordinal))                                                                        \
  X(cuDeviceGetName, (char* name, int size, int device))                                                            \
  X(cuDeviceGetAttribute, (int* value, int attribute, int device))                                                  \
  X(cuDevicePrimaryCtxRetain, (void** context, int device))                                                         \
  X(cuCtxGetCurrent, (void** context))                                                                              \
  X(cuCtxGetDevice, (int* device))                                                                                  \
  X(cuCtxPushCurrent_v2, (void* context))                                                                           \
  X(cuCtxPopCurrent_v2, (void** context))                                                                           \
  X(cuLibraryLoadData, (void** library, const void* code, void* jit_options, void** jit_values, unsigned jit_count, \
                        void* options, void** values, unsigned count))                                              \
  X(cuLibraryUnload, (void* library))                                                                               \
  X(cuLibraryGetKernel, (void** kernel, void* library, const char* name))                                           \
  X(cuKernelGetFunction, (void** function, void* kernel))                                                           \
  X(cuFuncGetAttribute, (int* value, int attribute, void* function))                                                \
  X(cuKernelSetAttribute, (int attribute, int value, void* kernel, int device))                                     \
  X(cuLaunchKernelEx, (const LaunchConfig* config, void* function, void** params, void** extra))

// Missing before CUDA 12.4.
#define OPL_CUDA_OPTIONAL_CALLS(X) X(cuKernelGetParamInfo, (void* kernel, size_t index, size_t* offset, size_t* size))

struct Api {
#define OPL_DECLARE(name, parameters) int(*name) parameters = nullptr;  // NOLINT(bugprone-macro-parentheses)
  OPL_CUDA_CALLS(OPL_DECLARE)
  OPL_CUDA_OPTIONAL_CALLS(OPL_DECLARE)
#undef OPL_DECLARE
};

}  // namespace opl::plugin::cuda
