#pragma once

#include "common/backend.h"

namespace opl::plugin {

// A vendor's runtime, once started. Its members fail with device errors, except where said.
class Driver {
 public:
  Driver();
  virtual ~Driver() = default;

  virtual DeviceCount devices() const = 0;
  virtual TargetInfo device(int ordinal) const = 0;
  // Makes a device the thread's current one. Returns what leave() needs to undo that, or kUnchanged.
  static constexpr intptr_t kUnchanged = -1;
  virtual intptr_t enter(int ordinal) const = 0;
  virtual void leave(intptr_t previous) const = 0;
  // Swaps the thread's graph capture mode, where the vendor has graphs.
  virtual int exchange_capture_mode(int& /*mode*/) const { return 0; }

  // These three act on the current device. Loading fails with OPL_NOT_AVAILABLE if other code might do.
  virtual Kernel* load(const OplCode& code) const = 0;
  virtual void memory(OplMemoryOp op, void* stream, void*& to, const void* from, size_t bytes) const = 0;
  virtual void sync(void* stream) const = 0;

  // The code's name, and what to do about it where that is known.
  virtual std::string explain(int code) const = 0;
  void check(int code, const char* call, OplStatus status = OPL_DEVICE_ERROR) const {
    if (code != 0) [[unlikely]]
      fail(status, call, " failed: ", explain(code));
  }
  // A driver's state does not survive a fork.
  void check_process() const;

 private:
  int generation_;
};

class OnDevice {
 public:
  OnDevice(const Driver& driver, int ordinal)
      : driver_(driver), previous_((driver.check_process(), driver.enter(ordinal))) {}
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() {
    if (previous_ != Driver::kUnchanged) driver_.leave(previous_);
  }

 private:
  const Driver& driver_;
  intptr_t previous_;
};

// Loading code allocates, which by default invalidates any graph that some thread is capturing. This lifts the rule
// for this thread.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& driver) : driver_(driver) {
    driver.check(driver.exchange_capture_mode(mode_), "relaxing the stream capture mode");
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver_.exchange_capture_mode(mode_); }

 private:
  static constexpr int kRelaxed = 2;
  const Driver& driver_;
  int mode_ = kRelaxed;
};

}  // namespace opl::plugin
