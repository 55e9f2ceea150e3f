#pragma once

#include <functional>
#include <set>

#include "store/shelf.h"
#include "store/store.h"
#include "support/error.h"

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
class Bundle final : public Store {
 public:
  explicit Bundle(const fs::path& folder) : shelf_(fs::absolute(folder), Shelf::Trust::AnyOwner) {}
  static bool is_one(const fs::path& folder) { return is_file(folder / kIndexName); }

  Origin origin() const override { return Origin::Bundle; }
  fs::path folder() const override { return shelf_.folder(); }
  fs::path path(const EntryName& name) const override { return shelf_.path(name); }
  std::vector<Listed> list(const std::string& lineage) const override;
  Artifact read(const EntryName& name) const override { return shelf_.read(name); }

  const Shelf& shelf() const { return shelf_; }

  // Fails if it is missing, damaged or of a later format.
  BundleIndex read_index() const;
  BundleIndex read_index_if_any() const;
  // Lets `change` edit the commits and sources, and takes the rest from the artifacts that are there. Threads and
  // processes take turns, so none loses another's change.
  void update_index(const std::function<void(BundleIndex&)>& change, const Poll& poll) const;

 private:
  static constexpr const char* kIndexName = "bundle.json";

  fs::path index_path() const { return shelf_.folder() / kIndexName; }

  Shelf shelf_;
};

}  // namespace opl
