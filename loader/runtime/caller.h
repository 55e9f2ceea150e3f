#pragma once

#include "oploader/oploader.h"
#include "support/error.h"

namespace opl {

inline Poll poll_for_interrupt(const OplCaller& caller) {
  return [&caller] {
    if (caller.interrupted && caller.interrupted(caller.user) != 0) throw Interrupted{};
  };
}

inline void report_progress(const OplCaller& caller, size_t done, size_t total, const std::string& what) {
  if (caller.progress) caller.progress(caller.user, done, total, what.c_str());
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
