#include "build/parallel.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "support/resources.h"

namespace opl {

int default_jobs() {
  constexpr int64_t kMemoryPerJob = int64_t{1} << 30;
  return static_cast<int>(std::clamp<int64_t>(usable_memory() / kMemoryPerJob, 1, usable_cpus()));
}

void run_parallel(size_t count, int jobs, const std::function<void(size_t, const Poll&)>& work,
                  const std::function<void(size_t)>& finished, const Poll& poll) {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<size_t> ready;
  std::exception_ptr failure;
  std::atomic<size_t> next{0};
  std::atomic<bool> stopping{false};

  const auto guarded = [&](const auto& body) {
    try {
      body();
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (!stopping.exchange(true)) failure = std::current_exception();
    }
  };
  const Poll check_stop = [&] {
    if (stopping) throw Interrupted{};
  };
  const auto take_work = [&] {
    for (size_t index = 0; !stopping && (index = next++) < count;) {
      work(index, check_stop);
      const std::lock_guard lock(mutex);
      ready.push_back(index);
      changed.notify_one();
    }
  };

  std::vector<std::thread> threads;
  guarded([&] {
    while (threads.size() < std::min<size_t>(jobs, count)) threads.emplace_back([&] { guarded(take_work); });
    for (size_t done = 0; done < count && !stopping; poll()) {
      std::unique_lock lock(mutex);
      changed.wait_for(lock, std::chrono::milliseconds(50), [&] { return !ready.empty(); });
      const std::vector<size_t> batch = std::exchange(ready, {});
      lock.unlock();
      for (const size_t index : batch) finished(index);
      done += batch.size();
    }
  });
  for (std::thread& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace opl
