#include "support/state_lock.h"

#include <pthread.h>
#include <unistd.h>

#include <mutex>

namespace opl {
namespace {

// Recursion is counted here because a recursive mutex knows its owner by a thread id that a fork changes.
std::mutex mutex;
thread_local int depth = 0;

void lock() {
  if (depth++ == 0) mutex.lock();
}

void unlock() {
  if (--depth == 0) mutex.unlock();
}

int fork_holds = 0;
thread_local int own_fork_holds = 0;

// A thread with a hold of its own is in a driver that starts a helper program, and waits for nobody.
void before_fork() {
  for (lock(); fork_holds != 0 && own_fork_holds == 0 && depth == 1; lock()) {
    unlock();
    ::usleep(100);
  }
}

void in_forked_child() {
  fork_holds = own_fork_holds;
  unlock();
}

[[gnu::constructor]] void hold_across_forks() { pthread_atfork(before_fork, unlock, in_forked_child); }

}  // namespace

StateLock::StateLock() { lock(); }
StateLock::~StateLock() { unlock(); }

NoFork::NoFork() {
  const StateLock lock;
  ++fork_holds;
  ++own_fork_holds;
}

NoFork::~NoFork() {
  const StateLock lock;
  --fork_holds;
  --own_fork_holds;
}

}  // namespace opl
