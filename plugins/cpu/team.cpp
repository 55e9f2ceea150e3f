#include "cpu/team.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <mutex>

#include "common/fork.h"
#include "cpu/pool.h"
#include "support/resources.h"
#include "support/state_lock.h"

namespace opl::plugin::cpu {
namespace {

// The least work, in bytes, that pays for another thread: OpenMP's are spinning, and the pool's must be woken.
constexpr int64_t kCostPerSpinningThread = 96 << 10;
constexpr int64_t kCostPerSleepingThread = 512 << 10;
// Above this a thread's share is cut into parts, so that a thread that is held up does not hold up the call.
constexpr int64_t kCostPerPart = 4 << 20;
constexpr size_t kMostParams = 128;

// GNU's entry points, which LLVM's and Intel's runtimes export too.
struct OpenMp {
  void (*parallel)(void (*work)(void*), void* job, unsigned threads, unsigned flags) = nullptr;
  int (*max_threads)() = nullptr;
};

uint64_t libraries_ever_loaded() {
  uint64_t count = 0;
  const auto read_first = [](dl_phdr_info* info, size_t /*size*/, void* out) {
    *static_cast<uint64_t*>(out) = info->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read_first, &count);
  return count;
}

const OpenMp* find_openmp() {
  // A forked child would wait for ever on the threads that its OpenMP runtime remembers.
  if (is_forked_child()) return nullptr;
  // With several runtimes, the framework's is the one that it made global.
  std::vector<fs::path> candidates;
  if (const void* global = dlsym(RTLD_DEFAULT, "GOMP_parallel")) candidates.push_back(library_of(global));
  for (const char* prefix : {"libgomp", "libiomp", "libomp"}) {
    for (const fs::path& path : loaded_libraries(prefix)) candidates.push_back(path);
  }
  for (const fs::path& path : candidates) {
    void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
    if (!handle) continue;
    const OpenMp found{reinterpret_cast<decltype(OpenMp::parallel)>(dlsym(handle, "GOMP_parallel")),
                       reinterpret_cast<decltype(OpenMp::max_threads)>(dlsym(handle, "omp_get_max_threads"))};
    if (!found.parallel || !found.max_threads) continue;
    log(OPL_LOG_DEBUG, cat("CPU kernels run on the threads of ", path));
    return new OpenMp(found);
  }
  return nullptr;
}

const OpenMp* borrowed_openmp() {
  static std::atomic<const OpenMp*> found{nullptr};
  static std::atomic<uint64_t> searched_at{0};
  if (fork_generation() != 0) return nullptr;
  if (found) return found;
  // A child that is forked while this holds the dynamic linker's lock could never load a library.
  const NoFork no_fork;
  if (const uint64_t loaded = libraries_ever_loaded(); searched_at.exchange(loaded) != loaded) found = find_openmp();
  return found;
}

struct Job {
  const HostLibrary& code;
  const OplLaunch& launch;
  int64_t parts;
  int threads;
  std::fenv_t floating_point{};
  std::atomic<int> joined{0};
  std::atomic<int64_t> next{0};

  std::mutex mutex{};
  int64_t failed_part = INT64_MAX;
  int result = 0;
  std::exception_ptr exception{};

  void run_part(int64_t part, void** values, int64_t& begin, int64_t& end) {
    const auto boundary = [&](int64_t i) {
      return static_cast<int64_t>(static_cast<__int128>(launch.split) * i / parts);
    };
    begin = boundary(part);
    end = boundary(part + 1);
    int own_result = 0;
    std::exception_ptr own_exception;
    try {
      own_result = code.call(values);
    } catch (const Error&) {
      own_exception = std::current_exception();
    }
    if (own_result == 0 && !own_exception) return;
    const std::lock_guard lock(mutex);
    if (part > failed_part) return;
    failed_part = part;
    result = own_result;
    exception = own_exception;
  }

  static void work(void* data) {
    Job& job = *static_cast<Job*>(data);
    if (job.joined++ >= job.threads) return;
    void* values[kMostParams];
    std::copy_n(job.launch.values, job.launch.count, values);
    int64_t begin = 0;
    int64_t end = 0;
    values[job.launch.begin] = &begin;
    values[job.launch.end] = &end;
    // Rounding and flushing to zero must not depend on which thread gets a row.
    std::fenv_t own;
    std::fegetenv(&own);
    std::fesetenv(&job.floating_point);
    for (int64_t part = 0; (part = job.next++) < job.parts;) job.run_part(part, values, begin, end);
    std::fesetenv(&own);
  }
};

// Kept here so that a launch need not ask the host, which takes a lock.
std::atomic<int> chosen_threads{0};

// The calling thread's affinity says nothing here: OMP_PROC_BIND narrows it to one core, and puts the others elsewhere.
int openmp_team_size(const OpenMp& openmp) {
  static const int quota = cpu_quota();
  return std::min(quota, openmp.max_threads());
}

}  // namespace

void read_thread_setting() {
  const std::string text = setting("num_threads");
  const int64_t threads = text.empty() ? 0 : parse_integer(trim(text)).value_or(-1);
  if (threads < 0 || threads > 4096)
    fail(OPL_ARGUMENT_ERROR, "OPLOADER_NUM_THREADS is '", text, "', which is not a number of threads");
  chosen_threads = static_cast<int>(threads);
}

int team_size() {
  static const int cpus = usable_cpus();
  const int chosen = chosen_threads;
  return chosen != 0 ? chosen : cpus;
}

int run_split(const HostLibrary& code, const OplLaunch& launch, int64_t cost) {
  if (launch.split < 2 || cost < 2 * kCostPerSpinningThread || launch.count > kMostParams)
    return code.call(launch.values);
  const OpenMp* openmp = borrowed_openmp();
  const int64_t worth = cost / (openmp ? kCostPerSpinningThread : kCostPerSleepingThread);
  const int64_t available = openmp && chosen_threads == 0 ? openmp_team_size(*openmp) : team_size();
  const auto threads = static_cast<int>(std::min({available, worth, launch.split}));
  if (threads < 2) return code.call(launch.values);

  Job job{code, launch, std::min(launch.split, threads * std::clamp<int64_t>(cost / threads / kCostPerPart, 1, 16)),
          threads};
  std::fegetenv(&job.floating_point);
  if (openmp) {
    // The whole team even for a small job: GNU's runtime ends the threads that a smaller one leaves out.
    openmp->parallel(Job::work, &job, std::max(threads, openmp->max_threads()), 0);
  } else {
    run_on_pool(Job::work, &job, threads - 1);
  }
  if (job.exception) std::rethrow_exception(job.exception);
  return job.result;
}

}  // namespace opl::plugin::cpu
