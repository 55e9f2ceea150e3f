#include "support/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <random>
#include <system_error>

#include "support/error.h"

namespace opl {
namespace {

[[noreturn]] void fail_with_errno() { fail(OPL_SYSTEM_ERROR, system_message(errno)); }

void create_and_write(const fs::path& path, int flags, std::string_view bytes) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  File file(path, O_WRONLY | O_CREAT | flags);
  if (!file) fail(OPL_SYSTEM_ERROR, error ? error.message() : system_message(errno));
  file.write_all(bytes);
  file.close();
}

}  // namespace

std::string system_message(int code) { return std::generic_category().message(code); }

// O_NONBLOCK keeps a FIFO that stands where a file should from blocking the open.
File::File(const fs::path& path, int flags, mode_t mode)
    : descriptor_(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, mode)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

struct stat File::status() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail_with_errno();
  return status;
}

std::string File::read_all(size_t limit) const {
  const struct stat about = status();
  if (!S_ISREG(about.st_mode)) fail(OPL_SYSTEM_ERROR, "not a regular file");
  // Files under /proc report no size, so only a read of nothing tells the end.
  std::string bytes;
  for (size_t used = 0, expected = about.st_size;; expected = used) {
    if (expected > limit) fail(OPL_SYSTEM_ERROR, "larger than the limit of ", limit >> 20, " MiB");
    if (used == bytes.size()) bytes.resize(expected + used + 256);
    const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, bytes.data() + used, bytes.size() - used));
    if (count < 0) fail_with_errno();
    if (count == 0) {
      bytes.resize(used);
      return bytes;
    }
    used += count;
  }
}

void File::check_only_we_can_write() const {
  const struct stat about = status();
  if (about.st_uid != geteuid() && about.st_uid != 0)
    fail(OPL_SYSTEM_ERROR, "owned by another user (", about.st_uid, ")");
  if ((about.st_mode & (S_IWGRP | S_IWOTH)) != 0) fail(OPL_SYSTEM_ERROR, "writable by other users");
}

void File::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) fail_with_errno();
    bytes.remove_prefix(count);
  }
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_with_errno();
}

std::string read_file(const fs::path& path, size_t limit) {
  return in_context(cat("cannot read ", path), [&] {
    const File file(path, O_RDONLY);
    if (!file) fail_with_errno();
    return file.read_all(limit);
  });
}

std::optional<std::string> try_read_file(const fs::path& path) {
  const File file(path, O_RDONLY);
  if (!file) return std::nullopt;
  try {
    return file.read_all(kLargestFile);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  in_context(cat("cannot write ", path), [&] { create_and_write(path, O_TRUNC, bytes); });
}

void publish_file(const fs::path& path, std::string_view bytes) {
  const fs::path staged = cat(path, '.', std::random_device()(), ".tmp");
  try {
    create_and_write(staged, O_EXCL, bytes);
    if (::rename(staged.c_str(), path.c_str()) != 0) fail_with_errno();
  } catch (const Error& error) {
    ::unlink(staged.c_str());
    fail(OPL_SYSTEM_ERROR, "cannot write ", path, ": ", error.what());
  }
}

fs::path user_path(const std::string& text) {
  if (text.empty()) fail(OPL_ARGUMENT_ERROR, "a path is empty");
  const std::string first = text.substr(0, text.find('/'));
  if (first == "~" && !environment("HOME").empty()) return fs::absolute(environment("HOME") + text.substr(1));
  if (first == "~" || (first.starts_with('~') && ::access(first.c_str(), F_OK) != 0)) {
    fail(OPL_ARGUMENT_ERROR, "the path '", text, "' starts with ~",
         first == "~" ? ", but HOME is not set" : " and a name, which only a shell expands",
         "; write it in full, or put ./ in front");
  }
  return fs::absolute(text);
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

Strings list_folder(const fs::path& folder, std::string_view prefix) {
  Strings names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name.starts_with(prefix) && name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

PrivateFolder::PrivateFolder(const std::vector<fs::path>& parents) {
  constexpr int kMostTries = 8;
  Strings refusals;
  for (const fs::path& parent : parents) {
    for (const std::string& name : list_folder(parent, kPrefix)) {
      const File folder(parent / name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
      struct stat status {};
      std::error_code ignored;
      const bool own = folder && ::fstat(folder.descriptor(), &status) == 0 && status.st_uid == ::geteuid();
      if (own && ::flock(folder.descriptor(), LOCK_EX | LOCK_NB) == 0) fs::remove_all(parent / name, ignored);
    }
    // Until it is locked, another process may take it for abandoned.
    for (int tries = 0; tries < kMostTries; ++tries) {
      std::string name = cat(fs::absolute(parent) / kPrefix, "XXXXXX");
      if (!::mkdtemp(name.data())) break;
      lock_ = File(name, O_RDONLY | O_DIRECTORY);
      const bool taken = !lock_ || (::flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK);
      if (taken || !is_folder(name)) continue;
      path_ = name;
      return;
    }
    refusals.push_back(cat(parent, ": ", system_message(errno)));
  }
  fail(OPL_SYSTEM_ERROR, "cannot make a temporary folder (", join(refusals, "; "), ")");
}

PrivateFolder::~PrivateFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<fs::path> temporary_folders() {
  std::vector<fs::path> folders{"/tmp", "/var/tmp", "/dev/shm"};
  if (const std::string chosen = environment("TMPDIR"); !chosen.empty()) folders.insert(folders.begin(), chosen);
  return folders;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace opl
