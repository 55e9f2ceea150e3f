#pragma once

#include <string>

#include "support/files.h"

namespace opl {

// A shared library. It is never closed. Failures are OPL_NOT_AVAILABLE, in the system's own words.
class Library {
 public:
  // `name` is a path, or a name for the system to search for.
  // With `lazy`, functions that it imports need not exist until they are called.
  explicit Library(const std::string& name, bool lazy = false);

  // Null if it is missing.
  void* find(const char* symbol) const;
  void* get(const char* symbol) const;
  const std::string& name() const { return name_; }

  template <class Function>
  void get(const char* symbol, Function& function) const {
    function = reinterpret_cast<Function>(get(symbol));
  }
  template <class Function>
  void find(const char* symbol, Function& function) const {
    function = reinterpret_cast<Function>(find(symbol));
  }

 private:
  std::string name_;
  void* handle_;
};

// The libraries already in the process whose file name starts with `prefix`, in the order of loading.
std::vector<fs::path> loaded_libraries(std::string_view prefix);

// The file of the library in the process that dlopen(name) would give; else an empty path.
fs::path loaded_library(const std::string& name);

// The file that holds a function: by the name that it was loaded under, and with links resolved.
fs::path loaded_name_of(const void* address);
fs::path library_of(const void* address);

}  // namespace opl
