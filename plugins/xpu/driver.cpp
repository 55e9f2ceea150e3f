#include "xpu/driver.h"

#include <algorithm>
#include <numeric>

#include "support/elf.h"
#include "support/library.h"
#include "xpu/kernels.h"
#include "xpu/targets.h"

namespace opl::plugin::xpu {
namespace {

constexpr int kFirstOwnCode = 700;
constexpr int kNoDevice = 703;

// The runtime's own table is inline in its header.
constexpr std::pair<int, std::string_view> kMeanings[] = {
    {701, "no such device, or the stream is another device's"},
    {702, "the runtime is not initialised"},
    {kNoDevice, "no device"},
    {704, "the runtime and the driver are of different versions"},
    {705, "out of device memory"},
    {706, "out of host memory"},
    {707, "an invalid parameter"},
    {708, "no such kernel"},
    {712, "the device does not support this"},
    {713, "an earlier kernel faulted, and the process must restart"},
    {714, "a kernel faulted"},
    {715, "a kernel timed out"},
    {716, "the device is busy"},
    {717, "the stream has been destroyed"},
    {718, "an uncorrectable memory error"},
    {719, "the device is too hot"},
    {801, "the device was reset"},
    {802, "a hardware fault"},
};

}  // namespace

XreDriver::XreDriver(const fs::path& runtime) : runtime_(runtime) {
  try {
    const Library library(runtime, /*lazy=*/true);
#define OPL_GET(name, parameters) library.get(#name, api_.name);
#define OPL_FIND(name, parameters) library.find(#name, api_.name);
    OPL_XPU_CALLS(OPL_GET)
    OPL_XPU_OPTIONAL_CALLS(OPL_FIND)
  } catch (const Error& error) {
    fail(OPL_NOT_AVAILABLE, "XRE's runtime cannot be used (", error.what(), "); install XRE 4 or 5, and put ",
         runtime.parent_path(), " on LD_LIBRARY_PATH");
  }
  const int result = api_.xpu_device_count(&count_);
  if (result == 0 && count_ > 0) return;
  const bool has_driver = fs::exists("/dev/xpuctrl");
  fail(has_driver && result != 0 ? OPL_DEVICE_ERROR : OPL_NOT_AVAILABLE, runtime, " shows no device (",
       explain(result == 0 ? kNoDevice : result), "); ",
       has_driver ? "check XPU_VISIBLE_DEVICES, CUDA_VISIBLE_DEVICES and `xpu-smi`"
                  : "there is no /dev/xpuctrl, so install Kunlunxin's driver or, in a container, pass /dev/xpu* in");
}

int XreDriver::current() const {
  int device = 0;
  check(api_.xpu_current_device(&device), "xpu_current_device");
  return device % kFirstSimulatorDevice;
}

uint64_t XreDriver::attribute(int ordinal, DeviceAttribute which) const {
  uint64_t value = 0;
  check(api_.xpu_device_get_attr(&value, which, ordinal), "xpu_device_get_attr");
  return value;
}

TargetInfo XreDriver::device(int ordinal) const {
  const uint64_t model = attribute(ordinal, kModel);
  const Generation& generation = generation_of_model(model);
  return {std::string(generation.name),
          {static_cast<int64_t>(attribute(ordinal, kClusters)), generation.cores, 0},
          cat("Kunlunxin KL", generation.number, ", model ", model)};
}

intptr_t XreDriver::enter(int ordinal) const {
  const int previous = current();
  if (previous == ordinal) return kUnchanged;
  check(api_.xpu_set_device(ordinal), "xpu_set_device");
  return previous;
}

// Loading code that needs another runtime would bring a second one into the process.
void XreDriver::check_linked_runtime(std::string_view library) const {
  const size_t start = library.find("libxpurt");
  if (start == std::string_view::npos) return;
  const std::string needed(library.substr(start, library.find('\0', start) - start));
  if (!loaded_library(needed).empty()) return;
  fail(OPL_NOT_AVAILABLE, "it was built against the XRE whose runtime is ", needed, ", but this process uses ",
       runtime_, "; build it again with that XRE");
}

Kernel* XreDriver::load(const OplCode& code) const {
  const std::string_view bytes(code.bytes, code.byte_count);
  if (is_elf(bytes)) check_linked_runtime(bytes);
  return load_kernel(*this, code);
}

// XRE has no memset. XRE 4 has no queued copy either, so there this waits for the stream.
void XreDriver::zero(char* to, size_t bytes, void* stream) const {
  constexpr size_t kChunk = size_t{4} << 20;
  static const void* const zeros = std::calloc(kChunk, 1);
  if (!api_.xpu_memcpy_async) sync(stream);
  for (size_t done = 0; done < bytes; done += kChunk) {
    const size_t count = std::min(kChunk, bytes - done);
    check(api_.xpu_memcpy_async ? api_.xpu_memcpy_async(to + done, zeros, count, kHostToDevice, stream)
                                : api_.xpu_memcpy(to + done, zeros, count, kHostToDevice),
          "zeroing device memory");
  }
}

void XreDriver::memory(OplMemoryOp op, void* stream, void*& to, const void* from, size_t bytes) const {
  switch (op) {
    case OPL_MEMORY_ALLOCATE:
      return check(api_.xpu_malloc(&to, bytes, kMainMemory), "allocating device memory");
    case OPL_MEMORY_FREE:
      return check(api_.xpu_free(to), "freeing device memory");
    case OPL_MEMORY_UPLOAD:
      sync(stream);
      return check(api_.xpu_memcpy(to, from, bytes, kHostToDevice), "copying to the device");
    case OPL_MEMORY_DOWNLOAD:
      sync(stream);
      return check(api_.xpu_memcpy(to, from, bytes, kDeviceToHost), "copying from the device");
    case OPL_MEMORY_ZERO:
      return zero(static_cast<char*>(to), bytes, stream);
  }
}

std::string XreDriver::explain(int code) const {
  const int size = std::abs(code);
  std::string meaning = size < kFirstOwnCode ? system_message(size) : "";
  for (const auto& [known, text] : kMeanings) {
    if (known == size) meaning = text;
  }
  return cat("XRE error ", size, meaning.empty() ? "" : ": ", meaning);
}

std::vector<Assumption> XreDriver::assumptions(int ordinal) const {
  constexpr uint64_t kLeastMemory = uint64_t{1} << 30;
  uint32_t runtime[2] = {};
  uint32_t driver[2] = {};
  const bool versioned = api_.xpu_get_runtime_version(&runtime[0], &runtime[1]) == 0 &&
                         api_.xpu_get_driver_version(&driver[0], &driver[1]) == 0;
  std::vector<int> ids(count_);
  std::vector<int> ordinals(count_);
  std::iota(ordinals.begin(), ordinals.end(), 0);
  check(api_.xpu_device_list(ids.data()), "xpu_device_list");
  std::vector<fs::path> copies = loaded_libraries("libxpurt");
  return {
      {"the runtime has every call of XRE 4.33", versioned,
       cat("runtime ", join(runtime, "."), " and driver ", join(driver, "."), "; ",
           api_.xpu_memcpy_async ? "with" : "without", " xpu_memcpy_async")},
      {"the process has one copy of the runtime", copies.size() == 1, join(copies)},
      {"device ids count from 0", ids == ordinals, join(ids)},
      {"the attributes are numbered as in XRE 4.33",
       attribute(ordinal, kMemory) >= kLeastMemory && attribute(ordinal, kClusters) - 1 < kMostClusters,
       cat("model ", attribute(ordinal, kModel), ", ", attribute(ordinal, kClusters), " clusters, ",
           attribute(ordinal, kMemory), " bytes")},
  };
}

}  // namespace opl::plugin::xpu
