#pragma once

#include "support/files.h"

// The installed files are found relative to the host library, so an install can be moved. The build tree has the
// same layout.
namespace opl {

// The folder that has lib/ and share/, from the name that the host library was loaded under. An install may be made
// of links to files that lie anywhere, or the name may be a lone link into a whole install.
fs::path install_prefix(const fs::path& host_library);

// For the host library itself.
fs::path installed_plugins();
fs::path installed_worker();
fs::path installed_op_sets();

}  // namespace opl
