#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "support/text.h"

namespace opl {

namespace fs = std::filesystem;

// The system's words for an errno.
std::string system_message(int code);

// An open file descriptor, or -1.
class File {
 public:
  explicit File(int descriptor = -1) : descriptor_(descriptor) {}
  // Does not throw: on failure the File is false and errno tells why.
  File(const fs::path& path, int flags, mode_t mode = 0644);
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  struct stat status() const;
  // Refuses anything but a regular file of at most `limit` bytes.
  std::string read_all(size_t limit) const;
  // Fails if it belongs to neither this user nor root, or others may write it.
  void check_only_we_can_write() const;
  void write_all(std::string_view bytes) const;
  // Unlike the destructor, reports an error that the file system held back until now.
  void close();

 private:
  int descriptor_;
};

constexpr size_t kLargestFile = size_t{1} << 30;

std::string read_file(const fs::path& path, size_t limit = kLargestFile);
// For files that may well be absent, such as those under /sys.
std::optional<std::string> try_read_file(const fs::path& path);
// Both create missing folders.
void write_file(const fs::path& path, std::string_view bytes);
// Readers see the old file or the whole new one. Until the rename it is named <path>.<random>.tmp.
void publish_file(const fs::path& path, std::string_view bytes);

// A path as a user gave it, made absolute. No shell has expanded a leading ~ in a setting or in --option=~/x.
fs::path user_path(const std::string& text);

bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);
// Sorted names that start with `prefix`; none if the folder cannot be read.
Strings list_folder(const fs::path& folder, std::string_view prefix = "");

// A folder that only this user can enter, removed with its contents. One whose process was killed is removed when
// the next is made beside it.
class PrivateFolder {
 public:
  static constexpr std::string_view kPrefix = ".oploader-scratch-";

  // Made in the first of `parents` that allows it.
  explicit PrivateFolder(const std::vector<fs::path>& parents);
  PrivateFolder(const PrivateFolder&) = delete;
  ~PrivateFolder();
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  File lock_;  // shows that it is in use
};

// The usual places for temporary files, best first.
std::vector<fs::path> temporary_folders();

// "" if unset.
std::string environment(const char* name);

}  // namespace opl
