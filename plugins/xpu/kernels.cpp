#include "xpu/kernels.h"

#include <algorithm>

#include "common/host_kernel.h"
#include "common/params.h"
#include "support/elf.h"
#include "support/hash.h"
#include "xpu/targets.h"

namespace opl::plugin::xpu {
namespace {

// What compiler.cpp builds: its entry takes the kernel's parameters, then the clusters, the cores and the stream.
class CompiledKernel final : public HostKernel {
 public:
  CompiledKernel(const Driver& driver, const OplCode& code)
      : HostKernel(driver, code), cores_(generation_named(code.target).cores) {}

  void launch(OplLaunch& launch) const override {
    constexpr size_t kMostParams = 128;
    check_flat_geometry(launch, kMostClusters, cores_);
    void* values[kMostParams + 3];
    void* const geometry[] = {launch.grid, launch.block, &launch.stream};
    std::copy_n(geometry, 3, std::copy_n(launch.values, launch.count, values));
    call(values);
  }

 private:
  int64_t cores_;
};

class RawImage final : public Kernel {
 public:
  RawImage(const XreDriver& driver, const OplCode& code)
      : driver_(driver),
        ordinal_(code.device),
        generation_(generation_named(code.target)),
        image_(code.bytes, code.byte_count),
        name_(code.metadata),
        params_(code.params, code.params + code.param_count) {
    // Every hash that the vendor's tools are known to make fits 32 bits.
    const uint64_t hash = std::stoul(digest(image_).substr(0, 8), nullptr, 16);
    const auto engine = static_cast<uint16_t>(code.settings[0].values[0]);
    const auto bytes = static_cast<uint32_t>(image_.size());
    descriptor_ = {engine, 0, image_.data(), bytes, 0, 0, hash, name_.c_str(), nullptr, 0};
    // The descriptor's layout is known only for the runtimes that cannot make one.
    if (const auto create = engine == 0 ? driver.api().xpu_create_cl_func : driver.api().xpu_create_sd_func) {
      driver.check(
          create(&function_, reinterpret_cast<uintptr_t>(image_.data()), bytes, 0, 0, hash, name_.c_str(), false),
          "describing the image", OPL_NOT_AVAILABLE);
    }
  }

  void launch(OplLaunch& launch) const override {
    check_flat_geometry(launch, kMostClusters, generation_.cores);
    const Api& api = driver_.api();
    const OnDevice on_device(driver_, ordinal_);
    driver_.check(
        api.xpu_launch_config(static_cast<int>(launch.grid[0]), static_cast<int>(launch.block[0]), launch.stream),
        "xpu_launch_config");
    for (size_t i = 0, offset = 0; i < params_.size(); ++i) {
      const size_t slot = std::max<size_t>(size_of(params_[i]), 4);
      if (generation_.number >= 3) offset += offset % slot;
      driver_.check(api.xpu_launch_argument_set(launch.values[i], size_of(params_[i]), offset), "passing an argument");
      offset += slot;
    }
    driver_.check(api.xpu_launch_async(function_), "the launch");
  }

 private:
  const XreDriver& driver_;
  int ordinal_;
  const Generation& generation_;
  std::string image_;
  std::string name_;
  std::vector<OplParamType> params_;
  Descriptor descriptor_{};
  void* function_ = &descriptor_;
};

}  // namespace

Kernel* load_kernel(const XreDriver& driver, const OplCode& code) {
  if (std::string_view(code.kind) == "host") return new HostKernel(driver, code);
  if (std::string_view(code.metadata) == "opl_entry") return new CompiledKernel(driver, code);
  if (code.byte_count == 0 || is_elf({code.bytes, code.byte_count})) {
    fail(OPL_NOT_AVAILABLE, "it is not a raw code image. Convert XTDK's device object with its elfconv tool, or link ",
         "the object into a shared library with a function that launches it, and say `kind: host`");
  }
  return new RawImage(driver, code);
}

}  // namespace opl::plugin::xpu
