#include "ascend/device_kernel.h"

#include <algorithm>

#include "ascend/targets.h"
#include "common/params.h"
#include "support/elf.h"

namespace opl::plugin::ascend {
namespace {

constexpr int64_t kMostBlocks = 65535;

// Nothing if the runtime or the binary does not tell.
std::optional<std::vector<size_t>> recorded_sizes(const AclDriver& driver, void* function) {
  const Api& api = driver.api();
  size_t count = 0;
  if (!api.aclrtLaunchKernelWithArgsArray || !api.aclrtFunctionGetParamCount || !api.aclrtFunctionGetParamInfo)
    return std::nullopt;
  if (api.aclrtFunctionGetParamCount(function, &count) != 0) {
    driver.take_last_error();
    return std::nullopt;
  }
  std::vector<size_t> sizes(count);
  for (size_t i = 0, offset = 0; i < count; ++i)
    driver.check(api.aclrtFunctionGetParamInfo(function, i, &offset, &sizes[i]), "aclrtFunctionGetParamInfo");
  return sizes;
}

// An argument handle starts each parameter at a multiple of 8 bytes, while the compiler packs narrow ones together.
void check_handle_layout(const std::vector<size_t>& sizes, const OplCode& code) {
  const auto pair = std::adjacent_find(sizes.begin(), sizes.end(), [](size_t a, size_t b) { return a < 8 && b < 8; });
  if (pair == sizes.end()) return;
  const auto position = pair - sizes.begin() + 1;
  fail(OPL_COMPILE_ERROR, "parameters ", position, " and ", position + 1, " of ", code.metadata,
       " are both narrower than 8 bytes, which CANN can pass only from 9.1 on and to code built by it; widen one of "
       "them to 64 bits");
}

class DeviceKernel final : public Kernel {
 public:
  DeviceKernel(const AclDriver& driver, const OplCode& code, void* function)
      : driver_(driver), ordinal_(code.device), function_(function), sizes_(code.param_count) {
    std::transform(code.params, code.params + code.param_count, sizes_.begin(), size_of);
    const auto recorded = recorded_sizes(driver, function);
    by_array_ = recorded.has_value();
    by_array_ ? check_param_sizes(code.metadata, *recorded, code) : check_handle_layout(sizes_, code);
  }

  // Both routes add the hidden arguments that some kernels take.
  void launch(OplLaunch& launch) const override {
    check_flat_geometry(launch, kMostBlocks, 1);
    const auto blocks = static_cast<uint32_t>(launch.grid[0]);
    const Api& api = driver_.api();
    const OnDevice on_device(driver_, ordinal_);
    if (by_array_) {
      return driver_.check(api.aclrtLaunchKernelWithArgsArray(function_, blocks, launch.stream, nullptr, launch.values),
                           "the launch");
    }
    void* arguments = nullptr;
    void* unused = nullptr;
    driver_.check(api.aclrtKernelArgsInit(function_, &arguments), "aclrtKernelArgsInit");
    for (size_t i = 0; i < sizes_.size(); ++i)
      driver_.check(api.aclrtKernelArgsAppend(arguments, launch.values[i], sizes_[i], &unused),
                    "aclrtKernelArgsAppend");
    driver_.check(api.aclrtKernelArgsFinalize(arguments), "aclrtKernelArgsFinalize");
    driver_.check(api.aclrtLaunchKernelWithConfig(function_, blocks, launch.stream, nullptr, arguments, nullptr),
                  "the launch");
  }

 private:
  const AclDriver& driver_;
  int ordinal_;
  void* function_;
  std::vector<size_t> sizes_;
  bool by_array_;
};

}  // namespace

Kernel* load_device_kernel(const AclDriver& driver, const OplCode& code) {
  constexpr Magic kMagics[] = {kAiCoreMagic, kVectorMagic, kCubeMagic};
  const Api& api = driver.api();
  if (!is_whole_elf({code.bytes, code.byte_count}))
    fail(OPL_NOT_AVAILABLE, "it is not a whole device ELF file, as CANN's aclrtc or ascendc_fatbin_library makes");
  // The magic matters only for a binary that does not say which cores it is for.
  LoadOption magic{kMagicOption,
                   {kMagics[family_named(code.target).has_separate_cores ? code.settings[0].values[0] : 0]}};
  const LoadOptions options{&magic, 1};
  void* binary = nullptr;
  if (const int result = api.aclrtBinaryLoadFromData(code.bytes, code.byte_count, &options, &binary); result != 0) {
    fail(OPL_NOT_AVAILABLE, "the runtime refuses it, as it does a host library or another family's code (",
         driver.explain(result), ")");
  }
  try {
    void* function = nullptr;
    driver.check(api.aclrtBinaryGetFunction(binary, code.metadata, &function),
                 cat("looking up ", code.metadata).c_str(), OPL_NOT_AVAILABLE);
    return new DeviceKernel(driver, code, function);
  } catch (const Error&) {
    api.aclrtBinaryUnLoad(binary);
    throw;
  }
}

}  // namespace opl::plugin::ascend
