#pragma once

namespace opl {

// Guards all state that is filled in lazily. It is recursive and safe across fork(). It is never held during a
// compile or a callback, nor taken by a call whose code is loaded.
class StateLock {
 public:
  StateLock();
  StateLock(const StateLock&) = delete;
  ~StateLock();
};

}  // namespace opl
