#pragma once

#include "manifest/manifest.h"

namespace opl {

// A path that does not tell where the op set is installed.
struct Location {
  size_t root = 0;
  fs::path path;  // relative, and not normalised: behind a link, ".." is not what it seems

  Location operator/(const fs::path& name) const { return {root, path / name}; }
  auto operator<=>(const Location&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Where a source is, and where its includes are looked for.
struct SearchPath {
  SearchPath(const Manifest& manifest, const SourceName& name);

  struct Dir {
    Location location;
    std::string version;
  };

  // The manifest's folder, each absolute path in it that leads elsewhere, and then the folders that have a version.
  std::vector<fs::path> roots;
  size_t own_roots = 0;
  Location source;
  std::optional<std::string> code;
  std::vector<Dir> dirs;

  bool is_versioned(const Location& location) const { return location.root >= own_roots; }
  fs::path real(const Location& location) const { return roots[location.root] / location.path; }
};

}  // namespace opl
