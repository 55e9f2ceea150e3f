#include "support/turn.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include "support/file_lock.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/state_lock.h"

namespace opl {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kLongestSilence = 10s;

// With the process id, so that a forked child does not wait for threads that it does not have.
std::map<std::pair<pid_t, std::string>, std::thread::id>& turns_taken() {
  static auto* const turns = new std::map<std::pair<pid_t, std::string>, std::thread::id>;
  return *turns;
}

// Short at first, since most jobs are.
void pause_after(Clock::duration waited) {
  std::this_thread::sleep_for(std::clamp<Clock::duration>(waited / 20, 200us, 50ms));
}

bool is_still_at(const File& file, const fs::path& path) {
  struct stat named {};
  return ::lstat(path.c_str(), &named) == 0 && named.st_ino == file.status().st_ino;
}

}  // namespace

Turn::Turn(std::string name, fs::path lock_file, const Poll& poll)
    : name_(std::move(name)), lock_file_(std::move(lock_file)) {
  wait_for_threads(poll);
  try {
    if (!lock_file_.empty()) wait_for_processes(poll);
  } catch (const Error& error) {
    log(OPL_LOG_DEBUG, cat("going on without the lock ", lock_file_, ": ", error.what()));
  } catch (...) {
    release_to_threads();
    throw;
  }
}

Turn::~Turn() {
  if (lock_) ::unlink(lock_file_.c_str());
  lock_ = File();
  release_to_threads();
}

void Turn::show_life() const {
  if (lock_) ::futimens(lock_.descriptor(), nullptr);
}

void Turn::release_to_threads() {
  const StateLock lock;
  turns_taken().erase({getpid(), name_});
}

bool Turn::take_from_threads() {
  const StateLock lock;
  const auto [turn, is_new] = turns_taken().try_emplace({getpid(), name_}, std::this_thread::get_id());
  if (!is_new && turn->second == std::this_thread::get_id())
    fail(OPL_SYSTEM_ERROR, "its code is being built by the call that this one interrupted, as from a signal handler");
  return is_new;
}

void Turn::wait_for_threads(const Poll& poll) {
  for (const auto start = Clock::now();; pause_after(Clock::now() - start)) {
    if (take_from_threads()) return;
    poll();
  }
}

void Turn::wait_for_processes(const Poll& poll) {
  std::error_code ignored;
  fs::create_directories(lock_file_.parent_path(), ignored);
  const auto start = Clock::now();
  const auto deadline = start + std::chrono::seconds(compile_timeout_seconds());
  // The holder's times are only compared with each other, so another host's clock does not matter.
  std::pair<time_t, long> last_touch;
  for (auto last_life = start; Clock::now() < std::min(last_life + kLongestSilence, deadline);
       pause_after(Clock::now() - start)) {
    File file(lock_file_, O_RDWR | O_CREAT | O_NOFOLLOW);
    if (!file) return;
    const LockResult result = try_lock(file);
    if (result == LockResult::Unsupported || (result == LockResult::Taken && is_still_at(file, lock_file_))) {
      lock_ = std::move(file);
      return;
    }
    const timespec touched = file.status().st_mtim;
    if (const std::pair touch(touched.tv_sec, touched.tv_nsec); std::exchange(last_touch, touch) != touch)
      last_life = Clock::now();
    poll();
  }
  log(OPL_LOG_INFO, cat("the holder of ", lock_file_, " is stuck; going on without it"));
}

}  // namespace opl
