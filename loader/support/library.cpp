#include "support/library.h"

#include <dlfcn.h>
#include <link.h>

#include "support/elf.h"
#include "support/error.h"

namespace opl {

Library::Library(const std::string& name, bool lazy) : name_(name) {
  if (name.find('/') != std::string::npos && is_truncated_elf_file(name))
    fail(OPL_NOT_AVAILABLE, name, ": the file is cut short");
  handle_ = dlopen(name.c_str(), (lazy ? RTLD_LAZY : RTLD_NOW) | RTLD_LOCAL);
  if (!handle_) fail(OPL_NOT_AVAILABLE, dlerror());
}

void* Library::find(const char* symbol) const { return dlsym(handle_, symbol); }

void* Library::get(const char* symbol) const {
  void* address = find(symbol);
  if (!address) fail(OPL_NOT_AVAILABLE, name_, " lacks the symbol ", symbol);
  return address;
}

std::vector<fs::path> loaded_libraries(std::string_view prefix) {
  struct Search {
    std::string_view prefix;
    std::vector<fs::path> found;
  } search{prefix, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* data) {
        auto& state = *static_cast<Search*>(data);
        const std::string_view path = library->dlpi_name;
        if (path.substr(path.rfind('/') + 1).starts_with(state.prefix)) state.found.emplace_back(path);
        return 0;
      },
      &search);
  return search.found;
}

fs::path loaded_library(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  link_map* library = nullptr;
  return handle && dlinfo(handle, RTLD_DI_LINKMAP, &library) == 0 ? library->l_name : "";
}

fs::path loaded_name_of(const void* address) {
  Dl_info info{};
  std::error_code ignored;
  return dladdr(address, &info) != 0 ? fs::absolute(info.dli_fname, ignored) : fs::path();
}

fs::path library_of(const void* address) {
  std::error_code ignored;
  return fs::canonical(loaded_name_of(address), ignored);
}

}  // namespace opl
