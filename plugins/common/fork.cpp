#include "common/fork.h"

#include <pthread.h>

#include "support/files.h"

namespace opl::plugin {
namespace {

int generation = 0;

[[gnu::constructor]] void count_forks() {
  pthread_atfork(nullptr, nullptr, [] { ++generation; });
}

}  // namespace

bool is_forked_child() {
  constexpr size_t kFlagsAfterName = 6;    // proc(5)
  constexpr int64_t kForkedNoExec = 0x40;  // PF_FORKNOEXEC
  if (generation != 0) return true;
  const std::string status = try_read_file("/proc/self/stat").value_or("");
  const Strings fields = split(status.substr(status.rfind(')') + 1), ' ');
  return fields.size() > kFlagsAfterName && (parse_integer(fields[kFlagsAfterName]).value_or(0) & kForkedNoExec) != 0;
}

int fork_generation() { return generation; }

}  // namespace opl::plugin
