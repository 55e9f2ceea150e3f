#pragma once

#include "common/driver.h"
#include "support/files.h"
#include "xpu/api.h"

namespace opl::plugin::xpu {

// XRE's runtime, version 4 or 5.
class XreDriver final : public Driver {
 public:
  explicit XreDriver(const fs::path& runtime);

  DeviceCount devices() const override { return {count_, current()}; }
  TargetInfo device(int ordinal) const override;
  intptr_t enter(int ordinal) const override;
  void leave(intptr_t previous) const override { api_.xpu_set_device(static_cast<int>(previous)); }
  Kernel* load(const OplCode& code) const override;
  void memory(OplMemoryOp op, void* stream, void*& to, const void* from, size_t bytes) const override;
  void sync(void* stream) const override { check(api_.xpu_wait(stream), "waiting for the stream"); }
  std::string explain(int code) const override;

  std::vector<Assumption> assumptions(int ordinal) const;
  const Api& api() const { return api_; }

 private:
  int current() const;
  uint64_t attribute(int ordinal, DeviceAttribute which) const;
  void zero(char* to, size_t bytes, void* stream) const;
  void check_linked_runtime(std::string_view library) const;

  fs::path runtime_;
  Api api_;
  int count_ = 0;
};

}  // namespace opl::plugin::xpu
