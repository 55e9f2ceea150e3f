// The one rule by which an artifact may serve.
#pragma once

#include "plugin/plugin.h"
#include "store/store.h"

namespace opl {

// The targets that will do.
struct TargetNeed {
  Target device;
  std::string build_target;  // what would be compiled for it
  Strings least_targets{};   // if there are any, the code must have been built with all that one of them has
};

struct Need {
  std::string key;
  std::string aliases;  // of the sources' headers
  TargetNeed targets;
  bool exact = false;  // only code for the build target itself will do
  // If given, only what this compiler would build today will do, or what was shipped.
  const Toolchain* compiler = nullptr;
};

// What is known of an entry so far. Each part costs more to find out than the one before.
struct Candidate {
  EntryName name;
  bool shipped = false;
  std::optional<Artifact> artifact{};
  // A dependency that is no longer as it was.
  std::string changed_source_file{};
  std::string changed_system_file{};
};

struct Refusal {
  enum class Kind { OtherKey, OtherTarget, ChangedFile, Other };
  Kind kind;
  std::string why;  // for a ChangedFile, its path
};

// Why the candidate may not serve, as far as it is known. Reads nothing but its arguments and the plugin's tables.
std::optional<Refusal> admit(const Candidate& candidate, const Need& need);

// Empty unless the plugin names its code as wrong.
std::string why_retired(const Artifact& artifact, const Plugin& plugin);

}  // namespace opl
