#pragma once

#include <utility>

#include "oploader/oploader.h"

namespace opl {

// A param of `allocator` is this function. It serves the call that the thread is running.
void* allocate_workspace(size_t bytes);

// Makes a call the one that the thread is running.
class RunningCall {
 public:
  RunningCall(const OplCaller& caller, OplDevice device)
      : caller_(caller), device_(device), outer_(std::exchange(innermost, this)) {}
  RunningCall(const RunningCall&) = delete;
  ~RunningCall() { innermost = outer_; }

 private:
  friend void* allocate_workspace(size_t bytes);
  static constinit inline thread_local const RunningCall* innermost = nullptr;

  const OplCaller& caller_;
  OplDevice device_;
  const RunningCall* outer_;
};

}  // namespace opl
