#pragma once

#include "store/shelf.h"

namespace opl {

// The writable, bounded shelf of what the JIT built.
class Cache {
 public:
  struct Usage {
    int64_t entries = 0;
    int64_t bytes = 0;
  };

  // Nothing if there is no place for one.
  static std::optional<Cache> from_settings();

  const fs::path& folder() const { return folder_; }
  const Shelf& shelf() const { return shelf_; }
  fs::path lock_path(const EntryName& name) const;

  void mark_used(const EntryName& name) const;
  // Now and then this also trims the cache.
  void store(const EntryName& name, const Artifact& artifact) const;
  Usage usage() const;
  // Removes what dead builders left, then the least recently used entries until `limit` holds. Returns what went.
  Usage trim(int64_t limit) const;

 private:
  explicit Cache(const fs::path& folder) : folder_(folder), shelf_(folder / "v1", Shelf::Trust::OwnOrRoot) {}

  fs::path folder_;
  Shelf shelf_;
};

}  // namespace opl
