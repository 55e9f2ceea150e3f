#pragma once

#include "plugin/plugin.h"
#include "store/artifact.h"

namespace opl {

// Builds a recipe in a one-shot worker process. With `exact` false the result may be for a lesser target that the
// same device runs. The caller fills in the artifact's variant.
Artifact compile(const Recipe& recipe, const Target& target, bool exact, const Toolchain& toolchain, const Poll& poll);

}  // namespace opl
