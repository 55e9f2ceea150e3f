#include "support/deep_stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <utility>

#include "support/error.h"
#include "support/files.h"

namespace opl {
namespace {

constexpr uintptr_t kEnough = 1 << 20;
constexpr size_t kNewStack = 8 << 20;
constexpr size_t kGuard = 64 << 10;

// The lowest address of this thread's stack; 0 for the main thread's, which grows, and takes long to ask about.
uintptr_t find_stack_end() {
  pthread_attr_t attributes;
  if (gettid() == getpid() || pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* end = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &end, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(end);
}

struct Job {
  const std::function<void()>& work;
  std::exception_ptr exception;
};
thread_local Job* starting_job = nullptr;

void run_job() {
  Job& job = *starting_job;
  try {
    job.work();
  } catch (...) {
    job.exception = std::current_exception();
  }
}

struct Unmap {
  void operator()(void* stack) const { munmap(stack, kNewStack); }
};

}  // namespace

// A frame that is outside the thread's stack, as on a new one, wraps round to a great distance.
bool is_short_of_stack() {
  thread_local const uintptr_t end = find_stack_end();
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - end < kEnough;
}

void run_on_new_stack(const std::function<void()>& work) {
  // Kept for the next time. Code that comes back here from a stack of its own gets a second one.
  thread_local std::unique_ptr<void, Unmap> idle;
  std::unique_ptr<void, Unmap> stack = std::move(idle);
  if (!stack) {
    void* made = mmap(nullptr, kNewStack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (made == MAP_FAILED)
      fail(OPL_SYSTEM_ERROR, "this thread's stack is too small, and no other can be had: ", system_message(errno));
    stack.reset(made);
    mprotect(made, kGuard, PROT_NONE);
  }
  ucontext_t here;
  ucontext_t there;
  getcontext(&there);
  there.uc_stack = {.ss_sp = stack.get(), .ss_flags = 0, .ss_size = kNewStack};
  there.uc_link = &here;
  makecontext(&there, run_job, 0);
  Job job{work, nullptr};
  starting_job = &job;
  swapcontext(&here, &there);
  starting_job = nullptr;
  idle = std::move(stack);
  if (job.exception) std::rethrow_exception(job.exception);
}

}  // namespace opl
