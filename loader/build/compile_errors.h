// Reads what a compiler said when it failed.
#pragma once

#include <set>

#include "variant/include_walk.h"
#include "variant/recipe.h"

namespace opl {

// The words of the lines that tell of a missing header, one of which is its name.
std::set<std::string> names_not_found(const std::string& output);

// The output, or a few words on the cause where the output would hide it.
std::string plain_cause(const std::string& output, const Recipe& recipe, const IncludeWalk& walk);

}  // namespace opl
