#include "common/driver.h"

#include "common/fork.h"

namespace opl::plugin {

Driver::Driver() : generation_(fork_generation()) {}

void Driver::check_process() const {
  if (generation_ == fork_generation()) return;
  fail(OPL_DEVICE_ERROR, "this process was forked after its parent started the driver, so it cannot use the device; ",
       "start workers with 'spawn', or fork before the first call on a device");
}

}  // namespace opl::plugin
