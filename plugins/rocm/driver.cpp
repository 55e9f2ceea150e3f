#include "rocm/driver.h"

#include <unistd.h>

#include <cerrno>

#include "rocm/api.h"
#include "rocm/code_object.h"
#include "rocm/targets.h"
#include "support/append_list.h"

namespace opl::plugin::rocm {
namespace {

constexpr gpu::CommonNames kCommonNames = {"hipMalloc",
                                           "hipFree",
                                           "hipMemcpyHtoD",
                                           "hipMemcpyDtoH",
                                           "hipMemsetAsync",
                                           "hipStreamSynchronize",
                                           "hipThreadExchangeStreamCaptureMode"};

class HipDriver final : public gpu::Driver {
 public:
  explicit HipDriver(const Library& library) : Driver(library, kCommonNames) {
#define OPL_GET(name, parameters) library.get(#name, api_.name);
    OPL_HIP_CALLS(OPL_GET)
    library.get("hipGetErrorName", api_.hipGetErrorName);
    // The bare name still fills the layout from before ROCm 6.
    library.find("hipGetDevicePropertiesR0600", api_.hipGetDeviceProperties);
    if (!api_.hipGetDeviceProperties) {
      library.get("hipGetDeviceProperties", api_.hipGetDeviceProperties);
      arch_name_at_ = kArchNameBeforeRocm6;
    }
    const int result = api_.hipGetDeviceCount(&count_);
    check(result, "hipGetDeviceCount",
          result == kNoDevice || result == kInvalidDevice ? OPL_NOT_AVAILABLE : OPL_DEVICE_ERROR);
  }

  DeviceCount devices() const override { return {count_, current()}; }

  TargetInfo device(int ordinal) const override {
    alignas(16) char properties[4096] = {};
    check(api_.hipGetDeviceProperties(properties, ordinal), "hipGetDeviceProperties");
    const std::optional<TargetId> id = TargetId::parse(properties + arch_name_at_);
    if (!id)
      fail(OPL_NOT_AVAILABLE, "device ", ordinal, " calls itself '", properties + arch_name_at_,
           "', which is not a processor that oploader knows");
    return {id->text(),
            {attribute(ordinal, kMultiprocessors), attribute(ordinal, kWarpSize), attribute(ordinal, kSharedPerBlock)},
            properties,
            id->processor};
  }

  intptr_t enter(int ordinal) const override {
    const int previous = current();
    if (previous == ordinal) return kUnchanged;
    check(api_.hipSetDevice(ordinal), "hipSetDevice");
    return previous;
  }

  void leave(intptr_t previous) const override { api_.hipSetDevice(static_cast<int>(previous)); }

  // A library that asks for another major version would load a second runtime, to which no stream of this one is known.
  void check_host_library(std::string_view image) const override {
    constexpr std::string_view kRuntime = "libamdhip64.so.";
    constexpr int kVersionsPerMajor = 10'000'000;
    const size_t at = image.find(kRuntime);
    if (at == std::string_view::npos) return;
    const std::string_view rest = image.substr(at + kRuntime.size());
    const std::optional<int64_t> wanted = parse_integer(rest.substr(0, rest.find_first_not_of("0123456789")));
    int version = 0;
    check(api_.hipRuntimeGetVersion(&version), "hipRuntimeGetVersion");
    const int running = version / kVersionsPerMajor;
    if (!wanted || *wanted == running) return;
    fail(OPL_NOT_AVAILABLE, "it was built for HIP ", *wanted, ", but this process runs HIP ", running,
         "; point OPLOADER_HIPCC at the hipcc of ROCm ", running);
  }

