#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "common/backend.h"
#include "support/library.h"

namespace opl::plugin::gpu {

// The calls that CUDA's driver and HIP's runtime share but for their names. All return 0 on success.
struct CommonCalls {
  int (*allocate)(void** address, size_t bytes);
  int (*release)(void* address);
  int (*upload)(void* to, const void* from, size_t bytes);
  int (*download)(void* to, const void* from, size_t bytes);
  int (*fill)(void* to, int byte, size_t bytes, void* stream);
  int (*synchronize)(void* stream);
  int (*exchange_capture_mode)(int* mode);
};

// The names of CommonCalls' members, in order.
using CommonNames = std::array<const char*, 7>;

// The settings of `launch`, in the plugins' order.
enum Setting { kCluster, kPdl };

struct Limits {
  int64_t block_threads;  // of one kernel
  int64_t dynamic_shared;
  int64_t grid[3];
  bool clusters_and_pdl;
};

// Device code on one device.
struct Function {
  void* handle;
  Limits limits;
};

// A started driver. Its members fail with device errors, except where said.
class Driver {
 public:
  Driver(const Library& library, const CommonNames& names);
  virtual ~Driver() = default;

  virtual DeviceCount devices() const = 0;
  virtual TargetInfo device(int ordinal) const = 0;
  // Makes a device the thread's current one. Returns what leave() needs to undo that, or kUnchanged.
  static constexpr intptr_t kUnchanged = -1;
  virtual intptr_t enter(int ordinal) const = 0;
  virtual void leave(intptr_t previous) const = 0;
  // Fails with OPL_NOT_AVAILABLE if the code was built by too new a toolkit.
  virtual void check_toolkit(int /*version*/) const {}
  // For the current device. Fails with OPL_NOT_AVAILABLE if another image might do.
  virtual Function load(const OplCode& code, const std::string& symbol) const = 0;
  // The geometry is within the function's limits.
  virtual void launch(const Function& function, const OplLaunch& launch) const = 0;
  // The code's name, and what to do about it where that is known.
  virtual std::string explain(int code) const = 0;

  void check(int code, const char* call, OplStatus status = OPL_DEVICE_ERROR) const {
    if (code != 0) [[unlikely]]
      fail(status, call, " failed: ", explain(code));
  }
  const CommonCalls& calls() const { return calls_; }
  // A driver's state does not survive a fork.
  void check_process() const;

 private:
  CommonCalls calls_{};
  int generation_;
};

inline bool has_clusters(const OplLaunch& launch) {
  const OplSettingValue& cluster = launch.settings[kCluster];
  return std::any_of(cluster.values, cluster.values + cluster.count, [](int64_t size) { return size != 1; });
}

// Fails with a compile error unless the code's own parameters have the sizes that the host will pass.
void check_param_sizes(const std::string& symbol, const std::vector<size_t>& sizes, const OplCode& code);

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
    driver.check(driver.calls().exchange_capture_mode(&mode_), "relaxing the stream capture mode");
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver_.calls().exchange_capture_mode(&mode_); }

 private:
  static constexpr int kRelaxed = 2;
  const Driver& driver_;
  int mode_ = kRelaxed;
};

}  // namespace opl::plugin::gpu
