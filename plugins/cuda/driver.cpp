#include "cuda/driver.h"

#include <atomic>
#include <cstring>

#include "common/fork.h"
#include "cuda/api.h"
#include "cuda/look_alike.h"
#include "cuda/targets.h"
#include "support/elf.h"

namespace opl::plugin::cuda {
namespace {

constexpr int kOldestDriver = 12000;
constexpr gpu::CommonNames kCommonNames = {"cuMemAlloc_v2",
                                           "cuMemFree_v2",
                                           "cuMemcpyHtoD_v2",
                                           "cuMemcpyDtoH_v2",
                                           "cuMemsetD8Async",
                                           "cuStreamSynchronize",
                                           "cuThreadExchangeStreamCaptureMode"};

std::string version_text(int version) { return cat(version / 1000, '.', version % 1000 / 10); }

Library open_library() {
  try {
    return open_genuine("libcuda.so.1", "cuInit");
  } catch (const Error& error) {
    fail(OPL_NOT_AVAILABLE, "no NVIDIA driver (", error.what(), "); install one or, in a container, pass the GPU in");
  }
}

int ask_version(const Library& library) {
  int (*get_version)(int*) = nullptr;
  library.get("cuDriverGetVersion", get_version);
  int version = 0;
  if (get_version(&version) == kStubLibrary) {
    fail(OPL_NOT_AVAILABLE, library_of(library.get("cuInit")),
         " is the toolkit's stub, not a driver; take its folder off LD_LIBRARY_PATH");
  }
  return version;
}

std::string remedy(int code) {
  switch (code) {
    case kNotInitialized:
      return is_forked_child() ? "a forked process cannot use its parent's driver; start workers with 'spawn'" : "";
    case kNoDevice:
      return cat("the driver shows no device (CUDA_VISIBLE_DEVICES is '", environment("CUDA_VISIBLE_DEVICES"), "')");
    case kSystemDriverMismatch:
      return "libcuda and the kernel module are of different versions; reboot after a driver upgrade";
    case kCompatNotSupportedOnDevice:
      return "this GPU cannot use the forward-compatibility package; take its compat folder off the library path";
    case kUnsupportedPtxVersion:
      return "the PTX is newer than the driver; upgrade the driver, or build a cubin";
    case kNoBinaryForGpu:
      return "the code is for another GPU";
    case kLaunchOutOfResources:
      return "the block needs more registers than the device has; make it smaller";
    case kInvalidClusterSize:
      return "the device cannot run a cluster of this size, or the grid is not a multiple of it";
    case kIllegalAddress:
    case kAssert:
    case kLaunchFailed:
      return "an earlier kernel faulted and the process must restart; CUDA_LAUNCH_BLOCKING=1 shows which";
    case kCaptureInvalidated:
      return "an earlier call spoilt the graph that this stream is capturing";
    case kCaptureImplicit:
      return "another stream is capturing a graph; pass that one as stream=";
    default:
      return "";
  }
}

// The driver takes no length, and reads a truncated image past its end.
void check_whole(std::string_view image, bool ptx) {
  struct FatbinHeader {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t size;
  } header{};
  constexpr uint32_t kFatbinMagic = 0xBA55ED50;
  image.copy(reinterpret_cast<char*>(&header), sizeof header);
  const bool whole = header.magic == kFatbinMagic
                         ? image.size() >= std::max<size_t>(header.header_size, sizeof header) &&
                               header.size <= image.size() - header.header_size
                     : is_elf(image) ? is_whole_elf(image)
                                     : ptx || image.find(".version") != std::string_view::npos;
  if (!whole) fail(OPL_NOT_AVAILABLE, "it is not a whole cubin, fatbin or PTX file");
}

class CudaDriver final : public gpu::Driver {
 public:
  CudaDriver(const Library& library, int version) : Driver(library, kCommonNames), version_(version) {
#define OPL_GET(name, parameters) library.get(#name, api_.name);
#define OPL_FIND(name, parameters) library.find(#name, api_.name);
    OPL_CUDA_CALLS(OPL_GET)
    OPL_CUDA_OPTIONAL_CALLS(OPL_FIND)
    const int result = api_.cuInit(0);
    check(result, "cuInit", result == kNoDevice ? OPL_NOT_AVAILABLE : OPL_DEVICE_ERROR);
    int count = 0;
    check(api_.cuDeviceGetCount(&count), "cuDeviceGetCount");
    contexts_ = std::vector<std::atomic<void*>>(count);
    handles_.resize(count);
    for (int i = 0; i < count; ++i) check(api_.cuDeviceGet(&handles_[i], i), "cuDeviceGet");
  }

