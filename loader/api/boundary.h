#pragma once

#include <cstring>

#include "runtime/op_set.h"
#include "support/deep_stack.h"

namespace opl {

void set_last_error(std::string_view subject, const char* message);

// Runs the body of a C function. `subject` starts the message of any failure.
template <class Work>
OplStatus at_boundary(std::string_view subject, Work&& work) {
  return catch_status([&] { on_deep_stack(work); }, [&](const char* message) { set_last_error(subject, message); });
}

template <class Pointer>
Pointer* required(Pointer* pointer, const char* name) {
  if (!pointer) fail(OPL_ARGUMENT_ERROR, name, " is NULL");
  return pointer;
}

inline OpSet* from_handle(OplOpSet* set) { return reinterpret_cast<OpSet*>(set); }
inline const OpSet* from_handle(const OplOpSet* set) { return reinterpret_cast<const OpSet*>(set); }
inline const LiveOp* from_handle(const OplOp* op) { return reinterpret_cast<const LiveOp*>(op); }

// A program's OplCaller with every member that this library knows, whichever release's header it was built with.
class WholeCaller {
 public:
  explicit WholeCaller(const OplCaller* given) : whole_(given) {
    if (!given || given->size < sizeof(OplCaller)) [[unlikely]]
      complete(given);
  }
  WholeCaller(const WholeCaller&) = delete;
  const OplCaller& operator*() const { return *whole_; }

 private:
  void complete(const OplCaller* given);

  const OplCaller* whole_;
  OplCaller completed_;  // set only if it is used
};

// For the caller to opl_free().
char* copy_text(const std::string& text);

}  // namespace opl
