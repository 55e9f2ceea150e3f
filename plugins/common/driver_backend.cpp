#include "common/driver_backend.h"

namespace opl::plugin {

// No lock, since one could be held across a fork. A thread that loses the race drops its copy of the same table.
const Driver& DriverBackend::driver() {
  const Driver* known = driver_.load(std::memory_order_acquire);
  if (!known) {
    std::unique_ptr<Driver> started = start_driver();
    if (driver_.compare_exchange_strong(known, started.get())) known = started.release();
  }
  known->check_process();
  return *known;
}

Strings DriverBackend::survey() {
  Strings targets;
  for (int ordinal = 0, count = devices().count; ordinal < count; ++ordinal) {
    const TargetInfo info = device(ordinal);
    targets.push_back(info.build_target.empty() ? info.target : info.build_target);
  }
  return targets;
}

TargetInfo DriverBackend::device(int ordinal) {
  const int count = devices().count;
  if (ordinal < 0 || ordinal >= count)
    fail(OPL_ARGUMENT_ERROR, "there is no device ", ordinal, ": the driver shows ", count);
  return driver().device(ordinal);
}

Kernel* DriverBackend::load(const OplCode& code) {
  if (*code.metadata == 0) fail(OPL_MANIFEST_ERROR, "the entry is empty");
  const RelaxedCapture relaxed(driver());
  const OnDevice on_device(driver(), code.device);
  return driver().load(code);
}

void DriverBackend::memory(OplMemoryOp op, int device, void* stream, void*& to, const void* from, size_t bytes) {
  const OnDevice on_device(driver(), device);
  driver().memory(op, stream, to, from, bytes);
}

void DriverBackend::sync(int device, void* stream) {
  const OnDevice on_device(driver(), device);
  driver().sync(stream);
}

}  // namespace opl::plugin