  DeviceCount devices() const override { return {static_cast<int>(contexts_.size()), std::max(current_device(), 0)}; }

  TargetInfo device(int ordinal) const override {
    char name[256] = {};
    check(api_.cuDeviceGetName(name, sizeof name - 1, handles_[ordinal]), "cuDeviceGetName");
    const Arch arch = Arch::of_device(attribute(ordinal, kMajor), attribute(ordinal, kMinor));
    return {arch.text(), {attribute(ordinal, kMultiprocessors), 32, attribute(ordinal, kSharedOptIn)}, name};
  }

  // A context of the device that is current stays so: it may be a green one, or an engine's own. Otherwise the primary
  // one is used, as frameworks do. That costs device memory, so it is retained only then.
  intptr_t enter(int ordinal) const override {
    void* primary = contexts_[ordinal].load(std::memory_order_acquire);
    void* current = nullptr;
    check(api_.cuCtxGetCurrent(&current), "cuCtxGetCurrent");
    if (current && (current == primary || current_device() == handles_[ordinal])) return kUnchanged;
    if (!primary) {
      check(api_.cuDevicePrimaryCtxRetain(&primary, handles_[ordinal]), "cuDevicePrimaryCtxRetain");
      contexts_[ordinal] = primary;
    }
    check(api_.cuCtxPushCurrent_v2(primary), "cuCtxPushCurrent");
    return 0;
  }

  void leave(intptr_t /*previous*/) const override {
    void* ours = nullptr;
    api_.cuCtxPopCurrent_v2(&ours);
  }

  void check_toolkit(int version) const override {
    if (version / 1000 <= version_ / 1000) return;
    fail(OPL_NOT_AVAILABLE, "it was built with CUDA ", version_text(version), ", but the driver is for CUDA ",
         version_text(version_), "; upgrade the driver, or build with a CUDA ", version_ / 1000, " compiler");
  }

  gpu::Function load_function(const OplCode& code, const std::string& symbol) const override {
    check_whole({code.bytes, code.byte_count},
                std::string_view(code.target).starts_with("compute_") && code.byte_count != 0);
    void* library = nullptr;
    check(api_.cuLibraryLoadData(&library, code.bytes, nullptr, nullptr, 0, nullptr, nullptr, 0), "cuLibraryLoadData",
          OPL_NOT_AVAILABLE);
    try {
      void* kernel = nullptr;
      void* function = nullptr;
      check(api_.cuLibraryGetKernel(&kernel, library, symbol.c_str()), ("looking up " + symbol).c_str(),
            OPL_NOT_AVAILABLE);
      // Loading is lazy: only this shows whether the code suits the device.
      check(api_.cuKernelGetFunction(&function, kernel), "cuKernelGetFunction", OPL_NOT_AVAILABLE);
      if (api_.cuKernelGetParamInfo) check_param_sizes(symbol, param_sizes(kernel), code);
      // A function belongs to one context, while a kernel runs in that of the stream.
      return {kernel, raise_limits(kernel, function, code)};
    } catch (const Error&) {
      api_.cuLibraryUnload(library);
      throw;
    }
  }

