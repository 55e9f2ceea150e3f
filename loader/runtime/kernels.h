// The code that this process has loaded, whichever op set asked for it. It is never unloaded.
#pragma once

#include "manifest/manifest.h"
#include "resolve/request.h"
#include "runtime/route.h"
#include "runtime/signature.h"

namespace opl {

struct Kernel {
  void* handle;
  Signature signature;
  std::string op;
  std::string label;
  std::string target;
  Origin origin;
  fs::path path;
};

std::vector<const Kernel*> all_kernels();

// The kernels of one device that were loaded with the same launch keys. As a store it comes last before the compiler:
// it saves a compile where the cache cannot be written or was cleared, and never hides newer code.
class DeviceKernels final : public Store {
 public:
  DeviceKernels(const Device& device, const StepRoute& step);

  Origin origin() const override { return Origin::Loaded; }
  fs::path folder() const override { return {}; }
  fs::path path(const EntryName& /*name*/) const override { return {}; }
  std::vector<Listed> list(const std::string& lineage) const override;
  // Without its code and inputs.
  Artifact read(const EntryName& name) const override;

  // The same code is loaded once. Threads load different code side by side.
  const Kernel& load(const Offer& offer, const Signature& signature, const Manifest& manifest, const Variant& variant,
                     const Poll& poll) const;

 private:
  const Device& device_;
  const StepRoute& step_;
  std::string shelf_;  // tells this device's and these keys' from others
};

}  // namespace opl
