#include "resolve/admit.h"

#include <algorithm>

namespace opl {
namespace {

using Kind = Refusal::Kind;

// Every device of the built target must run the least one's code, and this device must not prefer that.
bool is_at_least(const std::string& built, const std::string& least, const Target& device) {
  const Plugin& plugin = *device.plugin;
  return plugin.rank(least, built) > 0 && plugin.rank(built, device.name) >= plugin.rank(least, device.name);
}

std::optional<Refusal> judge_target(const std::string& target, const Need& need) {
  const Target& device = need.targets.device;
  const std::string& build_target = need.targets.build_target;
  const Strings& least_targets = need.targets.least_targets;
  if (device.rank_of(target) == 0) return Refusal{Kind::OtherTarget, cat("it does not run on ", device.name)};
  const std::string built = *device.without_backend(target);
  if (built == build_target) return std::nullopt;
  if (need.exact) return Refusal{Kind::OtherTarget, cat("it is not for ", build_target)};
  if (least_targets.empty() || std::any_of(least_targets.begin(), least_targets.end(),
                                           [&](const std::string& least) { return is_at_least(built, least, device); }))
    return std::nullopt;
  return Refusal{Kind::Other, cat("its ", target, " code is below the impl's targets (", join(least_targets), ")")};
}

// Whether compiling now would give the same.
std::optional<Refusal> judge_freshness(const Candidate& candidate, const Need& need) {
  if (candidate.name.toolchain != need.compiler->id)
    return Refusal{Kind::Other, cat("the compiler changed: its entry was not built by ", need.compiler->path)};
  if (!candidate.artifact) return std::nullopt;
  const Artifact& artifact = *candidate.artifact;
  if (!artifact.system_dependencies)
    return Refusal{Kind::Other, "its entry is from an earlier oploader, and does not list the system's files"};
  if (artifact.aliases != need.aliases) return Refusal{Kind::Other, "other headers are links to each other now"};
  // Otherwise the oldest host of a fleet would decide how fast the others run.
  const Target& device = need.targets.device;
  if (!artifact.build_target.empty() &&
      device.rank_of(artifact.build_target) < device.plugin->rank(need.targets.build_target, device.name))
    return Refusal{Kind::Other, cat("its entry was compiled by a ", artifact.build_target, " device for itself")};
  if (!candidate.changed_system_file.empty()) return Refusal{Kind::ChangedFile, candidate.changed_system_file};
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> admit(const Candidate& candidate, const Need& need) {
  if (candidate.name.key != need.key) return Refusal{Kind::OtherKey, "it was built from other sources"};
  if (std::optional<Refusal> refusal = judge_target(candidate.name.target, need)) return refusal;
  const std::string retired = candidate.artifact ? why_retired(*candidate.artifact, *need.targets.device.plugin) : "";
  if (!retired.empty()) return Refusal{Kind::Other, retired};
  if (!candidate.changed_source_file.empty()) return Refusal{Kind::ChangedFile, candidate.changed_source_file};
  return need.compiler && !candidate.shipped ? judge_freshness(candidate, need) : std::nullopt;
}

std::string why_retired(const Artifact& artifact, const Plugin& plugin) {
  if (artifact.code_version >= plugin.oldest_right_code_version()) return "";
  return cat("its code is retired: an earlier release of the ", plugin.name(), " plugin built it wrongly");
}

}  // namespace opl
