#pragma once

#include <atomic>
#include <memory>

#include "common/driver.h"

namespace opl::plugin {

// All of a plugin that goes through a Driver, which it starts when first needed.
class DriverBackend : public Backend {
 public:
  // Asks the driver, and so starts it.
  Strings survey() override;
  DeviceCount devices() final { return driver().devices(); }
  TargetInfo device(int ordinal) final;
  Kernel* load(const OplCode& code) override;
  void memory(OplMemoryOp op, int device, void* stream, void*& to, const void* from, size_t bytes) final;
  void sync(int device, void* stream) final;

 protected:
  // Fails with OPL_NOT_AVAILABLE if this machine has no such devices.
  virtual std::unique_ptr<Driver> start_driver() = 0;
  const Driver& driver();

 private:
  std::atomic<const Driver*> driver_{nullptr};
};

}  // namespace opl::plugin
