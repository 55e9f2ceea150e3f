#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "common/driver.h"
#include "common/params.h"
#include "support/library.h"

namespace opl::plugin::gpu {

constexpr OplKind kKinds[] = {{"kernel", OPL_KIND_GRID}, {"host", 0}, {}};
constexpr OplSetting kLaunchKeys[] = {{"cluster", nullptr}, {"pdl", nullptr}, {}};
enum LaunchKey { kCluster, kPdl };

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

struct Limits {
  int64_t block_threads;  // of one kernel
  int64_t dynamic_shared;
  int64_t grid[3];
  bool clusters;
  bool early_launch;  // the code has the wait that makes programmatic dependent launch safe
};

// Device code on one device.
struct Function {
  void* handle;
  Limits limits;
};

// What CUDA's driver and HIP's runtime do alike.
class Driver : public plugin::Driver {
 public:
  Driver(const Library& library, const CommonNames& names);

  int exchange_capture_mode(int& mode) const final { return calls_.exchange_capture_mode(&mode); }
  Kernel* load(const OplCode& code) const final;
  void memory(OplMemoryOp op, void* stream, void*& to, const void* from, size_t bytes) const final;
  void sync(void* stream) const final { check(calls_.synchronize(stream), "waiting for the stream"); }

  // The geometry is within the function's limits.
  virtual void launch(const Function& function, const OplLaunch& launch) const = 0;

 private:
  // These fail with OPL_NOT_AVAILABLE if other code might do.
  virtual void check_toolkit(int /*version*/) const {}
  virtual void check_host_library(std::string_view /*image*/) const {}
  virtual Function load_function(const OplCode& code, const std::string& symbol) const = 0;

  CommonCalls calls_{};
};

inline bool has_clusters(const OplLaunch& launch) {
  const OplSettingValue& cluster = launch.settings[kCluster];
  return std::any_of(cluster.values, cluster.values + cluster.count, [](int64_t size) { return size != 1; });
}

}  // namespace opl::plugin::gpu
