#include "ascend/driver.h"

#include "ascend/aclnn.h"
#include "ascend/device_kernel.h"
#include "ascend/targets.h"
#include "common/host_kernel.h"

namespace opl::plugin::ascend {
namespace {

std::string meaning(int code) {
  switch (code) {
    case kInvalidParam:
    case kParamInvalid:
      return "an invalid parameter";
    case kInvalidDeviceId:
      return "no such device";
    case kContextNull:
      return "the thread has no device";
    case kStreamContext:
      return "the stream belongs to another device or context";
    case kMemoryAllocation:
      return "out of device memory";
    case kNoDevice:
    case kDriverError:
      return cat("no device can be used (ASCEND_RT_VISIBLE_DEVICES is '", environment("ASCEND_RT_VISIBLE_DEVICES"),
                 "'); see whether `npu-smi info` shows one and, in a container, pass /dev/davinci* in");
    case kAiCoreTimeout:
    case kAiCoreException:
    case kVectorCoreException:
      return "an earlier kernel faulted or hung; ASCEND_LAUNCH_BLOCKING=1 shows which";
    default:
      return aclnn_meaning(code);
  }
}

}  // namespace

AclDriver::AclDriver(const Cann& cann) : cann_(cann) {
  const Library library = cann.open(cann.runtime);
  try {
#define OPL_GET(name, parameters) library.get(#name, api_.name);
#define OPL_FIND(name, parameters) library.find(#name, api_.name);
    OPL_ACL_CALLS(OPL_GET)
    OPL_ACL_OPTIONAL_CALLS(OPL_FIND)
    library.get("aclrtGetSocName", api_.aclrtGetSocName);
    library.get("aclGetRecentErrMsg", api_.aclGetRecentErrMsg);
  } catch (const Error& error) {
    fail(OPL_DEVICE_ERROR, "CANN ", cann.version(), " is too old (", error.what(), "); install 8.5 or later");
  }
  const OplStatus without_devices = fs::exists("/dev/davinci_manager") ? OPL_DEVICE_ERROR : OPL_NOT_AVAILABLE;
  if (const int result = api_.aclInit(nullptr); result != kRepeatInitialize)
    check(result, cat("aclInit of ", cann.runtime).c_str(), without_devices);
  uint32_t count = 0;
  const int result = api_.aclrtGetDeviceCount(&count);
  check(result == 0 && count == 0 ? kNoDevice : result, cat("aclrtGetDeviceCount of ", cann.runtime).c_str(),
        without_devices);
  contexts_ = std::vector<std::atomic<void*>>(count);
}

DeviceCount AclDriver::devices() const {
  int32_t current = 0;
  if (api_.aclrtGetDevice(&current) != 0) take_last_error();
  return {static_cast<int>(contexts_.size()), current};
}

std::string AclDriver::soc_name() const {
  const char* name = api_.aclrtGetSocName();
  if (!name) fail(OPL_DEVICE_ERROR, "aclrtGetSocName failed: ", explain(kNoDevice));
  return name;
}

int64_t AclDriver::attribute(int ordinal, DeviceAttribute which) const {
  int64_t value = 0;
  if (api_.aclrtGetDeviceInfo(ordinal, which, &value) == 0) return value;
  take_last_error();
  return 0;
}

TargetInfo AclDriver::device(int ordinal) const {
  const std::string soc = soc_name();
  const Family& family = family_of_soc(soc);
  const int64_t cores = attribute(ordinal, family.has_separate_cores ? kVectorCores : kAiCores);
  return {std::string(family.name), {cores, 1, attribute(ordinal, kUnifiedBuffer)}, soc};
}

// A thread that had no device keeps this one: only a reset could take it away.
intptr_t AclDriver::enter(int ordinal) const {
  int32_t current = 0;
  void* previous = nullptr;
  if (api_.aclrtGetDevice(&current) != 0) {
    take_last_error();
  } else if (current == ordinal) {
    return kUnchanged;
  } else {
    check(api_.aclrtGetCurrentContext(&previous), "aclrtGetCurrentContext");
  }
  // Each aclrtSetDevice adds a reference that is never given back.
  if (void* context = contexts_[ordinal].load(std::memory_order_acquire)) {
    check(api_.aclrtSetCurrentContext(context), "aclrtSetCurrentContext");
  } else {
    check(api_.aclrtSetDevice(ordinal), "aclrtSetDevice");
    if (api_.aclrtGetCurrentContext(&context) == 0) contexts_[ordinal] = context;
  }
  return previous ? reinterpret_cast<intptr_t>(previous) : kUnchanged;
}

void AclDriver::leave(intptr_t previous) const { api_.aclrtSetCurrentContext(reinterpret_cast<void*>(previous)); }

// Chips without graphs refuse the call, and need no relaxing.
int AclDriver::exchange_capture_mode(int& mode) const {
  if (api_.aclmdlRICaptureThreadExchangeMode && api_.aclmdlRICaptureThreadExchangeMode(&mode) != 0) take_last_error();
  return 0;
}

Kernel* AclDriver::load(const OplCode& code) const {
  const std::string_view kind = code.kind;
  if (kind == "aclnn") return load_aclnn_op(*this, code);
  return kind == "host" ? new HostKernel(*this, code) : load_device_kernel(*this, code);
}

void AclDriver::memory(OplMemoryOp op, void* stream, void*& to, const void* from, size_t bytes) const {
  switch (op) {
    case OPL_MEMORY_ALLOCATE:
      return check(api_.aclrtMalloc(&to, bytes, kHugePagesFirst), "allocating device memory");
    case OPL_MEMORY_FREE:
      return check(api_.aclrtFree(to), "freeing device memory");
    case OPL_MEMORY_UPLOAD:
      return check(api_.aclrtMemcpy(to, bytes, from, bytes, kHostToDevice), "copying to the device");
    case OPL_MEMORY_DOWNLOAD:
      return check(api_.aclrtMemcpy(to, bytes, from, bytes, kDeviceToHost), "copying from the device");
    case OPL_MEMORY_ZERO:
      return check(api_.aclrtMemsetAsync(to, bytes, 0, bytes, stream), "zeroing device memory");
  }
}

void AclDriver::sync(void* stream) const { check(api_.aclrtSynchronizeStream(stream), "waiting for the stream"); }

std::string AclDriver::take_last_error() const {
  const char* recent = api_.aclGetRecentErrMsg();
  std::string details(trim(recent ? recent : ""));
  if (api_.aclrtGetLastError) api_.aclrtGetLastError(kThreadLevel);
  return details;
}

std::string AclDriver::explain(int code) const {
  const std::string details = take_last_error();
  const std::string known = meaning(code);
  return cat("CANN error ", code, known.empty() ? "" : ": ", known, details.empty() ? "" : "\n", details);
}

std::vector<Assumption> AclDriver::assumptions(int ordinal) const {
  const TargetInfo info = device(ordinal);
  const int expected = family_named(info.target).architecture;
  const int64_t architecture = attribute(ordinal, kNpuArch);
  const int again = api_.aclInit(nullptr);
  take_last_error();
  return {
      {"the runtime has every call of CANN 8.5", true,
       cat("CANN ", cann_.version(), " in ", cann_.root, "; launches by ",
           api_.aclrtLaunchKernelWithArgsArray ? "argument array (9.1)" : "argument handle (8.5)")},
      {"a second aclInit is harmless", again == 0 || again == kRepeatInitialize, cat("it returned ", again)},
      {"the SoC name gives the compiler's architecture", architecture == 0 || architecture == expected,
       cat(info.name, " is taken for dav-", expected, "; the runtime says ",
           architecture == 0 ? "nothing" : cat(architecture))},
      {"the runtime counts the cores", info.facts.units > 0,
       cat(attribute(ordinal, kAiCores), " AI cores, ", attribute(ordinal, kVectorCores), " vector cores")},
  };
}

}  // namespace opl::plugin::ascend
