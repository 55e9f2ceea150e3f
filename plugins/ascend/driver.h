#pragma once

#include <atomic>

#include "ascend/api.h"
#include "ascend/sdk.h"
#include "common/driver.h"

namespace opl::plugin::ascend {

// CANN's runtime. It is never finalised, nor a device reset, since a framework may share it.
class AclDriver final : public Driver {
 public:
  explicit AclDriver(const Cann& cann);

  DeviceCount devices() const override;
  TargetInfo device(int ordinal) const override;
  intptr_t enter(int ordinal) const override;
  void leave(intptr_t previous) const override;
  int exchange_capture_mode(int& mode) const override;
  Kernel* load(const OplCode& code) const override;
  void memory(OplMemoryOp op, void* stream, void*& to, const void* from, size_t bytes) const override;
  void sync(void* stream) const override;
  std::string explain(int code) const override;

  std::vector<Assumption> assumptions(int ordinal) const;
  // Returns the runtime's words, and clears what the framework's next check would take for its own failure.
  std::string take_last_error() const;
  const Api& api() const { return api_; }

 private:
  std::string soc_name() const;
  // 0 if the runtime does not tell.
  int64_t attribute(int ordinal, DeviceAttribute which) const;

  Cann cann_;
  Api api_;
  mutable std::vector<std::atomic<void*>> contexts_;  // each device's default one
};

}  // namespace opl::plugin::ascend
