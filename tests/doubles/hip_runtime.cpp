// Stands in for libamdhip64, by the rules of HIP's runtime. Devices are target ids, such as gfx942:sramecc+:xnack-.
// DOUBLE_PARAMS gives the sizes of the parameters to log, with spaces between.
#include <map>

#include "double.h"

using namespace stand_in;

namespace {

struct Module {
  const void* given;  // HIP may keep this and not a copy
  std::string image;
  int device;
};

struct Function {
  Module* module;
  std::string name;
};

thread_local int current = 0;
thread_local int last_error = 0;

int failing(int code) { return code == 0 ? 0 : last_error = code; }
#define MAY_FAIL() \
  if (const int code = injected(__func__)) return failing(code)

// e_flags has the processor, and two bits for each feature: 2 off, 3 on, otherwise either.
bool runs(const Elf64_Ehdr& header, const std::string& device) {
  const std::map<unsigned, std::string> processors{{0x3F, "gfx90a"}, {0x4C, "gfx942"}, {0x41, "gfx1100"}};
  const auto agrees = [&](unsigned bits, const std::string& feature) {
    return bits < 2 || device.find(feature + (bits == 3 ? "+" : "-")) != std::string::npos;
  };
  const auto processor = processors.find(header.e_flags & 255);
  return processor != processors.end() && processor->second == device.substr(0, device.find(':')) &&
         agrees(header.e_flags >> 8 & 3, "xnack") && agrees(header.e_flags >> 10 & 3, "sramecc");
}

int describe(char* properties, int device, size_t size, size_t arch_name_at) {
  if (!is_device(device)) return failing(kInvalidDevice);
  std::memset(properties, 0x7F, size);
  copy(properties, "Stand-in", sizeof "Stand-in");
  return copy(properties + arch_name_at, devices()[device].c_str(), devices()[device].size() + 1);
}

}  // namespace

extern "C" {

int hipGetDeviceCount(int* count) {
  note("init");
  MAY_FAIL();
  *count = static_cast<int>(devices().size());
  return failing(*count == 0 ? kNoDevice : 0);
}

int hipGetDevice(int* device) { return *device = current, 0; }
int hipSetDevice(int device) { return is_device(device) ? (current = device, 0) : failing(kInvalidDevice); }
int hipGetLastError() { return std::exchange(last_error, 0); }

const char* hipGetErrorName(int code) {
  thread_local std::string text;
  return (text = "hipError" + std::to_string(code)).c_str();
}

int hipGetDeviceProperties(char* properties, int device) { return describe(properties, device, 792, 396); }
#ifdef BEFORE_ROCM_6
int hipRuntimeGetVersion(int* version) { return *version = 50731921, 0; }
#else
int hipRuntimeGetVersion(int* version) { return *version = 60342134, 0; }
int hipGetDevicePropertiesR0600(char* properties, int device) { return describe(properties, device, 1472, 1160); }
#endif

int hipDeviceGetAttribute(int* value, int attribute, int device) {
  const std::map<int, int> values{
      {63, 100 + device}, {74, 64 << 10}, {87, devices()[device].starts_with("gfx9") ? 64 : 32}};
  return values.contains(attribute) ? (*value = values.at(attribute), 0) : failing(kInvalidValue);
}

int hipModuleLoadData(Module** module, const void* given) {
  MAY_FAIL();
  if (const int code = unsafe_in_capture(__func__)) return failing(code);
  const std::string image = elf_image(given);
  if (elf_header(image).e_machine != EM_AMDGPU) return failing(kInvalidImage);
  if (!runs(elf_header(image), devices()[current])) return failing(kNoBinary);
  note("load", "code", "device", current);
  return *module = new Module{given, image, current}, 0;
}

int hipModuleUnload(Module* module) { return delete module, 0; }

int hipModuleGetFunction(Function** function, Module* module, const char* name) {
  if (module->device != current) std::abort();
  if (module->image.find(std::string(1, '\0') + name + ".kd") == std::string::npos) return failing(kNotFound);
  return *function = new Function{module, name}, 0;
}

int hipFuncGetAttribute(int* value, int attribute, Function* /*function*/) {
  return *value = attribute == 0 ? 1024 : 16, 0;
}

int hipModuleLaunchKernel(Function* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                          unsigned bz, unsigned shared, void* stream, void** params, void** extra) {
  MAY_FAIL();
  const Module& module = *function->module;
  if (std::memcmp(module.given, module.image.data(), module.image.size()) != 0) std::abort();
  if (module.device != current || !is_stream_of(stream, current)) return failing(kInvalidHandle);
  const unsigned grid[] = {gx, gy, gz};
  const unsigned block[] = {bx, by, bz};
  const bool empty = gx == 0 || gy == 0 || gz == 0 || bx * by * bz == 0;
  if (extra || empty || bx * by * bz > 1024 || shared > (64 << 10) - 16 || uint64_t{gx} * bx > UINT32_MAX ||
      std::max(gy, gz) > 65536)
    return failing(kInvalidValue);
  std::istringstream words(variable("DOUBLE_PARAMS"));
  note("launch", function->name, "device", current, "stream", reinterpret_cast<uintptr_t>(stream), "grid", triple(grid),
       "block", triple(block), "shared", shared, "params",
       params_text(params, {std::istream_iterator<size_t>(words), {}}));
  run_if_probe(function->name, gx, bx, params);
  return 0;
}

int hipMalloc(void** address, size_t bytes) { return allocate(address, bytes); }
int hipFree(void* address) { return std::free(address), 0; }
int hipMemcpyHtoD(void* to, const void* from, size_t bytes) { return copy(to, from, bytes); }
int hipMemcpyDtoH(void* to, const void* from, size_t bytes) { return copy(to, from, bytes); }
int hipMemsetAsync(void* to, int byte, size_t bytes, void* stream) { return fill(current, to, byte, bytes, stream); }
int hipStreamSynchronize(void* /*stream*/) { return note("synchronize"), 0; }
int hipThreadExchangeStreamCaptureMode(int* mode) { return exchange_capture_mode(mode); }

// For tests.
int double_current() { return current; }
void double_use(int device) { current = device; }
}
