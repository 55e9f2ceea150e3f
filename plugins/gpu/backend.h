#pragma once

#include <atomic>

#include "gpu/driver.h"

namespace opl::plugin::gpu {

constexpr OplKind kKinds[] = {{"kernel", OPL_KIND_GRID}, {"host", 0}, {}};
constexpr OplSetting kSettings[] = {{"cluster", nullptr}, {"pdl", nullptr}, {}};

// All of a GPU plugin that goes through its driver.
class GpuBackend : public Backend {
 public:
  DeviceCount devices() final { return driver().devices(); }
  TargetInfo device(int ordinal) final;
  Kernel* load(const OplCode& code) final;
  void memory(OplMemoryOp op, int device, void* stream, void*& to, const void* from, size_t bytes) final;
  void sync(int device, void* stream) final;

 protected:
  // Fails with OPL_NOT_AVAILABLE if this machine has no such devices.
  virtual std::unique_ptr<Driver> start_driver() = 0;
  const Driver& driver();
  // For survey(), when only the driver can tell.
  Strings targets_from_driver();

 private:
  std::atomic<const Driver*> driver_{nullptr};
};

}  // namespace opl::plugin::gpu
