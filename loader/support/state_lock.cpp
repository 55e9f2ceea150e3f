#include "support/state_lock.h"

#include <pthread.h>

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

[[gnu::constructor]] void hold_across_forks() { pthread_atfork(lock, unlock, unlock); }

}  // namespace

StateLock::StateLock() { lock(); }
StateLock::~StateLock() { unlock(); }

}  // namespace opl
