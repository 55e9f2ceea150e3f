#include "common/driver_backend.h"
#include "rocm/code_object.h"
#include "rocm/compilers.h"
#include "rocm/driver.h"
#include "rocm/targets.h"

namespace opl::plugin::rocm {
namespace {

constexpr int32_t kDeviceType = 10;

class RocmBackend final : public DriverBackend {
 public:
  Claim claim(int32_t device_type) override {
    return device_type == kDeviceType ? Claim{OPL_CLAIM_YES, ""} : Claim{OPL_CLAIM_NO, "they are not in ROCm memory"};
  }

  // WSL has no topology files, but there a framework has loaded the runtime.
  Strings survey() override {
    const Strings processors = processors_in_sysfs();
    return processors.empty() && !loaded_libraries("libamdhip64").empty() ? DriverBackend::survey() : processors;
  }

  TargetInfo target(const std::string& text) override { return check_target(text); }

  int rank(std::string_view built, std::string_view device) override {
    const std::optional<TargetId> code = TargetId::parse(built);
    const std::optional<TargetId> gpu = TargetId::parse(device);
    return code && gpu ? rocm::rank(*code, *gpu) : 0;
  }

  Toolchain toolchain(const std::string& kind, const std::string& /*target*/) override {
    return kind == "host" ? find_hipcc() : find_hiprtc();
  }
  Built compile(const Build& build) override {
    return build.kind == "host" ? compile_with_hipcc(build) : compile_with_hiprtc(build);
  }
  int64_t most_threads(std::string_view code, const std::string& metadata) override {
    return launch_bound(code, metadata).value_or(0);
  }

 private:
  std::unique_ptr<Driver> start_driver() override { return rocm::start_driver(); }
};

constexpr const char* kSettingNames[] = {"hiprtc", "hipcc", "kfd_topology", nullptr};

}  // namespace
}  // namespace opl::plugin::rocm

const OplPlugin* oploader_plugin() {
  using namespace opl::plugin;
  OplPlugin description{};
  description.recipe_version = 1;
  description.name = "rocm";
  description.evidence = "the real compilers; loading and launching only against a test double";
  description.device_type = rocm::kDeviceType;
  description.kinds = gpu::kKinds;
  description.settings = gpu::kLaunchKeys;
  description.options = rocm::kSettingNames;
  description.probes = kProbes;
  static const OplPlugin* const table = export_backend(description, new rocm::RocmBackend);
  return table;
}
