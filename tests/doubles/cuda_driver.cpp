// Stands in for libcuda.so.1, by the rules of cuda.h. Devices are compute capabilities, such as 90.
// DOUBLE_VERSION is the driver's version, or "stub" for the toolkit's stub library.
#include <unistd.h>

#include <algorithm>
#include <map>

#include "double.h"

using namespace stand_in;

namespace {

enum {
  kNotInitialized = 3,
  kStub = 34,
  kInvalidContext = 201,
  kUnsupportedPtx = 222,
  kNotSupported = 801,
  kInvalidClusterSize = 912
};

// Each device has its primary context, and one that stands for a green context or an engine's own.
struct Context {
  int device;
  bool is_primary;
};

// A launch takes either.
struct Launchable {
  Context* context;  // a function's; a kernel has none
};

struct Kernel : Launchable {
  const std::string* image;
  std::string name;
  std::map<int, int> dynamic_shared{};  // by device, where it has been raised
};

struct Function : Launchable {
  Kernel* kernel;
};

struct Attribute {
  int id;
  alignas(8) unsigned value[16];
};

struct Config {
  unsigned grid[3], block[3], shared;
  void* stream;
  Attribute* attributes;
  unsigned count;
};

std::atomic<pid_t> started_by{0};
std::atomic<bool> retained[16];
thread_local std::vector<Context*> contexts;

Context* context_of(int device, bool is_primary) {
  static Context* const all = [] {
    auto* made = new Context[32];
    for (int i = 0; i < 32; ++i) made[i] = {i / 2, i % 2 == 0};
    return made;
  }();
  return &all[2 * device + (is_primary ? 0 : 1)];
}

int current_device() { return contexts.back()->device; }

// A copy from pageable memory returns once it is staged, and ends on the default stream.
thread_local std::vector<std::pair<void*, std::string>> uploads;

void finish_uploads() {
  for (const auto& [to, bytes] : std::exchange(uploads, {})) copy(to, bytes.data(), bytes.size());
}

int version() { return std::stoi(variable("DOUBLE_VERSION", "13000")); }
bool is_stub() { return variable("DOUBLE_VERSION") == "stub"; }
int capability(int device) { return std::stoi(devices()[device]); }
int shared_limit(int device) { return capability(device) == 90 ? 227 << 10 : 99 << 10; }

int refusal(const char* call, bool needs_context) {
  if (started_by != getpid()) return kNotInitialized;
  return needs_context && contexts.empty() ? kInvalidContext : injected(call);
}
#define STARTED() \
  if (const int code = refusal(__func__, false)) return code
#define IN_CONTEXT() \
  if (const int code = refusal(__func__, true)) return code

bool is_cubin(const std::string& image) { return image.starts_with(ELFMAG); }

// What follows `mark`, such as "90a" after "-arch sm_".
std::string word_after(const std::string& image, const std::string& mark) {
  const size_t start = image.find(mark) + mark.size();
  return image.substr(start, image.find_first_of(" \n,", start) - start);
}

std::string arch_of(const std::string& image) {
  // Older compilers leave no note of their options.
  if (is_cubin(image) && image.find("-arch sm_") == std::string::npos)
    return std::to_string(elf_header(image).e_flags & 255);
  return word_after(image, is_cubin(image) ? "-arch sm_" : ".target sm_");
}

int check_runs(const std::string& image, int device) {
  const std::string arch = arch_of(image);
  const int built = std::stoi(arch);
  const bool one_major = is_cubin(image) || arch.ends_with('f');
  if (arch.ends_with('a') ? built != capability(device)
                          : built > capability(device) || (one_major && built / 10 != capability(device) / 10))
    return kNoBinary;
  const bool too_new = !is_cubin(image) && std::stoi(word_after(image, ".version ")) > version() / 1000 - 4;
  return too_new ? kUnsupportedPtx : 0;
}

// From the kernel's .nv.info section, or from the .param lines of PTX.
std::vector<size_t> param_sizes(const Kernel& kernel) {
  const std::string& image = *kernel.image;
  std::map<unsigned, size_t> sizes;
  if (!is_cubin(image)) {
    for (size_t at = 0;
         (at = image.find(kernel.name + "_param_" + std::to_string(sizes.size()))) != std::string::npos;) {
      const size_t bits = std::stoul(image.substr(image.rfind(".param .", at) + 9, 2));
      sizes.emplace(sizes.size(), bits / 8);
    }
  }
  const auto* sections =
      reinterpret_cast<const Elf64_Shdr*>(image.data() + (is_cubin(image) ? elf_header(image).e_shoff : 0));
  for (int i = 0; is_cubin(image) && i < elf_header(image).e_shnum; ++i) {
    if (image.data() + sections[elf_header(image).e_shstrndx].sh_offset + sections[i].sh_name !=
        ".nv.info." + kernel.name)
      continue;
    const auto* words = reinterpret_cast<const uint32_t*>(image.data() + sections[i].sh_offset);
    for (size_t at = 0; at < sections[i].sh_size / 4; at += 1 + ((words[at] & 255) == 4 ? words[at] >> 18 : 0)) {
      if ((words[at] & 0xFFFF) == 0x1704) sizes[words[at + 2] & 0xFFFF] = words[at + 3] >> 18;
    }
  }
  std::vector<size_t> list;
  list.reserve(sizes.size());
  for (const auto& size : sizes) list.push_back(size.second);
  return list;
}

}  // namespace

