#include "cpu/pool.h"

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <system_error>
#include <thread>

#include "common/fork.h"

namespace opl::plugin::cpu {
namespace {

// Its threads sleep rather than spin, which would take the cores from a framework's own threads.
class Pool {
 public:
  const int generation = fork_generation();

  void run(void (*work)(void*), void* job, int helpers) {
    // Another caller has the pool, so the cores are busy anyway.
    if (taken_.exchange(true)) return work(job);
    grow_to(helpers);
    {
      const std::lock_guard lock(mutex_);
      work_ = work;
      job_ = job;
      wanted_ = helpers;
    }
    started_.notify_all();
    work(job);
    std::unique_lock lock(mutex_);
    wanted_ = 0;
    finished_.wait(lock, [&] { return active_ == 0; });
    taken_ = false;
  }

 private:
  void grow_to(int helpers) {
    if (threads_ >= helpers) return;
    // The program's signals are not for these threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      for (; threads_ < helpers; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      threads_ = helpers;  // At a limit on threads: those that exist do the work.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "oploader");
    for (std::unique_lock lock(mutex_);;) {
      started_.wait(lock, [&] { return wanted_ > 0; });
      --wanted_;
      ++active_;
      lock.unlock();
      work_(job_);
      lock.lock();
      wanted_ = 0;  // It only returns once nothing is left to take.
      if (--active_ == 0) finished_.notify_one();
    }
  }

  std::atomic<bool> taken_{false};
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  void (*work_)(void*) = nullptr;
  void* job_ = nullptr;
  int threads_ = 0;
  int wanted_ = 0;
  int active_ = 0;
};

std::atomic<Pool*> current_pool{nullptr};

}  // namespace

void run_on_pool(void (*work)(void*), void* job, int helpers) {
  // A forked child has the parent's pool without its threads, and leaves it alone.
  Pool* pool = current_pool.load();
  if (!pool || pool->generation != fork_generation()) {
    auto* fresh = new Pool;
    if (current_pool.compare_exchange_strong(pool, fresh)) {
      pool = fresh;
    } else {
      delete fresh;
    }
  }
  pool->run(work, job, helpers);
}

}  // namespace opl::plugin::cpu
