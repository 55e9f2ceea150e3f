// Stands in for CANN's libacl_rt.so, with the calls of 8.5 or, if CANN_9_1 is defined, of 9.1. Devices are SoC names.
// A device ELF is a shared library from the stand-in compiler, in which a kernel is a KernelRecord.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "include/stand_in_kernel.h"
#include "queues.h"

using namespace stand_in;

namespace {

enum {
  kBadParam = 100000,
  kUninitialized = 100001,
  kRepeatInitialize = 100002,
  kInvalid = 107000,
  kBadDevice = 107001,
  kNoContext = 107002,
  kOtherContext = 107003,
  kUnsupported = 207000,
  kNone = 207004,
  kVectorFault = 507035,
};

struct Binary {
  int device;
  void* library;
};

struct Function {
  int device;
  std::string name;
  const KernelRecord* record;
};

struct Arguments {
  std::string bytes;
  bool final = false;
};

std::atomic<bool> initialized{false};
thread_local int current = -1;
thread_local int last_error = 0;
thread_local long block_index = 0;
thread_local long block_count = 0;

int failing(int code) { return last_error = code; }

std::string architecture(int device) {
  const std::string& soc = devices()[device];
  return soc.starts_with("Ascend310P") ? "dav-2002" : soc.starts_with("Ascend950") ? "dav-3510" : "dav-2201";
}

int launch(const Function& function, uint32_t blocks, void* stream, std::string bytes, const char* route) {
  if (function.device != current || !is_stream_of(stream, current)) return failing(kOtherContext);
  if (blocks == 0) return failing(kInvalid);
  note("launch", function.name, "device", current, "stream", number(stream), "blocks", blocks, "route", route);
  bytes.resize(1024, '\xFF');
  machine().queue(current, stream, [=, record = function.record] {
    for (block_count = blocks, block_index = 0; block_index < blocks; ++block_index) record->run(bytes.data());
  });
  return 0;
}

std::string packed(const KernelRecord& record, const void* const* values) {
  std::string bytes(record.offset(record.count), '\xFF');
  for (size_t i = 0; i < record.count; ++i) std::memcpy(&bytes[record.offset(i)], values[i], record.sizes[i]);
  return bytes;
}

}  // namespace

#define MAY_FAIL() \
  if (const int code = initialized ? injected(__func__) : kUninitialized) return failing(code)
#define ON_DEVICE() \
  MAY_FAIL();       \
  if (current < 0) return failing(kNoContext)