extern "C" {

int cuDriverGetVersion(int* result) { return is_stub() ? kStub : (*result = version(), 0); }

int cuGetErrorName(int code, const char** name) {
  if (is_stub()) return kStub;
  thread_local std::string text;
  *name = (text = "CUDA_ERROR_" + std::to_string(code)).c_str();
  return 0;
}

int cuInit(unsigned /*flags*/) {
  if (is_stub()) return kStub;
  note("init");
  if (started_by != 0 && started_by != getpid()) return kNotInitialized;
  if (const int code = devices().empty() ? kNoDevice : injected(__func__)) return code;
  started_by = getpid();
  return 0;
}

int cuDeviceGetCount(int* count) {
  STARTED();
  return *count = static_cast<int>(devices().size()), 0;
}

int cuDeviceGet(int* device, int ordinal) {
  STARTED();
  return is_device(ordinal) ? (*device = ordinal, 0) : kInvalidDevice;
}

int cuDeviceGetName(char* name, int size, int /*device*/) { return std::strncpy(name, "Stand-in", size), 0; }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  STARTED();
  const std::map<int, int> values{
      {75, capability(device) / 10}, {76, capability(device) % 10}, {16, 100 + device}, {97, shared_limit(device)}};
  return values.contains(attribute) ? (*value = values.at(attribute), 0) : kInvalidValue;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  STARTED();
  if (!retained[device].exchange(true)) note("retain", device);
  return *context = context_of(device, true), 0;
}

int cuCtxGetCurrent(void** context) {
  STARTED();
  return *context = contexts.empty() ? nullptr : contexts.back(), 0;
}

int cuCtxGetDevice(int* device) {
  IN_CONTEXT();
  return *device = current_device(), 0;
}

int cuCtxPushCurrent_v2(void* context) {
  STARTED();
  return contexts.push_back(static_cast<Context*>(context)), 0;
}

int cuCtxPopCurrent_v2(void** context) {
  IN_CONTEXT();
  *context = contexts.back();
  return contexts.pop_back(), 0;
}

int cuLibraryLoadData(void** library, const char* code, void*, void**, unsigned, void*, void**, unsigned) {
  STARTED();
  if (const int refused = unsafe_in_capture(__func__)) return refused;
  // A fatbin's first image follows its own header and that of the entry.
  if (std::memcmp(code, "\x50\xED\x55\xBA", 4) == 0) code += 16 + *reinterpret_cast<const uint32_t*>(code + 20);
  const std::string image = std::strncmp(code, ELFMAG, SELFMAG) == 0 ? elf_image(code) : code;
  if (is_cubin(image) ? elf_header(image).e_machine != EM_CUDA : image.find(".version") == std::string::npos)
    return kInvalidImage;
  return *library = new std::string(image), 0;
}

int cuLibraryUnload(void* library) { return delete static_cast<std::string*>(library), 0; }

int cuLibraryGetKernel(Kernel** kernel, const std::string* library, const char* name) {
  STARTED();
  const std::string mark =
      is_cubin(*library) ? std::string(".text.") + name + '\0' : std::string(".entry ") + name + '(';
  return library->find(mark) == std::string::npos ? kNotFound : (*kernel = new Kernel{{nullptr}, library, name}, 0);
}

// As under lazy loading, only now does the image meet the device.
int cuKernelGetFunction(Function** function, Kernel* kernel) {
  IN_CONTEXT();
  if (const int code = unsafe_in_capture(__func__)) return code;
  if (const int code = check_runs(*kernel->image, current_device())) return code;
  note("load", (is_cubin(*kernel->image) ? "sm_" : "compute_") + arch_of(*kernel->image), "device", current_device());
  return *function = new Function{{contexts.back()}, kernel}, 0;
}

