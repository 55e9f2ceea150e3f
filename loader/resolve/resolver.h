#pragma once

#include <memory>

#include "build/compiler.h"
#include "resolve/request.h"
#include "store/cache.h"
#include "store/dependencies.h"

namespace opl {

using Stores = std::vector<std::shared_ptr<const Store>>;

struct Policy {
  std::string why_not_compile{};  // empty if it may
  bool ahead = false;             // code for a target itself, to be used elsewhere; else any that a device here runs
  bool dry_run = false;           // builds nothing, and leaves the stores' order of use as it is
  std::shared_ptr<const Cache> keeps_in{};  // where what is built goes, if anywhere
};

// Finds code: in each store in turn, and then by building it. Calls, explain, inspect and warm all ask one.
class Resolver {
 public:
  Resolver(Stores stores, Policy policy, DependencyChecks& checks)
      : stores_(std::move(stores)), policy_(std::move(policy)), checks_(checks) {}

  Resolution resolve(const Subject& subject, const TargetNeed& targets, const Accept& accept, const Poll& poll) const;
  bool can_compile(const std::string& kind, const TargetNeed& targets, const Poll& poll) const;
  const Policy& policy() const { return policy_; }

 private:
  struct Job;

  bool may_compile() const { return policy_.why_not_compile.empty(); }
  const Compiler& compiler(const std::string& kind, const TargetNeed& targets, const std::string& label,
                           const Poll& poll) const;
  bool search(const Job& job, Resolution& result) const;
  bool search(const Store& store, const Job& job, Resolution& result) const;
  void build(const Job& job, const Toolchain& toolchain, Resolution& result) const;
  fs::path keep(const Job& job, const EntryName& name, const Artifact& artifact) const;

  const Stores stores_;
  const Policy policy_;
  DependencyChecks& checks_;
  mutable std::map<std::string, Compiler> compilers_;
};

}  // namespace opl
