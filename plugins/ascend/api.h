// The part of CANN's runtime API that the plugin uses, so that it builds without CANN. A test compares it with
// acl_rt.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opl::plugin::ascend {

enum Result {
  kInvalidParam = 100000,
  kRepeatInitialize = 100002,
  kParamInvalid = 107000,
  kInvalidDeviceId = 107001,
  kContextNull = 107002,
  kStreamContext = 107003,
  kMemoryAllocation = 207001,
  kNoDevice = 207004,
  kAiCoreTimeout = 507014,
  kAiCoreException = 507015,
  kVectorCoreException = 507035,
  kDriverError = 507899,
};
enum DeviceAttribute { kAiCores = 101, kVectorCores = 201, kUnifiedBuffer = 204, kNpuArch = 601 };
enum CopyKind { kHostToDevice = 1, kDeviceToHost = 2 };
enum { kHugePagesFirst = 0, kMagicOption = 2, kThreadLevel = 0 };
enum Magic : uint32_t { kAiCoreMagic = 0x43554245, kVectorMagic = 0x41415246, kCubeMagic = 0x41494343 };

struct LoadOption {
  int32_t type;
  uint32_t value[4];
};

struct LoadOptions {
  LoadOption* options;
  size_t count;
};

// X(exported name, parameters). Each returns a Result.
#define OPL_ACL_CALLS(X)                                                                                   \
  X(aclInit, (const char* config))                                                                         \
  X(aclrtGetDeviceCount, (uint32_t * count))                                                               \
  X(aclrtGetDevice, (int32_t * device))                                                                    \
  X(aclrtSetDevice, (int32_t device))                                                                      \
  X(aclrtGetCurrentContext, (void** context))                                                              \
  X(aclrtSetCurrentContext, (void* context))                                                               \
  X(aclrtGetDeviceInfo, (uint32_t device, int attribute, int64_t* value))                                  \
  X(aclrtMalloc, (void** address, size_t bytes, int policy))                                               \
  X(aclrtFree, (void* address))                                                                            \
  X(aclrtMemcpy, (void* to, size_t room, const void* from, size_t bytes, int kind))                        \
  X(aclrtMemsetAsync, (void* to, size_t room, int32_t byte, size_t bytes, void* stream))                   \
  X(aclrtSynchronizeStream, (void* stream))                                                                \
  X(aclrtBinaryLoadFromData, (const void* image, size_t bytes, const LoadOptions* options, void** binary)) \
  X(aclrtBinaryGetFunction, (void* binary, const char* name, void** function))                             \
  X(aclrtBinaryUnLoad, (void* binary))                                                                     \
  X(aclrtKernelArgsInit, (void* function, void** arguments))                                               \
  X(aclrtKernelArgsAppend, (void* arguments, void* value, size_t bytes, void** param))                     \
  X(aclrtKernelArgsFinalize, (void* arguments))                                                            \
  X(aclrtLaunchKernelWithConfig,                                                                           \
    (void* function, uint32_t blocks, void* stream, void* config, void* arguments, void* reserved))

// The first three came with CANN 9.1.
#define OPL_ACL_OPTIONAL_CALLS(X)                                                                                 \
  X(aclrtFunctionGetParamCount, (const void* function, size_t* count))                                            \
  X(aclrtFunctionGetParamInfo, (const void* function, size_t position, size_t* offset, size_t* bytes))            \
  X(aclrtLaunchKernelWithArgsArray, (void* function, uint32_t blocks, void* stream, void* config, void** values)) \
  X(aclrtGetLastError, (int level))                                                                               \
  X(aclmdlRICaptureThreadExchangeMode, (int* mode))

struct Api {
#define OPL_DECLARE(name, parameters) int(*name) parameters = nullptr;  // NOLINT(bugprone-macro-parentheses)
  OPL_ACL_CALLS(OPL_DECLARE)
  OPL_ACL_OPTIONAL_CALLS(OPL_DECLARE)
#undef OPL_DECLARE
  const char* (*aclrtGetSocName)() = nullptr;
  const char* (*aclGetRecentErrMsg)() = nullptr;
};

}  // namespace opl::plugin::ascend
