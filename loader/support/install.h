#pragma once

#include "support/files.h"

// The installed files are found relative to the host library, so an install can be moved. The build tree has the
// same layout.
namespace opl {

fs::path installed_plugins();
fs::path installed_worker();
fs::path installed_op_sets();

}  // namespace opl
