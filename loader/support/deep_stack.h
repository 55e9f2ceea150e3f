// Parsing, planning and building need more stack than some threads have.
#pragma once

#include <functional>

namespace opl {

bool is_short_of_stack();
// On the same thread, so that callbacks and thread-local state are the caller's.
void run_on_new_stack(const std::function<void()>& work);

template <class Work>
void on_deep_stack(Work&& work) {
  // Not inlined, or its frame would be on the short stack.
  const auto framed = [&]() __attribute__((noinline)) { work(); };
  if (is_short_of_stack()) {
    run_on_new_stack(framed);
  } else {
    framed();
  }
}

}  // namespace opl
