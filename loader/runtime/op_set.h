#pragma once

#include <array>
#include <memory>

#include "runtime/kernels.h"
#include "runtime/runtime.h"
#include "runtime/variable_users.h"
#include "store/dependencies.h"
#include "support/append_list.h"

namespace opl {

class OpSet;

// An op on one device.
struct Placement {
  OplDevice tensors;
  std::string backend;  // if the caller named one
  Device device;
  std::vector<Route> routes;
};

// What became of a variant on a device: a kernel that takes its params, or an error that stands for its epoch.
struct Loaded {
  Variant variant;
  const Placement* placement;
  const Kernel* kernel;
  std::optional<Error> error;
  int64_t epoch;
};

// An op, and all that calls have found out about it. Reading takes no lock.
class LiveOp {
 public:
  LiveOp(OpSet& set, Op model);

  OpSet& set() const { return set_; }
  const Op& model() const { return model_; }
  const OplOpInfo& info() const { return info_; }
  int64_t serial() const { return serial_; }

  const Placement* find_placement(OplDevice tensors, std::string_view backend) const;
  // May open plugins and start a driver.
  const Placement& place(OplDevice tensors, std::string_view backend) const;
  const Placement& place(const Device& device) const;
  // With errors that name the manifest.
  std::vector<Route> routes(const Target& target) const;

  const Loaded* find_loaded(const Placement& placement, const Step& step, Values& values) const;
  const Loaded& remember(Loaded loaded) const;

 private:
  AppendList<Loaded>& bucket(const Step& step, uint64_t sum_of_values) const;

  OpSet& set_;
  Op model_;
  int64_t serial_;
  std::vector<OplArgumentInfo> argument_infos_;
  std::vector<std::string> default_dtypes_;
  OplOpInfo info_{};
  mutable AppendList<Placement> placements_;
  mutable std::array<AppendList<Loaded>, 64> loaded_;
};

class OpSet {
 public:
  explicit OpSet(Manifest manifest) : manifest_(std::move(manifest)), sources_(manifest_), variable_users_(manifest_) {}

  const Manifest& manifest() const { return manifest_; }
  // Parses it on first use.
  const LiveOp& op(const std::string& name);
  Sources& sources() { return sources_; }
  DependencyChecks& dependency_checks() { return dependency_checks_; }
  VariableUsers& variable_users() { return variable_users_; }
  Recipe recipe(const Variant& variant);
  // The folders in which bundles are looked for, in order, whether or not they exist.
  std::vector<fs::path> bundle_folders() const;

 private:
  Manifest manifest_;
  Sources sources_;
  DependencyChecks dependency_checks_;
  VariableUsers variable_users_;
  std::map<std::string, std::unique_ptr<LiveOp>> ops_;
};

}  // namespace opl
