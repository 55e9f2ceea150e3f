#pragma once

#include "oploader/plugin.h"
#include "variant/variant.h"

namespace opl {

struct Enumeration {
  std::vector<Variant> variants;
  Strings gaps;  // a sentence for each constant that `prebuild` does not cover
};

// The variants of a step that `warm` builds unasked: every type, choice and truth value, crossed with `prebuild`.
Enumeration enumerate_variants(const Op& op, const Impl& impl, const Step& step, const OplFacts& facts);

}  // namespace opl
