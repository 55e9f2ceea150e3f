#pragma once

#include "store/entry_name.h"

namespace opl {

// A folder of artifacts, in up to 256 subfolders and with no index. Bundles and the cache keep theirs on shelves.
class Shelf {
 public:
  enum class Trust {
    AnyOwner,   // someone named it, as they would a library
    OwnOrRoot,  // others may be able to write here, so links are not followed either
  };

  Shelf(fs::path folder, Trust trust) : folder_(std::move(folder)), trust_(trust) {}

  const fs::path& folder() const { return folder_; }
  fs::path path(const EntryName& name) const { return folder_ / name.path(); }

  // Reads one directory.
  std::vector<EntryName> lineage(const std::string& lineage) const;
  std::vector<EntryName> all() const;
  std::vector<fs::path> sections() const;

  // Fails, with the reason, unless the file is whole, trusted, and what its name says.
  Artifact read(const EntryName& name) const;
  // Checks only that the file is trusted.
  std::string read_encoded(const EntryName& name) const;
  void write(const EntryName& name, std::string_view encoded) const;

 private:
  bool may_enter(const fs::path& section) const;

  fs::path folder_;
  Trust trust_;
};

}  // namespace opl
