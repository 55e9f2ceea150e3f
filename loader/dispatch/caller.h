#pragma once

#include "oploader/oploader.h"
#include "support/error.h"

namespace opl {

inline Poll poll_for_interrupt(const OplCaller& caller) {
  return [&caller] {
    if (caller.interrupted && caller.interrupted(caller.user) != 0) throw Interrupted{};
  };
}

// Tells the caller that slow work is under way.
class Busy {
 public:
  explicit Busy(const OplCaller& caller, bool slow = true) : caller_(slow && caller.busy ? &caller : nullptr) {
    if (caller_) caller_->busy(caller_->user, 1);
  }
  Busy(const Busy&) = delete;
  ~Busy() {
    if (caller_) caller_->busy(caller_->user, 0);
  }

 private:
  const OplCaller* caller_;
};

}  // namespace opl
