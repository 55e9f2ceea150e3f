#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace opl {

// Nanoseconds since 1970. File times come from the coarse clock, which lags the other by up to a tick.
int64_t now_exactly();
int64_t now_coarsely();

// What tells, without reading a file, that it is as it was. No program can set the change time.
struct Stamp {
  static constexpr int64_t kFolder = -1;  // as the size

  uint64_t inode = 0;
  int64_t size = 0;
  int64_t modified = 0;
  int64_t changed = 0;

  static Stamp of(const struct stat& status);
  // Follows links. All zero if there is nothing.
  static Stamp of(const char* path);

  bool is_folder() const { return size == kFolder; }
  bool is_file() const { return *this != Stamp{} && !is_folder(); }
  // A file that changed within a clock's tick of `moment` may change again and keep its stamp.
  bool was_settled_at(int64_t moment) const;
  bool operator==(const Stamp&) const = default;
};

// The stamps of the files and folders that some result was drawn from.
class StampList {
 public:
  void add(const std::string& path, const Stamp& stamp, int64_t taken_at);
  // Stamps the path now, and returns that.
  Stamp add(const std::string& path);
  // For a path of which it only matters whether it is there: its folder's stamp tells that for all its names at once.
  Stamp add_presence(const std::string& path);
  void distrust() { reliable_ = false; }

  // False if an edit might not show in a stamp.
  bool is_reliable() const { return reliable_; }
  std::string encode() const;

 private:
  std::map<std::string, Stamp> stamps_;
  bool reliable_ = true;
};

// These take what encode() made.
bool stamps_hold(std::string_view encoded);
// When the last of the files, folders aside, was changed.
int64_t latest_change(std::string_view encoded);

}  // namespace opl