  gpu::Function load_function(const OplCode& code, const std::string& symbol) const override {
    // Kept for good, since HIP does not promise to copy it.
    auto image = std::make_unique<std::string>(code.bytes, code.byte_count);
    if (!is_whole_image(*image))
      fail(OPL_NOT_AVAILABLE, "it is not a whole code object or uncompressed offload bundle");
    if (const auto sizes = param_sizes(*image, symbol)) check_param_sizes(symbol, *sizes, code);
    void* module = nullptr;
    check(api_.hipModuleLoadData(&module, image->data()), "hipModuleLoadData", OPL_NOT_AVAILABLE);
    try {
      void* function = nullptr;
      int threads = 0;
      int static_shared = 0;
      check(api_.hipModuleGetFunction(&function, module, symbol.c_str()), ("looking up " + symbol).c_str(),
            OPL_NOT_AVAILABLE);
      check(api_.hipFuncGetAttribute(&threads, kMaxThreads, function), "hipFuncGetAttribute");
      check(api_.hipFuncGetAttribute(&static_shared, kStaticShared, function), "hipFuncGetAttribute");
      const gpu::Limits limits{.block_threads = threads,
                               .dynamic_shared = attribute(code.device, kSharedPerBlock) - static_shared,
                               .grid = {INT32_MAX, UINT16_MAX + 1, UINT16_MAX + 1},
                               .clusters = false,
                               .early_launch = false};
      images_.add(std::move(image));
      return {function, limits};
    } catch (const Error&) {
      api_.hipModuleUnload(module);
      throw;
    }
  }

  void launch(const gpu::Function& function, const OplLaunch& launch) const override {
    for (int k = 0; k < 3; ++k) {
      if (launch.grid[k] * launch.block[k] <= UINT32_MAX) continue;
      fail(OPL_ARGUMENT_ERROR, launch.grid[k], " blocks of ", launch.block[k],
           " threads are more than the 2^32 - 1 threads that HIP takes along one dimension; pass a smaller batch");
    }
    const auto size = [](int64_t value) { return static_cast<unsigned>(value); };
    check(api_.hipModuleLaunchKernel(function.handle, size(launch.grid[0]), size(launch.grid[1]), size(launch.grid[2]),
                                     size(launch.block[0]), size(launch.block[1]), size(launch.block[2]),
                                     size(launch.shared), launch.stream, launch.values, nullptr),
          "the launch");
  }

  std::string explain(int code) const override {
    // Otherwise the framework's next check would take this failure for its own.
    api_.hipGetLastError();
    std::string advice;
    if (code == kNoBinaryForGpu) advice = ": the code is for another GPU";
    if (code == kIllegalAddress)
      advice = ": an earlier kernel faulted and the process must restart; AMD_SERIALIZE_KERNEL=3 shows which";
    if (code == kNoDevice || code == kInvalidDevice) {
      advice = ::access("/dev/kfd", R_OK | W_OK) == 0 ? ": check HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES"
                                                      : cat(": /dev/kfd: ", system_message(errno),
                                                            "; load the amdgpu driver, and join the group 'render'");
    }
    const char* name = api_.hipGetErrorName(code);
    return cat(name ? name : "HIP error", " (", code, ")", advice);
  }

 private:
  int current() const {
    int ordinal = 0;
    check(api_.hipGetDevice(&ordinal), "hipGetDevice");
    return ordinal;
  }

  int attribute(int ordinal, DeviceAttribute which) const {
    int value = 0;
    check(api_.hipDeviceGetAttribute(&value, which, ordinal), "hipDeviceGetAttribute");
    return value;
  }

  Api api_;
  size_t arch_name_at_ = kArchNameSinceRocm6;
  int count_ = 0;
  mutable AppendList<std::unique_ptr<std::string>> images_;
};

}  // namespace

LibrarySearch search_for(const std::string& library) {
  return {library,
          {"_rocm_sdk_core/lib", "torch/lib"},
          {"ROCM_PATH", "HIP_PATH", "CONDA_PREFIX"},
          {"/opt/rocm", "/opt/rocm-*"}};
}

std::unique_ptr<Driver> start_driver() {
  // The loaded copy comes first, and must: a second would not know the framework's streams.
  const LibrarySearch search = search_for("libamdhip64");
  const std::vector<fs::path> found = search.candidates();
  if (found.empty())
    fail(OPL_NOT_AVAILABLE, "no HIP runtime (libamdhip64) in ", search.places(), "; install ROCm, or set ROCM_PATH");
  return std::make_unique<HipDriver>(Library(found.front()));
}

}  // namespace opl::plugin::rocm