extern "C" {

int aclInit(const char* /*config*/) {
  note("init");
  return initialized.exchange(true) ? kRepeatInitialize : injected("aclInit");
}

int aclFinalize() { std::abort(); }
int aclrtResetDevice(int32_t /*device*/) { std::abort(); }
int aclrtGetLastError(int /*level*/) { return std::exchange(last_error, 0); }
const char* aclGetRecentErrMsg() { return last_error == 0 ? nullptr : "EE1001: the stand-in's details"; }
const char* aclrtGetSocName() { return devices().empty() ? nullptr : devices()[0].c_str(); }

int aclrtGetDeviceCount(uint32_t* count) {
  MAY_FAIL();
  return devices().empty() ? failing(kNone) : (*count = devices().size(), 0);
}

int aclrtGetDevice(int32_t* device) {
  ON_DEVICE();
  return *device = current, 0;
}

int aclrtSetDevice(int32_t device) {
  MAY_FAIL();
  note("set-device", device);
  return is_device(device) ? (current = device, 0) : failing(kBadDevice);
}

int aclrtGetCurrentContext(intptr_t* context) {
  ON_DEVICE();
  return *context = 1000 + current, 0;
}

int aclrtSetCurrentContext(intptr_t context) {
  return is_device(static_cast<int>(context - 1000)) ? (current = static_cast<int>(context - 1000), 0)
                                                     : failing(kBadParam);
}

int aclrtGetDeviceInfo(uint32_t device, int attribute, int64_t* value) {
  MAY_FAIL();
  if (!is_device(static_cast<int>(device))) return failing(kBadDevice);
#ifdef CANN_9_1
  if (attribute == 601) return *value = std::stoi(architecture(static_cast<int>(device)).substr(4)), 0;
#endif
  return attribute == 101 || attribute == 201 ? (*value = attribute == 101 ? 2 : 4, 0) : failing(kBadParam);
}

int aclrtMalloc(void** address, size_t bytes, int policy) {
  ON_DEVICE();
  if (const int code = unsafe_in_capture("aclrtMalloc")) return failing(code);
  return bytes == 0 || policy != 0 ? failing(kBadParam) : (*address = machine().allocate(current, bytes), 0);
}

int aclrtFree(void* address) { return machine().release(address) ? 0 : failing(kBadParam); }

// It does not wait for any stream.
int aclrtMemcpy(void* to, size_t room, const void* from, size_t bytes, int kind) {
  ON_DEVICE();
  if (bytes > room || (kind != 1 && kind != 2) || !machine().holds(current, kind == 1 ? to : from, bytes))
    return failing(kBadParam);
  return copy(to, from, bytes);
}

int aclrtMemsetAsync(void* to, size_t room, int32_t byte, size_t bytes, void* stream) {
  ON_DEVICE();
  if (!is_stream_of(stream, current)) return failing(kOtherContext);
  if (bytes > room || !machine().holds(current, to, bytes)) return failing(kBadParam);
  return machine().queue(current, stream, [=] { std::memset(to, byte, bytes); }), 0;
}

int aclrtSynchronizeStream(void* stream) {
  ON_DEVICE();
  if (!is_stream_of(stream, current)) return failing(kOtherContext);
  return machine().drain(current, stream) ? 0 : failing(kVectorFault);
}

int aclmdlRICaptureThreadExchangeMode(int* mode) { return exchange_capture_mode(mode); }

int aclrtBinaryLoadFromData(const void* image, size_t bytes, const std::pair<const uint32_t*, size_t>* options,
                            Binary** binary) {
  ON_DEVICE();
  if (const int code = unsafe_in_capture("aclrtBinaryLoadFromData")) return failing(code);
  if (!options || options->second != 1 || options->first[0] != 2) return failing(kBadParam);
  const int file = memfd_create("device-elf", 0);
  if (write(file, image, bytes) != static_cast<ssize_t>(bytes)) std::abort();
  void* library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
  const auto* built_for = static_cast<const char*>(library ? dlsym(library, "stand_in_device_elf") : nullptr);
  if (!built_for || built_for != architecture(current)) return failing(kInvalid);
  note("load", "device", current, "magic", options->first[1]);
  return *binary = new Binary{current, library}, 0;
}

int aclrtBinaryUnLoad(Binary* binary) {
  return binary->device == current ? (delete binary, 0) : failing(kOtherContext);
}

int aclrtBinaryGetFunction(Binary* binary, const char* name, Function** function) {
  ON_DEVICE();
  const void* record = dlsym(binary->library, (std::string(name) + "_record").c_str());
  return record ? (*function = new Function{binary->device, name, static_cast<const KernelRecord*>(record)}, 0)
                : failing(kInvalid);
}

int aclrtKernelArgsInit(Function* /*function*/, Arguments** arguments) {
  thread_local Arguments reused;
  return *arguments = &(reused = {}), 0;
}

int aclrtKernelArgsAppend(Arguments* arguments, void* value, size_t bytes, void** param) {
  if (!param || !value) return failing(kBadParam);
  if (arguments->final) return failing(kUnsupported);
  arguments->bytes.resize((arguments->bytes.size() + 7) / 8 * 8, '\xFF');
  return arguments->bytes.append(static_cast<char*>(value), bytes), 0;
}

int aclrtKernelArgsFinalize(Arguments* arguments) { return arguments->final = true, 0; }

int aclrtLaunchKernelWithConfig(Function* function, uint32_t blocks, void* stream, void* /*config*/,
                                Arguments* arguments, void* reserved) {
  ON_DEVICE();
  return !arguments->final || reserved ? failing(kBadParam)
                                       : launch(*function, blocks, stream, arguments->bytes, "handle");
}

#ifdef CANN_9_1
// DOUBLE_OLD_BINARIES stands for code from before 9.1, which has no record of its parameters.
int aclrtFunctionGetParamCount(const Function* function, size_t* count) {
  return variable("DOUBLE_OLD_BINARIES").empty() ? (*count = function->record->count, 0) : failing(kInvalid);
}

int aclrtFunctionGetParamInfo(const Function* function, size_t position, size_t* offset, size_t* bytes) {
  if (position >= function->record->count) return failing(kInvalid);
  return *offset = function->record->offset(position), *bytes = function->record->sizes[position], 0;
}

int aclrtLaunchKernelWithArgsArray(Function* function, uint32_t blocks, void* stream, void* /*config*/, void** values) {
  ON_DEVICE();
  if (!variable("DOUBLE_OLD_BINARIES").empty()) return failing(kInvalid);
  return launch(*function, blocks, stream, packed(*function->record, values), "array");
}
#endif

// For the other stand-ins.
long stand_in_block(bool count) { return count ? block_count : block_index; }

int stand_in_launch(const KernelRecord* record, unsigned blocks, void* stream, const void* const* values) {
  ON_DEVICE();
  return launch({current, "from-host-code", record}, blocks, stream, packed(*record, values), "host");
}

int stand_in_queue(void* stream, const std::function<void()>* work) {
  ON_DEVICE();
  return is_stream_of(stream, current) ? (machine().queue(current, stream, *work), 0) : failing(kOtherContext);
}

bool stand_in_holds(const void* address, size_t bytes) { return machine().holds(current, address, bytes); }
}
