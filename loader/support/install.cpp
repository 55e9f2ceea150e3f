#include "support/install.h"

#include "support/library.h"

namespace opl {
namespace {

// Found at load time, because the loader's name for the library may be relative to the directory of that moment.
const auto* const own_name = new fs::path(loaded_name_of(reinterpret_cast<void*>(&installed_plugins)));

// The same two readings as install_prefix() has, for an install that has only lib/, or gives it another name.
fs::path library_folder() {
  const fs::path beside = own_name->parent_path().lexically_normal();
  return is_file(beside / "oploader/oploader-worker") ? beside : fs::weakly_canonical(*own_name).parent_path();
}

}  // namespace

fs::path install_prefix(const fs::path& host_library) {
  const fs::path above = host_library.lexically_normal().parent_path().parent_path();
  return is_folder(above / "share/oploader") ? above : fs::weakly_canonical(host_library).parent_path().parent_path();
}

fs::path installed_plugins() { return library_folder() / "oploader"; }
fs::path installed_worker() { return library_folder() / "oploader/oploader-worker"; }
fs::path installed_op_sets() { return install_prefix(*own_name) / "share/oploader/manifests"; }

}  // namespace opl
