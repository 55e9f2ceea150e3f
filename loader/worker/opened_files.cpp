// Fortified headers define open() themselves.
#undef _FORTIFY_SOURCE
#include "worker/opened_files.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "oploader/types.h"
#include "variant/include_scan.h"

namespace opl {
namespace {

std::atomic<bool> noting{false};
std::mutex mutex;
std::map<std::string, bool> noted;

bool describes_the_machine(std::string_view path) {
  return path.starts_with("/proc/") || path.starts_with("/sys/") || path.starts_with("/dev/") ||
         (path.starts_with("/etc/") && !has_header_extension(path));
}

void note(const char* path, bool found) {
  const int error = errno;
  if (noting && (found || error == ENOENT) && !describes_the_machine(path)) {
    const std::lock_guard lock(mutex);
    noted[path] = found;
  }
  errno = error;
}

int open_and_note(const char* path, int flags, va_list rest) {
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const int descriptor = ::openat(AT_FDCWD, path, flags, creates ? va_arg(rest, mode_t) : 0);
  if ((flags & (O_ACCMODE | O_DIRECTORY)) == O_RDONLY) note(path, descriptor >= 0);
  return descriptor;
}

FILE* fopen_and_note(const char* path, const char* mode) {
  static const auto original = reinterpret_cast<decltype(&::fopen)>(dlsym(RTLD_NEXT, "fopen"));
  FILE* file = original(path, mode);
  if (mode[0] == 'r' && !std::strchr(mode, '+')) note(path, file != nullptr);
  return file;
}

}  // namespace

void start_noting_opened_files() { noting = true; }

std::map<std::string, bool> opened_files() {
  const std::lock_guard lock(mutex);
  return noted;
}

}  // namespace opl

extern "C" {

OPL_EXPORT int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = opl::open_and_note(path, flags, rest);
  va_end(rest);
  return descriptor;
}
OPL_EXPORT int open64(const char* path, int flags, ...) __attribute__((alias("open")));

OPL_EXPORT FILE* fopen(const char* path, const char* mode) { return opl::fopen_and_note(path, mode); }
OPL_EXPORT FILE* fopen64(const char* path, const char* mode) { return opl::fopen_and_note(path, mode); }
}
