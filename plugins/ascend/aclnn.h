#pragma once

#include "ascend/driver.h"

namespace opl::plugin::ascend {

// An op of CANN or of a vendor's package, called in two steps: one plans it and asks for workspace, one queues it.
Kernel* load_aclnn_op(const AclDriver& driver, const OplCode& code);

// What an aclnnStatus means, or "".
std::string aclnn_meaning(int status);

}  // namespace opl::plugin::ascend
