#pragma once

#include <set>

#include "store/shelf.h"

namespace opl {

// What bundle.json says. Lookups never read it.
struct BundleIndex {
  std::string oploader;
  std::set<std::string> targets;
  std::set<std::string> toolchains;
  std::set<std::string> commits;
  std::map<std::string, std::set<std::string>> sources;  // each op set's digests
  std::set<std::string> artifacts;                       // paths in the bundle
};

// A shelf that is shipped, with a note of where it came from.
class Bundle {
 public:
  explicit Bundle(const fs::path& folder) : shelf_(fs::absolute(folder), Shelf::Trust::AnyOwner) {}

  const Shelf& shelf() const { return shelf_; }
  fs::path index_path() const { return shelf_.folder() / "bundle.json"; }

  // Fails if it is missing, damaged or of a later format.
  BundleIndex read_index() const;
  BundleIndex read_index_if_any() const;
  // Keeps the commits and sources of `index`, and takes the rest from the artifacts that are there.
  void write_index(BundleIndex index) const;

 private:
  Shelf shelf_;
};

}  // namespace opl
