#pragma once

#include "plugin/plugin.h"
#include "store/artifact.h"

namespace opl {

struct BuildOrder {
  const Plugin& plugin;
  const Toolchain& toolchain;
  std::string build_target;
  bool exact;  // if not, the result may be for a lesser target that the same device runs
};

// Builds a recipe in a one-shot worker process, or refuses if that might not be what the compiler would make of the
// user's own files. The caller fills in the artifact's variant.
Artifact compile(const Recipe& recipe, const BuildOrder& order, const Poll& poll);

// For an artifact that does not list them.
VariableUses find_variable_uses(const Recipe& recipe);

}  // namespace opl
