#include "common/host_kernel.h"

namespace opl::plugin {

HostKernel::HostKernel(const Driver& driver, const OplCode& code)
    : driver_(driver), ordinal_(code.device), code_(code) {
  code_.library().find("opl_launch_error", launch_error_text_);
  code_.library().find("opl_launch_code", launch_error_code_);
}

// The vendor's runtime loads each kernel when it is first launched, which may be during a capture.
int HostKernel::call(void** values) const {
  const OnDevice on_device(driver_, ordinal_);
  const RelaxedCapture relaxed(driver_);
  // From HIP 7 on, the runtime keeps an error of the framework's until somebody asks.
  if (launch_error_text_) launch_error_text_();
  const int result = code_.call(values);
  const char* text = launch_error_text_ ? launch_error_text_() : nullptr;
  const int code = launch_error_code_ ? launch_error_code_() : 0;
  if (result < 0) return result;
  if (text) fail(OPL_DEVICE_ERROR, "the host function's launch failed: ", text);
  driver_.check(code, "the launch");
  return result;
}

}  // namespace opl::plugin
