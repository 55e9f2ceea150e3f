#pragma once

#include "store/artifact.h"

namespace opl {

// What an artifact's file name says: <family>.<key>.<target>.<toolchain>.opl
struct EntryName {
  std::string family;
  std::string key;
  std::string target;
  std::string toolchain;

  // Nothing unless the file name is one of ours, followed by a match for `suffix` (which may be any text, if "*").
  static std::optional<EntryName> parse(std::string_view file_name, std::string_view suffix = "");
  // Relative to the shelf.
  fs::path path() const;
};

// A folder of artifacts, in up to 256 subfolders and with no index. Bundles and the cache are both shelves.
class Shelf {
 public:
  enum class Trust { AnyOwner, OwnOrRoot };

  Shelf(fs::path folder, Trust trust) : folder_(std::move(folder)), trust_(trust) {}

  const fs::path& folder() const { return folder_; }
  fs::path path(const EntryName& name) const { return folder_ / name.path(); }

  // Reads one directory.
  std::vector<EntryName> family(const std::string& family) const;
  std::vector<EntryName> all() const;
  // The subfolders that exist and are not links.
  std::vector<fs::path> sections() const;

  // Fails, with the reason, unless the file is whole, trusted, and what its name says.
  Artifact read(const EntryName& name) const;
  // Returns the size of the file.
  size_t write(const EntryName& name, const Artifact& artifact) const;

 private:
  fs::path folder_;
  Trust trust_;
};

}  // namespace opl
