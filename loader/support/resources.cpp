#include "support/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "support/files.h"

namespace opl {
namespace {

// The folders of this process's cgroup and of those above it, for version 2 and for a version 1 controller.
std::vector<fs::path> cgroup_folders(const std::string& controller) {
  std::vector<fs::path> folders;
  for (const std::string& line : split(try_read_file("/proc/self/cgroup").value_or(""), '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    const Strings controllers = split(line.substr(first + 1, second - first - 1), ',');
    if (!controllers.empty() && std::count(controllers.begin(), controllers.end(), controller) == 0) continue;
    folders.emplace_back(controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/" + controller);
    for (const std::string& part : split(line.substr(second + 1), '/')) folders.push_back(folders.back() / part);
  }
  return folders;
}

// 0 for "max" and for a missing file.
int64_t read_number(const fs::path& path, size_t position = 0) {
  const Strings words = split(trim(try_read_file(path).value_or("")), ' ');
  return position < words.size() ? parse_integer(words[position]).value_or(0) : 0;
}

}  // namespace

int cpu_quota() {
  int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
  const auto limit = [&](int64_t quota, int64_t period) {
    // Rounded down: a team that overspends its quota is stopped mid-call.
    if (quota > 0 && period > 0) cpus = std::min(cpus, quota / period);
  };
  for (const fs::path& folder : cgroup_folders("cpu")) {
    limit(read_number(folder / "cpu.max"), read_number(folder / "cpu.max", 1));
    limit(read_number(folder / "cpu.cfs_quota_us"), read_number(folder / "cpu.cfs_period_us"));
  }
  return static_cast<int>(std::max<int64_t>(cpus, 1));
}

int usable_cpus() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? std::min(CPU_COUNT(&allowed), cpu_quota()) : cpu_quota();
}

int64_t usable_memory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path& folder : cgroup_folders("memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (const int64_t limit = read_number(folder / name); limit > 0) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace opl
