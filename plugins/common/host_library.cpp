#include "common/host_library.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cfenv>

#include "common/native_call.h"
#include "support/elf.h"

namespace opl::plugin {
namespace {

// dlopen() returns the old library for a path that it has seen, and /proc/self/fd/N comes again once N is closed. So
// each load spells that path differently: a number is written into it in binary, with "/." for 1 and "//." for 0.
std::string fresh_path_to(const File& file) {
  static std::atomic<uint64_t> loads{0};
  std::string path = "/proc/self/fd";
  for (uint64_t bits = ++loads; bits != 0; bits >>= 1) path += (bits & 1) != 0 ? "/." : "//.";
  // Each plugin counts for itself, so the path also names this one.
  for (auto bits = reinterpret_cast<uintptr_t>(&loads) >> 12; bits != 0; bits >>= 1)
    path += (bits & 1) != 0 ? "/." : "//.";
  return cat(path, '/', file.descriptor());
}

Library load_from_memory(std::string_view bytes) {
  const File file(memfd_create("oploader-kernel", MFD_CLOEXEC));
  if (!file) fail(OPL_NOT_AVAILABLE, "memfd_create: ", system_message(errno));
  file.write_all(bytes);
  const std::string path = fresh_path_to(file);
  try {
    return Library(path);
  } catch (const Error& error) {
    fail(OPL_NOT_AVAILABLE, replace_all(error.what(), path, "the code"));
  }
}

// A library that was linked with -Ofast or -ffast-math makes the thread that loads it flush denormals to zero.
class KeptFloatingPointState {
 public:
  KeptFloatingPointState() { std::fegetenv(&state_); }
  KeptFloatingPointState(const KeptFloatingPointState&) = delete;
  ~KeptFloatingPointState() { std::fesetenv(&state_); }

 private:
  std::fenv_t state_{};
};

// Each library takes about five of the process's memory mappings. Other code would fail as well, so none is tried.
void check_mappings() {
  constexpr int64_t kPerLibrary = 8;
  const int64_t limit = parse_integer(trim(try_read_file("/proc/sys/vm/max_map_count").value_or(""))).value_or(0);
  // In small pieces, since a large buffer would need a mapping.
  const File maps("/proc/self/maps", O_RDONLY);
  int64_t used = 0;
  char piece[4096];
  for (ssize_t size = 0; maps && (size = ::read(maps.descriptor(), piece, sizeof piece)) > 0;)
    used += std::count(piece, piece + size, '\n');
  if (limit == 0 || used + kPerLibrary < limit) return;
  fail(OPL_SYSTEM_ERROR, "the process has used up its ", limit,
       " memory mappings, of which each loaded kernel takes about five; use fewer variants, or raise vm.max_map_count");
}

Library load_private_copy(std::string_view bytes) {
  const KeptFloatingPointState kept;
  if (!is_whole_elf(bytes)) fail(OPL_NOT_AVAILABLE, "it is not a whole shared library");
  std::string first_failure;
  try {
    return load_from_memory(bytes);
  } catch (const Error& error) {
    first_failure = error.what();
  }
  check_mappings();
  // Hardened hosts forbid running memory files, and some have no /proc.
  for (const fs::path& parent : temporary_folders()) {
    try {
      const PrivateFolder folder({parent});
      write_file(folder.path() / "kernel.so", bytes);
      return Library(folder.path() / "kernel.so");
    } catch (const Error& error) {
      log(OPL_LOG_DEBUG, cat("cannot load code from ", parent, ": ", error.what()));
    }
  }
  fail(OPL_NOT_AVAILABLE, first_failure);
}

}  // namespace

HostLibrary::HostLibrary(const OplCode& code) : library_(load_private_copy({code.bytes, code.byte_count})) {
  library_.find("opl_entry", entry_);
  if (entry_) return;
  function_ = library_.get(code.metadata);
  params_.assign(code.params, code.params + code.param_count);
}

int HostLibrary::call(void** values) const {
  try {
    if (entry_) return entry_(values);
    NativeCall native;
    for (const OplParamType type : params_) native.add(type, *values++);
    return native.call(function_);
  } catch (const std::exception& error) {
    fail(OPL_DEVICE_ERROR, "the kernel threw an exception: ", error.what());
  } catch (...) {
    fail(OPL_DEVICE_ERROR, "the kernel threw an exception of an unknown type");
  }
}

}  // namespace opl::plugin
