#pragma once

#include "variant/sources.h"
#include "variant/variant.h"

namespace opl {

// All that goes into building a variant, but for the target and the compiler.
struct Recipe {
  Recipe(const Variant& variant, Sources& sources);

  Variant variant;
  std::string entry;
  Strings defines;
  Sources* sources;
  // The rest is empty for a step without a source.
  const Sources::Source* source = nullptr;
  std::string key;
  // Stays the same when sources or flags are edited, so that what was built before an edit can be found.
  std::string lineage;

  Inputs inputs() const;
};

constexpr size_t kLineageLength = 12;

// Names what differs, such as "include/floor.h" or "flags (were '-O2')".
Strings changed_inputs(const Inputs& before, const Inputs& now);

}  // namespace opl