  void launch(const gpu::Function& function, const OplLaunch& launch) const override {
    LaunchAttribute attributes[2];
    LaunchConfig config{{}, {}, static_cast<unsigned>(launch.shared), launch.stream, attributes, 0};
    for (int k = 0; k < 3; ++k) {
      config.grid[k] = static_cast<unsigned>(launch.grid[k]);
      config.block[k] = static_cast<unsigned>(launch.block[k]);
    }
    if (const OplSettingValue& cluster = launch.settings[gpu::kCluster]; gpu::has_clusters(launch)) {
      LaunchAttribute& attribute = attributes[config.attribute_count++] = {kClusterDimension, {1, 1, 1}};
      for (int k = 0; k < cluster.count; ++k)
        attribute.value[k] = static_cast<unsigned>(std::clamp<int64_t>(cluster.values[k], 0, 1024));
    }
    // Without it a launch simply waits for the one before, which is always right.
    if (launch.settings[gpu::kPdl].values[0] != 0 && function.limits.early_launch)
      attributes[config.attribute_count++] = {kProgrammaticSerialization, {1}};
    check(api_.cuLaunchKernelEx(&config, function.handle, launch.values, nullptr), "the launch");
  }

  std::string explain(int code) const override {
    const char* name = nullptr;
    api_.cuGetErrorName(code, &name);
    const std::string advice = remedy(code);
    return cat(name ? name : "CUDA error", " (", code, ")", advice.empty() ? "" : ": ", advice);
  }

 private:
  // -1 if the thread has no context, or one that has been destroyed.
  int current_device() const {
    int device = 0;
    return api_.cuCtxGetDevice(&device) == 0 ? device : -1;
  }

  int attribute(int ordinal, DeviceAttribute which) const {
    int value = 0;
    check(api_.cuDeviceGetAttribute(&value, which, handles_[ordinal]), "cuDeviceGetAttribute");
    return value;
  }

  std::vector<size_t> param_sizes(void* kernel) const {
    std::vector<size_t> sizes;
    for (size_t offset = 0, size = 0; api_.cuKernelGetParamInfo(kernel, sizes.size(), &offset, &size) == 0;)
      sizes.push_back(size);
    return sizes;
  }

  // As __CUDA_ARCH__ was, in tens. What oploader compiled has a version in its metadata and is for its target; a binary
  // from elsewhere may be a fatbin that holds only older PTX.
  int built_for(void* function, const OplCode& code) const {
    const std::optional<Arch> target = Arch::parse(code.target);
    if (target && std::strchr(code.metadata, '\n')) return target->number;
    int version = 0;
    check(api_.cuFuncGetAttribute(&version, kPtxVersion, function), "cuFuncGetAttribute");
    return version;
  }

  // Once, to all that the device has, since setting an attribute takes locks that a launch should not.
  gpu::Limits raise_limits(void* kernel, void* function, const OplCode& code) const {
    int threads = 0;
    int static_shared = 0;
    check(api_.cuFuncGetAttribute(&threads, kMaxThreads, function), "cuFuncGetAttribute");
    check(api_.cuFuncGetAttribute(&static_shared, kStaticShared, function), "cuFuncGetAttribute");
    const int dynamic_shared = attribute(code.device, kSharedOptIn) - static_shared;
    const auto set = [&](FunctionAttribute which, int value) {
      check(api_.cuKernelSetAttribute(which, value, kernel, handles_[code.device]), "cuKernelSetAttribute");
    };
    set(kMaxDynamicShared, dynamic_shared);
    const bool hopper_or_later = attribute(code.device, kMajor) >= 9;
    if (hopper_or_later) set(kNonPortableCluster, 1);
    return {.block_threads = threads,
            .dynamic_shared = dynamic_shared,
            .grid = {INT32_MAX, UINT16_MAX, UINT16_MAX},
            .clusters = hopper_or_later,
            .early_launch = hopper_or_later && built_for(function, code) >= 90};
  }

  Api api_;
  int version_;
  std::vector<int> handles_;
  mutable std::vector<std::atomic<void*>> contexts_;
};

}  // namespace

int driver_version() {
  try {
    return ask_version(open_library());
  } catch (const Error&) {
    return 0;
  }
}

std::unique_ptr<Driver> start_driver() {
  const Library library = open_library();
  const int version = ask_version(library);
  if (version < kOldestDriver) {
    fail(OPL_DEVICE_ERROR, "the NVIDIA driver is for CUDA ", version_text(version),
         ", and oploader needs 12.0; upgrade to driver 525 or later");
  }
  return std::make_unique<CudaDriver>(library, version);
}

}  // namespace opl::plugin::cuda
