#pragma once

#include "runtime/op_set.h"

namespace opl {

struct PreloadReport {
  size_t loaded = 0;
  Strings obsolete;
  int64_t for_other_devices = 0;
};

// Loads what the records name, in parallel and for each backend's current device. Fails if anything cannot be had.
PreloadReport preload(OpSet& set, const Strings& records, const Poll& poll);

}  // namespace opl
