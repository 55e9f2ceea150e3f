#include "common/driver_backend.h"
#include "xpu/compiler.h"
#include "xpu/kernels.h"
#include "xpu/sdk.h"
#include "xpu/targets.h"

namespace opl::plugin::xpu {
namespace {

// DLPack has no code for this vendor. Paddle uses Intel's, and torch NVIDIA's.
constexpr int32_t kPaddleDeviceType = 14;
constexpr int32_t kTorchDeviceType = 2;

class XpuBackend final : public DriverBackend {
 public:
  Claim claim(int32_t device_type) override {
    if (device_type != kPaddleDeviceType && device_type != kTorchDeviceType)
      return {OPL_CLAIM_NO, "no framework gives Kunlunxin's tensors that device type"};
    return {OPL_CLAIM_MAYBE, cat("there is an XRE at ", find_runtime())};
  }

  TargetInfo target(const std::string& text) override {
    const Generation& generation = generation_named(text);
    return {std::string(generation.name), {0, generation.cores, 0}};
  }

  int rank(std::string_view built, std::string_view device) override {
    return find_generation(built) && find_generation(built) == find_generation(device) ? 1 : 0;
  }

  Toolchain toolchain(const std::string& /*kind*/, const std::string& /*target*/) override { return find_xtdk(); }
  Built compile(const Build& build) override { return compile_with_xtdk(build); }

  std::vector<Assumption> assumptions(int device) override {
    return static_cast<const XreDriver&>(driver()).assumptions(device);
  }

 private:
  std::unique_ptr<Driver> start_driver() override { return std::make_unique<XreDriver>(find_runtime()); }
};

constexpr OplKind kKinds[] = {{"kernel", OPL_KIND_GRID}, {"host", 0}, {}};
constexpr OplSetting kLaunchKeys[] = {{"engine", kEngines}, {}};
constexpr const char* kSettingNames[] = {"xre", "xtdk", nullptr};

}  // namespace
}  // namespace opl::plugin::xpu

const OplPlugin* oploader_plugin() {
  using namespace opl::plugin;
  OplPlugin description{};
  description.recipe_version = 1;
  description.name = "xpu";
  description.evidence = "only test doubles of XRE and XTDK";
  description.device_type = xpu::kPaddleDeviceType;
  description.kinds = xpu::kKinds;
  description.settings = xpu::kLaunchKeys;
  description.options = xpu::kSettingNames;
  description.sdk = "XTDK";
  description.probes = kProbesAndOps;
  static const OplPlugin* const table = export_backend(description, new xpu::XpuBackend);
  return table;
}
