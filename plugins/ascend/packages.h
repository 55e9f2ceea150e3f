#pragma once

#include "common/backend.h"
#include "support/library.h"

namespace opl::plugin::ascend {

// The library that has the aclnn op, in CANN's own order: the packages of ASCEND_CUSTOM_OPP_PATH, those of
// load_priority in the vendors' config.ini, and then CANN itself. Fails with what was looked at.
Library find_aclnn_library(const OplCode& code);

}  // namespace opl::plugin::ascend
