#pragma once

#include "store/shelf.h"
#include "store/store.h"

namespace opl {

// The writable, bounded store of what the JIT built.
class Cache final : public Store {
 public:
  struct Usage {
    int64_t entries = 0;
    int64_t bytes = 0;
  };

  // In the folder that the settings name. Without one it is empty, and nothing can be stored.
  Cache();

  Origin origin() const override { return Origin::Cache; }
  fs::path folder() const override { return folder_; }
  fs::path path(const EntryName& name) const override { return shelf_of(name).path(name); }
  std::vector<Listed> list(const std::string& lineage) const override;
  Artifact read(const EntryName& name) const override { return shelf_of(name).read(name); }
  void mark_used(const EntryName& name) const override;

  // Of every format. One that someone has made a bundle of is left alone.
  std::vector<const Shelf*> shelves() const;
  // Empty if nothing can be stored.
  fs::path lock_path(const EntryName& name) const;
  // Now and then this also trims the cache.
  void store(const EntryName& name, const Artifact& artifact) const;
  Usage usage() const;
  // Removes what dead builders left, then the least recently used entries until `limit` holds. Returns what went.
  Usage trim(int64_t limit) const;

 private:
  const Shelf& shelf_of(const EntryName& name) const { return name.dependencies.empty() ? first_format_ : current_; }
  std::string why_unwritable() const;

  fs::path folder_;
  Shelf current_;
  Shelf first_format_;
};

}  // namespace opl