int cuKernelGetParamInfo(Kernel* kernel, size_t index, size_t* offset, size_t* size) {
  const std::vector<size_t> sizes = param_sizes(*kernel);
  return index < sizes.size() ? (*offset = 0, *size = sizes[index], 0) : kInvalidValue;
}

int cuFuncGetAttribute(int* value, int attribute, Function* function) {
  if (attribute == 5) return *value = std::stoi(arch_of(*function->kernel->image)), 0;
  return *value = attribute == 0 ? 1024 : 16, 0;
}

int cuKernelSetAttribute(int attribute, int value, Kernel* kernel, int device) {
  if (kernel->context) return kInvalidHandle;
  if (attribute == 14) return capability(device) >= 90 ? 0 : kNotSupported;
  if (attribute != 8 || value + 16 > shared_limit(device)) return kInvalidValue;
  kernel->dynamic_shared[device] = value;
  return 0;
}

int cuLaunchKernelEx(const Config* config, Launchable* given, void** params, void** extra) {
  IN_CONTEXT();
  const int device = current_device();
  const auto stream = reinterpret_cast<uintptr_t>(config->stream);
  // Streams from 128 on, within a device's 256, are those of its other context.
  Context* const context = stream <= 2 ? contexts.back() : context_of(device, stream % 256 < 128);
  if (!is_stream_of(config->stream, device) || (given->context && given->context != context)) return kInvalidHandle;
  const Kernel& kernel = given->context ? *static_cast<Function*>(given)->kernel : *static_cast<Kernel*>(given);
  if (const int code = check_runs(*kernel.image, device)) return code;
  if (stream <= 2) finish_uploads();
  const int most_shared = kernel.dynamic_shared.contains(device) ? kernel.dynamic_shared.at(device) : 48 << 10;
  const unsigned threads = config->block[0] * config->block[1] * config->block[2];
  const bool empty = threads == 0 || std::count(config->grid, config->grid + 3, 0) != 0;
  if (extra || empty || threads > 1024 || static_cast<int>(config->shared) > most_shared) return kInvalidValue;
  std::string cluster = "none";
  bool pdl = false;
  for (const Attribute* attribute = config->attributes; attribute != config->attributes + config->count; ++attribute) {
    if (capability(device) < 90) return kNotSupported;
    if (attribute->id == 4 && config->grid[0] % attribute->value[0] != 0) return kInvalidClusterSize;
    if (attribute->id == 4) cluster = triple(attribute->value);
    pdl = pdl || (attribute->id == 6 && attribute->value[0] == 1);
  }
  note("launch", kernel.name, "device", device, "primary", context->is_primary, "stream",
       reinterpret_cast<uintptr_t>(config->stream), "grid", triple(config->grid), "block", triple(config->block),
       "shared", config->shared, "cluster", cluster, "pdl", pdl, "params", params_text(params, param_sizes(kernel)));
  run_if_probe(kernel.name, config->grid[0], config->block[0], params);
  return 0;
}

int cuMemAlloc_v2(void** address, size_t bytes) {
  IN_CONTEXT();
  return allocate(address, bytes);
}

int cuMemsetD8Async(void* to, unsigned char byte, size_t bytes, void* stream) {
  IN_CONTEXT();
  return fill(current_device(), to, byte, bytes, stream);
}

int cuStreamSynchronize(void* stream) {
  IN_CONTEXT();
  if (!stream) finish_uploads();
  return note("synchronize"), 0;
}

int cuMemFree_v2(void* address) { return std::free(address), 0; }
int cuMemcpyHtoD_v2(void* to, const void* from, size_t bytes) {
  IN_CONTEXT();
  uploads.emplace_back(to, std::string(static_cast<const char*>(from), bytes));
  return 0;
}
int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes) {
  IN_CONTEXT();
  finish_uploads();
  return copy(to, from, bytes);
}
int cuThreadExchangeStreamCaptureMode(int* mode) { return exchange_capture_mode(mode); }

// For tests: the thread's device, or -1, and making one current as a framework would.
int double_current() { return contexts.empty() ? -1 : current_device(); }
void double_use(int device) { contexts = {context_of(device, true)}; }
void double_use_own_context(int device) { contexts = {context_of(device, false)}; }
}
