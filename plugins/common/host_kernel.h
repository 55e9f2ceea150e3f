#pragma once

#include "common/driver.h"
#include "common/host_library.h"

namespace opl::plugin {

// Host code that launches device kernels of its own. It may tell of a launch that failed: opl_launch_error() in words,
// or opl_launch_code() by a code of the driver.
class HostKernel : public Kernel {
 public:
  HostKernel(const Driver& driver, const OplCode& code);
  void launch(OplLaunch& launch) const override { launch.result = call(launch.values); }

 protected:
  int call(void** values) const;

 private:
  const Driver& driver_;
  int ordinal_;
  HostLibrary code_;
  const char* (*launch_error_text_)() = nullptr;
  int (*launch_error_code_)() = nullptr;
};

}  // namespace opl::plugin
