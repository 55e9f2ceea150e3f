#include "support/stamp.h"

#include <algorithm>
#include <cstring>
#include <ctime>

namespace opl {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

int64_t nanoseconds(const timespec& time) {
  constexpr int64_t kFarthest = INT64_MAX / kSecond - 1;
  return std::clamp<int64_t>(time.tv_sec, -kFarthest, kFarthest) * kSecond + time.tv_nsec;
}

int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return nanoseconds(time);
}

// Each item is a Stamp's bytes, a path and a NUL. False if `visit` returns that, or an item is cut short.
template <class Visit>
bool for_each_stamp(std::string_view encoded, Visit visit) {
  while (!encoded.empty()) {
    const size_t end = encoded.find('\0', sizeof(Stamp));
    if (end == std::string_view::npos) return false;
    Stamp stamp;
    std::memcpy(&stamp, encoded.data(), sizeof stamp);
    if (!visit(encoded.data() + sizeof stamp, stamp)) return false;
    encoded.remove_prefix(end + 1);
  }
  return true;
}

}  // namespace

int64_t now_exactly() { return read_clock(CLOCK_REALTIME); }
int64_t now_coarsely() { return read_clock(CLOCK_REALTIME_COARSE); }

Stamp Stamp::of(const struct stat& status) {
  return {.inode = status.st_ino,
          .size = S_ISDIR(status.st_mode) ? kFolder : status.st_size,
          .modified = nanoseconds(status.st_mtim),
          .changed = nanoseconds(status.st_ctim)};
}

Stamp Stamp::of(const char* path) {
  struct stat status {};
  return ::stat(path, &status) == 0 ? of(status) : Stamp{};
}

bool Stamp::was_settled_at(int64_t moment) const {
  const bool whole_seconds_only = changed % kSecond == 0;
  return changed < moment - (whole_seconds_only ? 2 * kSecond : kSecond / 50);
}

void StampList::add(const std::string& path, const Stamp& stamp, int64_t taken_at) {
  stamps_.emplace(path, stamp);
  reliable_ = reliable_ && stamp.was_settled_at(taken_at);
}

Stamp StampList::add(const std::string& path) {
  const int64_t now = now_exactly();
  const Stamp stamp = Stamp::of(path.c_str());
  add(path, stamp, now);
  return stamp;
}

Stamp StampList::add_presence(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  if (!stamps_.contains(folder)) add(folder);
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return {};
  // What a link leads to can come and go while the link's folder stays the same.
  return S_ISLNK(status.st_mode) ? add(path) : Stamp::of(status);
}

std::string StampList::encode() const {
  std::string encoded;
  for (const auto& [path, stamp] : stamps_) {
    encoded.append(reinterpret_cast<const char*>(&stamp), sizeof stamp);
    encoded.append(path.c_str(), path.size() + 1);
  }
  return encoded;
}

bool stamps_hold(std::string_view encoded) {
  return for_each_stamp(encoded, [](const char* path, const Stamp& stamp) { return Stamp::of(path) == stamp; });
}

int64_t latest_change(std::string_view encoded) {
  int64_t latest = 0;
  for_each_stamp(encoded, [&](const char* /*path*/, const Stamp& stamp) {
    if (stamp.is_file()) latest = std::max(latest, stamp.changed);
    return true;
  });
  return latest;
}

}  // namespace opl
