#include "common/driver_backend.h"
#include "cuda/code_object.h"
#include "cuda/compilers.h"
#include "cuda/driver.h"
#include "cuda/look_alike.h"
#include "cuda/nvml.h"
#include "cuda/nvtx.h"
#include "cuda/targets.h"

namespace opl::plugin::cuda {
namespace {

constexpr int32_t kDeviceType = 2;
constexpr int32_t kManagedDeviceType = 13;

class CudaBackend final : public DriverBackend {
 public:
  Claim claim(int32_t device_type) override {
    if (device_type != kDeviceType && device_type != kManagedDeviceType)
      return {OPL_CLAIM_NO, "they are not in CUDA memory"};
    // torch on Kunlunxin calls its tensors CUDA's.
    if (const fs::path file = find_look_alike("libcuda.so.1"); !file.empty())
      return {OPL_CLAIM_NO, cat("the CUDA driver here, ", file, ", is Kunlunxin's look-alike")};
    const bool doubtful = loaded_library("libcuda.so.1").empty() && !loaded_libraries("libxpurt").empty();
    return {doubtful ? OPL_CLAIM_MAYBE : OPL_CLAIM_YES, ""};
  }

  Strings survey() override {
    try {
      return targets_from_nvml();
    } catch (const Error& error) {
      log(OPL_LOG_DEBUG, cat("asking the CUDA driver, as NVML cannot be used: ", error.what()));
      return DriverBackend::survey();
    }
  }

  TargetInfo target(const std::string& text) override { return check_target(text); }

  int rank(std::string_view built, std::string_view device) override {
    const std::optional<Arch> code = Arch::parse(built);
    const std::optional<Arch> gpu = Arch::parse(device);
    return code && gpu ? cuda::rank(*code, *gpu) : 0;
  }

  Toolchain toolchain(const std::string& kind, const std::string& /*target*/) override {
    return kind == "host" ? find_nvcc() : find_nvrtc();
  }
  Built compile(const Build& build) override {
    return build.kind == "host" ? compile_with_nvcc(build) : compile_with_nvrtc(build);
  }

  int64_t most_threads(std::string_view code, const std::string& metadata) override {
    return launch_bound(code, metadata.substr(0, metadata.find('\n')));
  }

  Kernel* load(const OplCode& code) override { return named_for_profilers(DriverBackend::load(code), code.name); }

 private:
  std::unique_ptr<Driver> start_driver() override { return cuda::start_driver(); }
};

constexpr const char* kSettingNames[] = {"nvrtc", "nvcc", nullptr};

}  // namespace
}  // namespace opl::plugin::cuda

const OplPlugin* oploader_plugin() {
  using namespace opl::plugin;
  OplPlugin description{};
  description.recipe_version = 1;
  description.name = "cuda";
  description.evidence = "hardware (H100)";
  description.device_type = cuda::kDeviceType;
  description.kinds = gpu::kKinds;
  description.settings = gpu::kLaunchKeys;
  description.options = cuda::kSettingNames;
  description.probes = kProbes;
  static const OplPlugin* const table = export_backend(description, new cuda::CudaBackend);
  return table;
}
