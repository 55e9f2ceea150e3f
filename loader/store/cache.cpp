#include "store/cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "store/bundle.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/memo.h"
#include "support/settings.h"

namespace opl {
namespace {

// A live builder touches its lock file far more often, and renames its staging file at once.
constexpr time_t kAbandonedAfterSeconds = 60;

struct Item {
  enum class Kind { Entry, Memo, Leftover };  // the last is a lock or a staging file

  fs::path path;
  int64_t bytes;
  timespec used;
  Kind kind;
};

std::optional<Item::Kind> kind_on_shelf(const std::string& file) {
  if (EntryName::parse(file)) return Item::Kind::Entry;
  if (EntryName::parse(file, ".lock") || (file.ends_with(".tmp") && EntryName::parse(file, "*")))
    return Item::Kind::Leftover;
  return std::nullopt;
}

std::optional<Item::Kind> kind_among_memos(const std::string& file) {
  if (file.find(".memo") != kDigestLength) return std::nullopt;
  if (file.ends_with(".memo")) return Item::Kind::Memo;
  return file.ends_with(".tmp") ? std::optional(Item::Kind::Leftover) : std::nullopt;
}

std::vector<Item> our_files(const Cache& cache) {
  std::vector<Item> items;
  const auto collect = [&](const fs::path& folder, auto kind_of) {
    for (const std::string& file : list_folder(folder)) {
      const std::optional<Item::Kind> kind = kind_of(file);
      struct stat status {};
      if (kind && ::lstat((folder / file).c_str(), &status) == 0 && S_ISREG(status.st_mode))
        items.push_back({folder / file, status.st_size, status.st_mtim, *kind});
    }
  };
  for (const Shelf* shelf : cache.shelves()) {
    for (const fs::path& section : shelf->sections()) collect(section, kind_on_shelf);
  }
  if (!cache.folder().empty()) collect(cache.folder() / kMemoFolder, kind_among_memos);
  return items;
}

}  // namespace

Cache::Cache()
    : folder_(cache_folder()),
      current_(folder_ / "v2", Shelf::Trust::OwnOrRoot),
      first_format_(folder_ / "v1", Shelf::Trust::OwnOrRoot) {}

std::vector<const Shelf*> Cache::shelves() const {
  std::vector<const Shelf*> shelves;
  for (const Shelf* shelf : {&current_, &first_format_}) {
    if (!folder_.empty() && !Bundle::is_one(shelf->folder())) shelves.push_back(shelf);
  }
  return shelves;
}

std::vector<Store::Listed> Cache::list(const std::string& lineage) const {
  std::vector<Listed> listed;
  for (const Shelf* shelf : shelves()) {
    for (EntryName& name : shelf->lineage(lineage)) {
      if (&shelf_of(name) == shelf) listed.push_back({std::move(name), /*shipped=*/false});
    }
  }
  return listed;
}

void Cache::mark_used(const EntryName& name) const {
  ::utimensat(AT_FDCWD, path(name).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

std::string Cache::why_unwritable() const {
  if (folder_.empty()) return "HOME is not set";
  return Bundle::is_one(current_.folder()) ? cat(current_.folder(), " is a bundle") : "";
}

fs::path Cache::lock_path(const EntryName& name) const {
  return why_unwritable().empty() ? cat(current_.path(name), ".lock") : "";
}

void Cache::store(const EntryName& name, const Artifact& artifact) const {
  if (const std::string why = why_unwritable(); !why.empty()) fail(OPL_SYSTEM_ERROR, why);
  const std::string encoded = artifact.encode();
  current_.write(name, encoded);
  // A scan is due after every 1% of the limit. Drawing lots gives that on average with no counter to share, and
  // trimming to 90% leaves room for a long run of bad luck.
  const int64_t limit = cache_max_size();
  std::random_device random;
  if (std::uniform_int_distribution<int64_t>(0, limit / 100)(random) <= std::ssize(encoded)) trim(limit / 10 * 9);
}

Cache::Usage Cache::usage() const {
  Usage usage;
  for (const Item& item : our_files(*this)) {
    usage.entries += item.kind == Item::Kind::Entry ? 1 : 0;
    usage.bytes += item.bytes;
  }
  return usage;
}

Cache::Usage Cache::trim(int64_t limit) const {
  std::vector<Item> items = our_files(*this);
  std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) {
    return std::tie(a.used.tv_sec, a.used.tv_nsec) > std::tie(b.used.tv_sec, b.used.tv_nsec);
  });
  const time_t now = std::time(nullptr);
  Usage removed;
  int64_t newer_bytes = 0;
  for (const Item& item : items) {
    const bool leftover = item.kind == Item::Kind::Leftover;
    newer_bytes += leftover ? 0 : std::max<int64_t>(item.bytes, 1);
    const bool goes = leftover ? now - item.used.tv_sec > kAbandonedAfterSeconds : newer_bytes > limit;
    if (!goes || ::unlink(item.path.c_str()) != 0) continue;
    removed.entries += item.kind == Item::Kind::Entry ? 1 : 0;
    removed.bytes += item.bytes;
  }
  return removed;
}

}  // namespace opl
