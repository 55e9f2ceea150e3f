#include "ascend/compilers.h"
#include "ascend/device_kernel.h"
#include "ascend/packages.h"
#include "ascend/targets.h"
#include "common/driver_backend.h"

namespace opl::plugin::ascend {
namespace {

// DLPack's code for any device that has none of its own.
constexpr int32_t kDeviceType = 12;

class AscendBackend final : public DriverBackend {
 public:
  Claim claim(int32_t device_type) override {
    if (device_type != kDeviceType) return {OPL_CLAIM_NO, "they are not in an extension device's memory"};
    return {OPL_CLAIM_MAYBE, cat("there is a CANN in ", Cann::find().root)};
  }

  TargetInfo target(const std::string& text) override { return {std::string(family_named(text).name), {0, 1, 0}}; }

  int rank(std::string_view built, std::string_view device) override {
    return find_family(built) && find_family(built) == find_family(device) ? 1 : 0;
  }

  Toolchain toolchain(const std::string& kind, const std::string& target) override {
    return kind == "host" ? find_bisheng() : find_aclrtc(target);
  }

  Built compile(const Build& build) override {
    return build.kind == "host" ? compile_with_bisheng(build) : compile_with_aclrtc(build);
  }

  std::string find(const OplCode& code) override { return find_aclnn_library(code).name(); }

  std::vector<Assumption> assumptions(int device) override {
    return static_cast<const AclDriver&>(driver()).assumptions(device);
  }

 private:
  std::unique_ptr<Driver> start_driver() override { return std::make_unique<AclDriver>(Cann::find()); }
};

constexpr OplKind kKinds[] = {
    {"kernel", OPL_KIND_GRID}, {"host", 0}, {"aclnn", OPL_KIND_LIBRARY_OP | OPL_KIND_STATED}, {}};
constexpr OplSetting kLaunchKeys[] = {{"core", kCores}, {}};
constexpr const char* kSettingNames[] = {"bisheng", nullptr};

}  // namespace
}  // namespace opl::plugin::ascend

const OplPlugin* oploader_plugin() {
  using namespace opl::plugin;
  OplPlugin description{};
  description.recipe_version = 1;
  description.name = "ascend";
  description.evidence = "only test doubles of CANN's runtime, ops and compilers";
  description.device_type = ascend::kDeviceType;
  description.kinds = ascend::kKinds;
  description.settings = ascend::kLaunchKeys;
  description.options = ascend::kSettingNames;
  description.sdk = "CANN";
  description.probes = kProbesAndOps;
  static const OplPlugin* const table = export_backend(description, new ascend::AscendBackend);
  return table;
}
