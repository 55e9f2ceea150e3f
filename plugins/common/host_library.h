#pragma once

#include "common/backend.h"
#include "support/library.h"

namespace opl::plugin {

// Host code, loaded from a private copy of its bytes: nothing that happens to a file can reach it.
class HostLibrary {
 public:
  explicit HostLibrary(const OplCode& code);

  // A C++ exception becomes a device error.
  int call(void** values) const;
  const Library& library() const { return library_; }

 private:
  Library library_;
  int (*entry_)(void** values) = nullptr;
  // In place of that, for code built elsewhere.
  void* function_ = nullptr;
  std::vector<OplParamType> params_;
};

}  // namespace opl::plugin
