#include "support/install.h"

#include "support/library.h"

namespace opl {
namespace {

// Found at load time, because the loader's name for the library may be relative to the directory of that moment.
const auto* const library_folder = new fs::path(library_of(reinterpret_cast<void*>(&installed_plugins)).parent_path());

}  // namespace

fs::path installed_plugins() { return *library_folder / "oploader"; }
fs::path installed_worker() { return *library_folder / "oploader/oploader-worker"; }
fs::path installed_op_sets() { return library_folder->parent_path() / "share/oploader/manifests"; }

}  // namespace opl
