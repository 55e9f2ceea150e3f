#pragma once

#include <set>

#include "resolve/request.h"
#include "store/dependencies.h"

namespace opl {

// One look into one store.
class StoreSearch {
 public:
  StoreSearch(const Store& store, const Subject& subject, DependencyChecks& checks, bool dry_run);

  // How many entries that were built here might serve, whatever built them.
  size_t count_unshipped(const Need& need) const;
  // Offers what is admitted, best first, until one is accepted. Of the rest, those of `preferred` come first.
  bool offer(const Need& need, const Toolchain* preferred, const Accept& accept, Resolution& result);
  // Adds a line that tells why nothing served.
  void explain_miss(const Need& need, Resolution& result) const;

 private:
  std::optional<Refusal> examine(Candidate& candidate, const Need& need);
  Strings changes_since_nearest_build() const;

  const Store& store_;
  const Subject& subject_;
  DependencyChecks& checks_;
  bool dry_run_;
  std::vector<Store::Listed> listed_;
  std::set<std::string> other_targets_;
  std::set<std::string> changed_files_;
  std::set<std::string> reasons_;
  bool has_this_key_ = false;
};

}  // namespace opl
