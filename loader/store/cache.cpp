#include "store/cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "support/settings.h"

namespace opl {
namespace {

// A live builder touches its lock file far more often, and renames its staging file at once.
constexpr time_t kAbandonedAfterSeconds = 60;

struct Item {
  fs::path path;
  int64_t bytes;
  timespec used;
  bool entry;  // else a lock or a staging file
};

std::vector<Item> our_files(const Shelf& shelf) {
  std::vector<Item> items;
  for (const fs::path& section : shelf.sections()) {
    for (const std::string& file : list_folder(section)) {
      const bool entry = EntryName::parse(file).has_value();
      if (!entry && !EntryName::parse(file, ".lock") && !(file.ends_with(".tmp") && EntryName::parse(file, "*")))
        continue;
      struct stat status {};
      if (::lstat((section / file).c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
      items.push_back({section / file, status.st_size, status.st_mtim, entry});
    }
  }
  return items;
}

}  // namespace

std::optional<Cache> Cache::from_settings() {
  const fs::path folder = cache_folder();
  return folder.empty() ? std::nullopt : std::optional(Cache(folder));
}

fs::path Cache::lock_path(const EntryName& name) const { return cat(shelf_.path(name), ".lock"); }

void Cache::mark_used(const EntryName& name) const {
  ::utimensat(AT_FDCWD, shelf_.path(name).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

void Cache::store(const EntryName& name, const Artifact& artifact) const {
  const auto bytes = static_cast<int64_t>(shelf_.write(name, artifact));
  // A scan is due after every 1% of the limit. Drawing lots gives that on average with no counter to share, and
  // trimming to 90% leaves room for a long run of bad luck.
  const int64_t limit = cache_max_size();
  std::random_device random;
  if (std::uniform_int_distribution<int64_t>(0, limit / 100)(random) <= bytes) trim(limit / 10 * 9);
}

Cache::Usage Cache::usage() const {
  Usage usage;
  for (const Item& item : our_files(shelf_)) {
    usage.entries += item.entry ? 1 : 0;
    usage.bytes += item.bytes;
  }
  return usage;
}

Cache::Usage Cache::trim(int64_t limit) const {
  std::vector<Item> items = our_files(shelf_);
  std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) {
    return std::tie(a.used.tv_sec, a.used.tv_nsec) > std::tie(b.used.tv_sec, b.used.tv_nsec);
  });
  const time_t now = std::time(nullptr);
  Usage removed;
  int64_t newer_bytes = 0;
  for (const Item& item : items) {
    newer_bytes += item.entry ? std::max<int64_t>(item.bytes, 1) : 0;
    const bool goes = item.entry ? newer_bytes > limit : now - item.used.tv_sec > kAbandonedAfterSeconds;
    if (!goes || ::unlink(item.path.c_str()) != 0) continue;
    removed.entries += item.entry ? 1 : 0;
    removed.bytes += item.bytes;
  }
  return removed;
}

}  // namespace opl
