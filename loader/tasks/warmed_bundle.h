#pragma once

#include "store/bundle.h"

namespace opl {

// A bundle that `warm` adds to. Its artifacts list none of the system's files, but for those that were built here a
// memo does. They count as this machine's own, and so are built again when such a file or the compiler changes.
class WarmedBundle final : public Store {
 public:
  explicit WarmedBundle(const fs::path& folder) : bundle_(folder) {}

  Origin origin() const override { return bundle_.origin(); }
  fs::path folder() const override { return bundle_.folder(); }
  fs::path path(const EntryName& name) const override { return bundle_.path(name); }
  std::vector<Listed> list(const std::string& lineage) const override;
  Artifact read(const EntryName& name) const override;

  // Takes an artifact as the cache would, in place of what another compiler built of it here.
  void add(const std::string& lineage, const Artifact& artifact) const;

 private:
  Strings memo_question(const EntryName& name) const;

  Bundle bundle_;
};

}  // namespace opl
